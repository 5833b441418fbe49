"""Scalars from a table, in the ways in which people save one."""

from pathlib import Path

import numpy as np
import pytest
from ensembles import LINEAR, ensemble, indexed, values_of
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import partwise
from partwise import PartwiseError

LABELS = (2, 10, 33, 7, 8, 9)
RATES = {2: 1250.5, 7: -0.03, 8: 4.0, 9: 2e-7, 10: 16.25, 33: 0.125}
CLEAN = "REAL,rate,kind\n" + "".join(
    f"{n},{RATES[n]},{'sand' if n < 9 else 'shale'}\n" for n in LABELS
)
SEMICOLONS = CLEAN.replace(",", ";")
LINES = CLEAN.splitlines()


@pytest.fixture(autouse=True)
def runs(in_a_folder):
    for label in LABELS:
        Path(f"run-{label}").mkdir()
        np.save(f"run-{label}/u.npy", np.arange(3.0) + label)


def read(text, table="t.csv", **keys):
    if text is not None:
        Path(table).write_bytes(text if isinstance(text, bytes) else text.encode())
    keys = {"inputs": ["rate"], "outputs": ["u"], "group_by": "kind", "test": 0} | keys
    found = indexed(files=["run-{sample}/u.npy", table], **keys).ensemble
    rates = values_of(found.inputs["rate"])[:, 0].tolist()
    return dict(zip(map(int, found.labels), rates, strict=True)), found.groups


SAVED = {
    "clean": CLEAN,
    "Windows": b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
    "old Mac": CLEAN.replace("\n", "\r"),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "decimal commas and thousands": SEMICOLONS.replace(".", ",").replace("1250", "1.250"),
    "thousands": CLEAN.replace("1250.5", '"1,250.5"'),
    "thousands by a space": CLEAN.replace("1250", "1\N{NO-BREAK SPACE}250"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": CLEAN.replace(",", "    "),
    "spaces after commas": CLEAN.replace(",", " , "),
    "quotes": "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in LINES),
    "another case": CLEAN.replace("REAL,rate,kind", "Realization,RATE,Kind"),
    "a title": "Design of 2024, second try\n\n" + CLEAN,
    "a title in a spreadsheet": "Design 3;;\n;;\n" + SEMICOLONS + ";;\n;;\n",
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "a title in Latin-1": "Données\n".encode("latin-1") + CLEAN.encode(),
    "empty rows": CLEAN.replace("\n", "\n\n"),
    "a separator at each end": CLEAN.replace("\n", ",\n"),
    "an empty first column": "\n".join(f",{line}" for line in LINES),
    "numpy's header": "# " + CLEAN,
    "comments": "# made by hand\n" + CLEAN + "# the end\n",
    "pandas's index": CLEAN.removeprefix("REAL"),
    "pandas's index and labels": "\n".join(
        f"{n - 1 if n else ''},{own}" for n, own in enumerate(LINES)
    ),
    "R's row names": CLEAN.removeprefix("REAL,"),
    "a row of units": CLEAN.replace("\n", "\n-,sm3/day,-\n", 1),
    "labels under other words": CLEAN.replace("REAL", "Sim #"),
    "labels with a prefix": CLEAN.replace("REAL", "what").replace("\n", "\nrun-", 6),
    "a column named like labels": "\n".join(
        f"{line},{'a' if n else 'ENSEMBLE'}" for n, line in enumerate(LINES)
    ),
    "labels with zeros": CLEAN.replace("\n2,", "\n002,"),
    "labels as floats": CLEAN.replace("\n2,", "\n2.0,"),
    "Fortran's exponent": CLEAN.replace("2e-07", "0.2D-06"),
    "a typeset minus": CLEAN.replace("-0.03", "\N{MINUS SIGN}0.03"),
    "no labels, in order": "rate,kind\n"
    + "".join(f"{r},{'sand' if n < 9 else 'shale'}\n" for n, r in RATES.items()),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_to_save_a_table_gives_the_same_values(form):
    assert read(SAVED[form]) == (RATES, ("sand",) * 3 + ("shale",) * 3)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.floats(-1e9, 1e9).filter(lambda v: v > -90), min_size=6, max_size=6), st.booleans()
)
def test_any_numbers_come_back(values, german):
    text = "run;rate;half\n" + "".join(
        f"{n};{v};0.5\n" for n, v in zip(LABELS, values, strict=True)
    )
    found, _ = read(text.replace(".", ",") if german else text, group_by=None)
    assert found == dict(zip(LABELS, values, strict=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN.replace("16.25", "16 bar"),
            r"t.csv, line 3: rate is '16 bar', which is not a number",
        ),
        (CLEAN.replace("16.25", ""), r"t.csv: rate is NaN or missing in sample 10"),
        (CLEAN.replace("16.25", "16,25"), "line 3 has 4 cells, and there are 3 names"),
        (SEMICOLONS.replace("16.25", "16,25"), "line 3: rate is '16,25'.*for decimals"),
        ("run;rate;kind\n" + "".join(f"{n};{n},500;a\n" for n in LABELS), "decimals or thousands"),
        ("rate,kind,\n" + "0.1,0.2,7\n" * 6, "line 2 has 3 cells"),
        (CLEAN.replace("kind", "rate"), "two columns named rate"),
        (
            CLEAN.replace("\n10,", "\n11,"),
            r"t.csv: no run 10.*\n.*no run 11.*\n.*exclude: \[10, 11\]",
        ),
        (CLEAN + LINES[1], "several rows for run 2"),
        (CLEAN.replace("\n", "\n9", 6), "labels its runs 92, 910"),
        ("\n".join(LINES[1:]), "needs a row of names|has no variable rate"),
        (LINES[0], "needs a row of names"),
        ("", "needs a row of names"),
        (CLEAN.encode("utf-16"), "is not UTF-8 text"),
    ],
)
def test_a_table_in_doubt_is_refused_with_its_cause(text, message):
    with pytest.raises(PartwiseError, match=message):
        read(text)


def test_an_excluded_runs_row_may_hold_anything():
    found, _ = read(CLEAN.replace("16.25", "FAILED"), exclude=[10], group_by=None)
    assert found == {label: rate for label, rate in RATES.items() if label != 10}


def test_erts_parameters_are_scalars(caplog):
    for label, rate in RATES.items():
        lines = [
            f"rate {rate}",
            f"FAULT:F1  {10.0**label}",
            f"LOG10_FAULT:F1 {label}",
            "",
            "kind 'a b'",
        ]
        Path(f"run-{label}/parameters.txt").write_text("\r\n".join(lines))
    assert read(None, "run-{sample}/parameters.txt") == (RATES, ("a b",) * 6)
    assert caplog.messages[0].startswith("LOG10_FAULT:F1 differs between the runs, and is no input")
    Path("run-7/parameters.txt").unlink()
    with pytest.raises(PartwiseError, match=r"(?s)run-7/parameters.txt is missing.*exclude: \[7\]"):
        read(None, "run-{sample}/parameters.txt")


def test_an_input_that_is_swept_from_one_is_no_label():
    surrogate = partwise.fit(ensemble(), "rate", "u", training=LINEAR)
    Path("sweep.csv").write_text("rate,note\n" + "".join(f"{n},0\n" for n in range(1, 13)))
    assert surrogate.predict("sweep.csv").u.shape[0] == 12
