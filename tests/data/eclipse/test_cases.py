import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import resfo
from eclipse_cases import write_case
from hypothesis import given, settings
from hypothesis import strategies as st

from partwise import PartwiseError
from partwise.data.eclipse.case import open_case
from partwise.data.eclipse.names import case_of, files_of

SHAPE = (2, 3, 4)
ACTIVE = np.arange(24).reshape(SHAPE) % 7 > 0
PRESSURE = np.arange(96.0).reshape(4, *SHAPE) + 100
SUMMARY = {"FOPR": [1, 2, 3], "WBHP:INJ": [4, 5, 6], "GOPR:WEST": [7, 8, 9], "RPR:2": [1, 4, 9]}
SUMMARY |= {"BPR:4,2,2": [3, 2, 1], "CGIR:INJ:1,3,1": [6, 5, 4]}
WELLS = {"INJ": {"cells": [(0, 1, 2), (1, 1, 2)], "GRAT": [0, 5, 0, 7], "BHP": 300}}


def made(base, **changes):
    init = {"PORO": 0.2, "PERMX": PRESSURE[0], "PERMY": PRESSURE[0], "PERMZ": 1.0, "TRANX": 1.0}
    usual = {"init": init | {"DX": 50.0}, "restart": {"PRESSURE": PRESSURE}, "actnum": ACTIVE}
    return write_case(base, **usual | {"summary": SUMMARY, "wells": WELLS} | changes)


@pytest.fixture
def base(tmp_path):
    return made(tmp_path / "CASE")


def edit(path, keyword, change):
    """Rewrite a file, with `change` of the keyword's values in their place."""
    records = [(k, change(v) if k.strip() == keyword else v) for k, v in resfo.read(path)]
    resfo.write(path, records)


def item(position, value):
    return lambda items: np.where(np.arange(len(items)) == position, value, items).astype("i4")


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("unified", [False, True])
def test_every_form_gives_the_same_values(tmp_path, values, unified, text):
    case = open_case(made(tmp_path / "CASE", unified=unified, text=text), "7")
    assert (case.label, case.time_dims, case.initial) == ("7", ("time", "summary_time"), ("time",))
    assert case.dataset.PRESSURE.dims == ("time", "z", "y", "x")
    np.testing.assert_array_equal(values(case, "PRESSURE"), np.where(ACTIVE, PRESSURE, np.nan))
    assert case.dataset.time.values.tolist() == [0, 30, 60, 90]
    assert case.dataset.summary_time.values.tolist() == [30, 60, 90]
    assert {name: values(case, name).tolist() for name in SUMMARY} == SUMMARY
    assert values(case, "TARGETS:INJ:GRAT").tolist() == [0, 5, 0, 7]
    assert np.argwhere(values(case, "CONNECTIONS:INJ")).tolist() == [[0, 1, 2], [1, 1, 2]]
    assert case.array("PRESSURE").chunks == ((1, *SHAPE) if text else ())


@pytest.mark.parametrize(
    ("field", "units"),
    [(False, "bar bar mD 1 m m3 sm3/day"), (True, "psi psi mD 1 ft ft3 Mscf/day")],
)
def test_units_follow_the_unit_system(tmp_path, field, units):
    dataset = open_case(made(tmp_path / "CASE", field_units=field), None).dataset
    names = ["PRESSURE", "WBHP:INJ", "PERMX", "PORO", "CELL_X", "BULK_VOLUME", "TARGETS:INJ:GRAT"]
    assert [dataset[name].units for name in names] == units.split()


def test_time_counts_from_the_start_also_without_step_0(tmp_path):
    days = [400.25, 500, 600, 700]
    case = open_case(made(tmp_path / "CASE", first_step=3, days=days, summary=None), None)
    assert case.dataset.time.values.tolist() == days
    assert case.dataset.time.units == "days since 2020-01-01"
    assert not case.initial and "PRESSURE_INIT" not in case.dataset


def test_centres_are_on_the_map(tmp_path, values):
    turned = [4.6e5 - 100, 6.7e6, 4.6e5, 6.7e6, 4.6e5, 6.7e6 + 100]  # x points north, y west
    case = open_case(made(tmp_path / "CASE", mapaxes=turned), None)
    assert [values(case, name)[1, 2, 3] for name in case.geometry] == [
        459_900,
        6_700_175,
        1003,
        4e3,
    ]


