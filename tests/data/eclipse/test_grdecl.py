import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partwise import PartwiseError, storage
from partwise.data.eclipse.grdecl import open_grdecl

SHAPE = (2, 1, 3)


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    def open_texts(*texts, shape=SHAPE):
        folder = tmp_path_factory.mktemp("grdecl")
        (folder / "poro ø.inc").write_text("PORO\n6*0.25 /\n")
        for number, text in enumerate(texts):
            (folder / f"{number}.grdecl").write_bytes(text.encode())
        return open_grdecl([f"{folder}/{n}.grdecl" for n in range(len(texts))], None, shape)

    return open_texts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("PERMX\n1 2 3\n4 5 6 /", [1, 2, 3, 4, 5, 6]),
        (
            "\ufeff-- Å's/\r\npermx -- 9\r\n2*1.5D+1 -- /\r\n3*.5 1d0/ end's\r\n",
            [15, 15, *[0.5] * 3, 1],
        ),
        ("NOECHO\nPINCH\n/\nPERMX\n6*1 /\nPERMX\n2* 7 3* /\nECHO\nEND\n?", [1, 1, 7, 1, 1, 1]),
        (
            "PERMX\n6*1 /\nBOX\n2 3 1 1 2 2 /\nPERMX\n8 9 /\nENDBOX\nADD\nPERMX 1 /\n/",
            [2] * 4 + [9, 10],
        ),
        (
            "INCLUDE\n'./poro ø.inc' /\nCOPY\n'PORO' PERMX /\n/\nMULTIPLY\nPERMX 8 /\nPORO 0 /\n/",
            [2] * 6,
        ),
        ("EQUALS\nPERMX 5 /\nPERMZ 1 4* 2 2 /\nPERMX 3 /\n/", [5, 5, 5, 3, 3, 3]),
        (
            "PERMX\n1 2 3 4 5 6 /\nMINVALUE\nPERMX 2 /\n/\nMAXVALUE\nPERMX 4 /\n/",
            [2, 2, 3, 4, 4, 4],
        ),
        ("FAULTS\n'F/1' 1 1 1 1 1 2 X /\n/\nEQUALS\nPERMX 5 1 1 1 1 1 1 /\n/", [5] + [np.nan] * 5),
    ],
)
def test_keywords_are_applied_in_turn(opened, values, text, expected):
    source = opened(text)
    assert source.dataset.PERMX.units == "mD"
    np.testing.assert_array_equal(values(source, "PERMX"), np.reshape(expected, SHAPE))


@given(st.lists(st.tuples(st.integers(1, 5), st.floats(-1e6, 1e6, width=32)), min_size=1))
def test_repeats_expand(opened, runs):
    counts, numbers = zip(*runs, strict=True)
    words = " ".join(f"{count}*{number!r}".removeprefix("1*") for count, number in runs)
    array = opened(f"PORO\n{words} /", shape=(1, 1, sum(counts))).array("PORO")
    np.testing.assert_array_equal(array.read({"z": 0, "y": 0}, ("x",)), np.repeat(numbers, counts))


def test_a_grid_file_gives_size_active_cells_and_geometry(opened, values, tmp_path):
    pillars = " ".join(f"{x} {y} 0 {x} {y} 99" for y in (0, 10) for x in (0, 10, 30))
    grid = "SPECGRID\n2 1 1 1 F /\nGRIDUNIT\n'METRES  ' ' ' /\nMAPAXES\n5 9 5 0 9 0 /\n"
    grid += f"COORD\n{pillars} /\nZCORN\n8*50 8*53 /\nACTNUM\n0 1 /\n"
    source = opened("PORO\n.5 .25 /", grid)
    storage.save(source.array("PORO"), tmp_path / "stored")
    poro = storage.load(tmp_path / "stored")
    np.testing.assert_array_equal(poro.read({}, poro.dims), [[[np.nan, 0.25]]])
    assert poro.footprint and poro.filled().read({}, poro.dims).tolist() == [[[0.25, 0.25]]]
    assert [values(source, name)[0, 0, 1] for name in source.geometry] == [25, 5, 51.5, 600]
    assert not opened("PORO\n6*1 /").array("PORO").footprint


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["PERMX\n5*1 /"], "PERMX has 5 values, not one for each of 3 x 1 x 2 cells"),
        (["PERMX\n99999999999999*1 /"], "PERMX has 99,999,999,999,999 values"),
        (["PERMX\n1 2 3"], "PERMX has no closing /"),
        (["PERMX\n5*1 1,5 /"], "PERMX holds '1,5', which is not a number"),
        (["PERMX\n6*1 /\nOPERATE\nPERMX 6* MULTX PORO 2 /\n/"], "OPERATE is a keyword that"),
        (["PERMX\n6*1 /\nMINPV\n10 /"], "MINPV has 1 values"),
        (["MULTIPLY\nPERMX 2 /\n/"], "MULTIPLY uses PERMX, which no earlier keyword gives"),
        (["EQUALS\nPERMX two /\n/"], "EQUALS needs a number, not two"),
        (["BOX\n1 4 1 1 1 1 /"], "BOX has a box that is empty, or outside"),
        (["DIMENS\n99999 99999 99999 /"], "DIMENS claims 99999 x 99999 x 99999 cells"),
        (["INCLUDE\n'lost.inc' /"], "lost.inc cannot be read"),
        (["INCLUDE\n'0.grdecl' /"], "files that include each other"),
        (["PERMX\n6*1 /"] * 2, "as if these were files of two runs"),
        (["1 2 3 4 5 6"], "has '1' where a keyword should be"),
        ([""], "holds no property"),
    ],
)
def test_what_cannot_be_applied_is_refused_by_name(opened, values, texts, message):
    with pytest.raises(PartwiseError, match=message):
        values(opened(*texts), "PERMX")


def test_a_size_is_needed(opened):
    with pytest.raises(PartwiseError, match="does not give the grid's size"):
        opened("PERMX\n6*1 /", shape=None)