@pytest.mark.parametrize(
    ("kept", "present", "absent"),
    [
        ("EGRID INIT", "PORO", "PRESSURE"),
        ("EGRID UNRST", "PRESSURE", "PORO"),
        ("INIT UNRST", "PRESSURE", "CELL_X"),
        ("SMSPEC UNSMRY", "FOPR", "ACTNUM"),
    ],
)
def test_a_part_of_a_case_opens_by_itself(base, values, kept, present, absent):
    expected = values(open_case(base, None), present)
    for file in files_of(base):
        if file.rpartition(".")[2] not in kept.split():
            Path(file).unlink()
    case = open_case(base, None)
    np.testing.assert_array_equal(values(case, present), expected)
    with pytest.raises(PartwiseError, match=absent):
        case.array(absent)


def test_a_keyword_of_some_steps_is_refused_unless_only_step_0_lacks_it(tmp_path, values):
    restart = {"RS": [PRESSURE[0], None, *PRESSURE[2:]], "FLOWS": [None, *PRESSURE[1:]]}
    case = open_case(made(tmp_path / "CASE", restart=restart), None)
    with pytest.raises(PartwiseError, match="UNRST lacks RS at report step 1"):
        case.array("RS")
    np.testing.assert_array_equal(values(case, "RS_INIT")[ACTIVE], PRESSURE[0, ACTIVE])
    np.testing.assert_array_equal(values(case, "FLOWS")[1:, ACTIVE], PRESSURE[1:, ACTIVE])
    assert np.isnan(values(case, "FLOWS")[0]).all() and "FLOWS_INIT" not in case.dataset


def test_causes_lead_back_to_what_a_user_sets(base):
    causes = open_case(base, None).causes
    assert causes["PERMY"] == ("PERMX",) and causes["PERMZ"] == causes["TARGETS:INJ:BHP"] == ()
    assert {"PERMX", "BULK_VOLUME"} <= {*causes["TRANX"]} and "PORO" in causes["PORV"]
    assert {"PRESSURE_INIT", "ACTNUM", "CONNECTIONS:INJ"} <= causes.keys()
    assert not {"DX", "PRESSURE", "FOPR", "OPEN:INJ"} & causes.keys()


@pytest.mark.parametrize(
    ("extension", "lost", "spared"),
    [
        ("UNRST", "PRESSURE", "PORO"),
        ("INIT", "PORO", "PRESSURE"),
        ("EGRID", "PORO", "FOPR"),
        ("UNSMRY", "WBHP:INJ", "PRESSURE"),
        ("SMSPEC", "FOPR", "PRESSURE"),
    ],
)
@pytest.mark.parametrize("text", [False, True])
def test_a_file_cut_short_is_named_and_spares_the_others(tmp_path, extension, lost, spared, text):
    base = made(tmp_path / "CASE", text=text)
    path = Path(f"{base}.{'F' * text}{extension}")
    path.write_bytes(path.read_bytes()[:-10])
    case = open_case(base, None)
    with pytest.raises(PartwiseError, match=f"{path.name} is damaged or cut short"):
        case.array(lost)
    assert case.array(spared).shape


@pytest.fixture(scope="module", params=[False, True])
def spoilable(request, tmp_path_factory):
    return made(tmp_path_factory.mktemp("spoiled") / "CASE", text=request.param)


@settings(max_examples=60)
@given(data=st.data(), junk=st.sampled_from([b"", b"\0" * 9, b"\x7f\xff\xff\xff", b"\xff", b"9"]))
def test_damage_anywhere_ends_in_values_or_a_message(spoilable, data, junk):
    path = Path(data.draw(st.sampled_from(files_of(spoilable))))
    content = path.read_bytes()
    place = data.draw(st.integers(0, len(content) - 1))
    path.write_bytes(content[:place] + junk + (content[place + len(junk) :] if junk else b""))
    try:
        case = open_case(spoilable, None)
        for array in map(case.array, case.dataset.data_vars):
            assert array.read({}, array.dims).shape == array.shape
    except PartwiseError as error:
        assert "CASE." in str(error).splitlines()[0]
    finally:
        path.write_bytes(content)


def test_a_header_that_claims_a_huge_array_is_refused(base):
    path = Path(f"{base}.UNRST")
    content = path.read_bytes()
    at = content.index(b"PRESSURE") + 8
    path.write_bytes(content[:at] + (2**31 - 1).to_bytes(4) + content[at + 4 :])
    with pytest.raises(PartwiseError, match="2,147,483,647 values that PRESSURE claims"):
        open_case(base, None).array("PRESSURE")


def test_damage_within_an_array_is_found_when_it_is_read(tmp_path, values):
    base = write_case(tmp_path / "CASE", {"PORO": np.full((3, 30, 30), 0.2)})
    content = Path(f"{base}.INIT").read_bytes()
    Path(f"{base}.INIT").write_bytes(content[:-8000] + bytes(8000))
    with pytest.raises(PartwiseError, match="INIT is damaged or cut short: the values of PORO"):
        values(open_case(base, None), "PORO")


@pytest.mark.parametrize(
    ("extension", "keyword", "change", "name", "message"),
    [
        ("EGRID", "GRIDHEAD", item(1, 2**30), "PORO", "do not fit the 1073741824 x 3 x 2 cells"),
        ("EGRID", "GRIDHEAD", item(0, 2), "PORO", "has an unstructured grid"),
        ("EGRID", "GRIDHEAD", item(26, 1), "BULK_VOLUME", "has radial coordinates"),
        ("EGRID", "ACTNUM", lambda v: np.roll(v, 1), "PRESSURE", "EGRID has other active cells"),
        ("INIT", "INTEHEAD", item(8, 5), "PORO", "5 x 3 x 2 cells, and CASE.EGRID has 4 x 3 x 2"),
        ("UNRST", "INTEHEAD", item(11, 19), "PRESSURE", "19 of them active, and CASE.INIT has"),
        ("UNRST", "INTEHEAD", item(2, 2), "PRESSURE", "FIELD units, and CASE.INIT in METRIC"),
        ("UNRST", "SEQNUM", lambda v: v % 2, "PRESSURE", "report step 0 follows step 1"),
        ("UNSMRY", "PARAMS", lambda v: v[:-1], "FOPR", "are of different simulations"),
    ],
)
def test_files_that_do_not_fit_are_refused(base, extension, keyword, change, name, message):
    edit(f"{base}.{extension}", keyword, change)
    with pytest.raises(PartwiseError, match=message):
        open_case(base, None).array(name)


def test_restarts_in_two_forms_must_agree(base, tmp_path, values):
    same = made(tmp_path / "same", unified=False)
    other = made(tmp_path / "other", restart={"PRESSURE": PRESSURE + 1}, unified=False)
    shutil.copy(f"{same}.X0002", f"{base}.X0002")
    assert len(values(open_case(base, None), "PRESSURE")) == 4
    shutil.copy(f"{other}.X0002", f"{base}.X0002")
    with pytest.raises(PartwiseError, match=r"UNRST and CASE\.X0002 hold different results"):
        open_case(base, None).array("PRESSURE")


def test_later_steps_left_by_a_longer_run_are_refused(tmp_path):
    base = made(tmp_path / "CASE", unified=False)
    for step in (2, 3):
        os.utime(f"{base}.X000{step}", (1e9, 1e9))
    with pytest.raises(PartwiseError, match="X0002 and the steps after it are older"):
        open_case(base, None).array("PRESSURE")


def test_a_case_is_known_by_its_extensions_in_either_case(base, tmp_path, values):
    assert [case_of(f"a b/c.1.{end}") for end in ("DATA", "egrid", "X0012", "nc", "X12")] == [
        *["a b/c.1"] * 3,
        *[None] * 2,
    ]
    for file in map(Path, files_of(base)):
        file.rename(file.with_suffix(file.suffix.lower()))
    for name in ("CASE.DATA", "CASE.PRT", "CASE.1.INIT", "CASE2.INIT"):
        (tmp_path / name).touch()
    assert files_of(base) == [f"{base}.{e}" for e in ("egrid", "init", "smspec", "unrst", "unsmry")]
    assert values(open_case(base, None), "FOPR").tolist() == SUMMARY["FOPR"]
    with pytest.raises(PartwiseError, match="CASE has no results"):
        open_case(str(tmp_path / "missing" / "CASE"), None)
