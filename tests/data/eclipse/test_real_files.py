"""Files of ECLIPSE 100, ECLIPSE 300, INTERSECT and OPM Flow, against what resdata reads."""

import runpy
import shutil
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from partwise import PartwiseError
from partwise.data.eclipse.case import open_case
from partwise.data.eclipse.names import case_of, files_of

pytest.importorskip("resdata")
from resdata.grid import Grid
from resdata.resfile import ResdataFile
from resdata.summary import Summary
from resdata.well import WellInfo

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:resdata")

WITH_RESULTS = [
    *("9_EDITNNC", "LGR_TESTMOD", "EIGHTCELLS", "E100_BO", "E300_BO", "E300_COMP"),
    *("IX_BO", "IX_BO_GRIDREPORT", "IX_COMP", "IX_COMP_GRIDREPORT"),
    *("TEST_SP", "TEST_DP", "TEST_DPDK", "TEST2_DPDK_WG"),
]
GRIDS = [*WITH_RESULTS, "SPE1CASE1", "EGRID_NO_ACTNUM"]


@pytest.fixture(scope="module")
def cases(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("eclipse")
    for archive in (shared / "data" / "eclipse").glob("*.tar.xz"):
        with tarfile.open(archive) as members:
            content = {Path(m.name).name: members.extractfile(m) for m in members if m.isfile()}
            for name, stream in content.items():
                (folder / name).write_bytes(stream.read())
    found = {Path(base).name: base for base in map(case_of, map(str, folder.iterdir())) if base}
    assert found.keys() == {*GRIDS, "SPE1_TESTCASE"}
    return found


def alone(base, extensions, folder):
    for extension in extensions:
        shutil.copy(f"{base}.{extension}", folder / f"CASE.{extension}")
    return open_case(str(folder / "CASE"), None)


def assert_same(ours, theirs, active, rtol=0):
    theirs = theirs.numpy_copy()
    theirs = theirs.reshape(active.shape)[active] if theirs.size == active.size else theirs
    np.testing.assert_allclose(ours[active], theirs, rtol)
    assert np.isnan(ours[~active]).all()


@pytest.mark.parametrize("name", WITH_RESULTS)
def test_fields_and_dates_are_those_that_resdata_reads(cases, values, name):
    case, base = open_case(cases[name], None), cases[name]
    init, restart = ResdataFile(f"{base}.INIT"), ResdataFile(f"{base}.UNRST")
    active = values(case, "ACTNUM") > 0
    np.testing.assert_array_equal(active.ravel(), init["PORV"][0].numpy_copy() > 0)
    fields = {k: v for k, v in case.dataset.items() if "z" in v.dims and ":" not in k}
    assert {"PORO", "PERMX", "PORV", "PRESSURE", "SWAT", "PRESSURE_INIT"} <= fields.keys()
    assert not case.faults and "DLYTIM" not in fields
    for key in fields.keys() - {"ACTNUM", *case.geometry}:
        ours = values(case, key)
        if key.endswith("_INIT"):
            assert_same(ours, restart[key.removesuffix("_INIT")][0], active)
        elif ours.ndim == 3:
            assert_same(ours, init[key][0], active)
        for step, number in enumerate(restart.report_steps if ours.ndim == 4 else ()):
            view = restart.restart_view(report_step=number)
            if number or key in view:
                assert_same(ours[step], view[key][0], active)
    start = np.datetime64(case.dataset.time.units.removeprefix("days since "))
    days = (np.array(restart.report_dates, "M8[s]") - start) / np.timedelta64(1, "D")
    np.testing.assert_array_equal(np.floor(case.dataset.time), days)


@pytest.mark.parametrize("name", GRIDS)
def test_centres_and_volumes_are_those_that_resdata_computes(cases, values, name):
    case = open_case(cases[name], None)
    grid = Grid(next(file for file in files_of(cases[name]) if file.endswith("EGRID")))
    cells = range(grid.get_global_size())
    theirs = [(*grid.get_xyz(global_index=n), grid.cell_volume(global_index=n)) for n in cells]
    ours = np.column_stack([values(case, key).ravel() for key in case.geometry])
    if name.endswith("GRIDREPORT"):  # its MAPAXES mirror y about 0, which resdata does not apply
        ours[:, 1] *= -1
    np.testing.assert_allclose(ours, np.tile(theirs, (len(ours) // len(cells), 1)), 1e-5)


@pytest.mark.parametrize("name", ["TEST_DP", "TEST_DPDK"])
def test_a_dual_grid_alone_has_the_active_cells_of_its_results(cases, values, name, tmp_path):
    whole, grid = open_case(cases[name], None), alone(cases[name], ["EGRID"], tmp_path)
    np.testing.assert_array_equal(values(grid, "ACTNUM"), values(whole, "ACTNUM"))


@pytest.mark.parametrize(
    ("name", "extensions", "step"),
    [
        ("SPE1_TESTCASE", ["UNRST"], None),
        ("SPE1_TESTCASE", ["FUNRST"], None),
        ("SPE1_TESTCASE", ["X0025"], 25),
        ("SPE1_TESTCASE", ["UNRST", "FUNRST", "X0025"], None),
        ("LGR_TESTMOD", ["X0002"], 2),
    ],
)
def test_restarts_open_without_a_grid_if_all_cells_are_active(
    cases, values, tmp_path, name, extensions, step
):
    case, restart = alone(cases[name], extensions, tmp_path), ResdataFile(f"{cases[name]}.UNRST")
    for key in ("PRESSURE", "SWAT", "SGAS", "RS"):
        for ours, number in zip(values(case, key), [step] if step else restart.report_steps):  # noqa: B905
            theirs = restart.restart_view(report_step=number)[key][0]
            assert_same(ours, theirs, np.ones(ours.shape, bool), 1e-7)


def test_text_grid_and_init_equal_their_binary_twins(cases, values, tmp_path):
    text, binary = alone(cases["E100_BO"], ["FEGRID", "FINIT"], tmp_path), cases["E100_BO"]
    assert "PERMX" in text.dataset
    for key in text.dataset.data_vars:
        np.testing.assert_allclose(values(text, key), values(open_case(binary, None), key), 1e-6)


@pytest.mark.parametrize("name", ["9_EDITNNC", "EIGHTCELLS", "TEST_SP"])
def test_wells_are_connected_where_resdata_has_them(cases, values, name):
    case, base = open_case(cases[name], None), cases[name]
    wells = WellInfo(Grid(f"{base}.EGRID"), f"{base}.UNRST")
    ours = {
        key.removeprefix("CONNECTIONS:"): {*map(tuple, np.argwhere(values(case, key))[:, ::-1])}
        for key in case.dataset
        if key.startswith("CONNECTIONS:")
    }
    assert ours and ours == {
        well: {link.ijk() for state in wells[well] for link in state.globalConnections()}
        for well in wells.allWellNames()
    }


def test_summary_vectors_are_those_that_resdata_reads(cases, values):
    case, summary = open_case(cases["EIGHTCELLS"], None), Summary(cases["EIGHTCELLS"])
    keys = [key for key, own in case.dataset.items() if own.dims == ("summary_time",)]
    assert {"FOPR", "WOPR:OP1", "CPI:OP1:1,1,1"} <= set(keys)
    for key in keys:
        np.testing.assert_array_equal(
            values(case, key), summary.numpy_vector(key, report_only=True)
        )


def test_what_cannot_be_read_rightly_is_refused(cases, tmp_path):
    with pytest.raises(PartwiseError, match="lacks RS at report step 7"):
        open_case(cases["9_EDITNNC"], None).array("RS")
    with pytest.raises(PartwiseError, match="GRID is in the old format"):
        alone(cases["E100_BO"], ["GRID"], tmp_path)
    shutil.copy(f"{cases['SPE1CASE1']}.EGRID", tmp_path / "CASE.EGRID")
    with pytest.raises(PartwiseError, match=r"300 of them active, and CASE\.EGRID .* with 294"):
        alone(cases["SPE1_TESTCASE"], ["UNRST"], tmp_path).array("PRESSURE")


def test_the_forms_that_opm_flow_writes_give_the_same_values(shared, values, tmp_path, monkeypatch):
    pytest.importorskip("opm.simulators")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    script = runpy.run_path(str(shared / "co2" / "make_ensemble.py"))
    found = {}
    for folder, variant in script["variant_cases"](tmp_path, 0).items():
        steps = 1 if folder.name == "cut_short" else 2
        assert script["simulate"](replace(variant, steps=steps), folder)
        found[folder.name] = open_case(str(folder / "CASE"), None)
    usual = found["unified"]
    for key in usual.dataset.data_vars:
        np.testing.assert_array_equal(values(found["nonunified"], key), values(usual, key))
        np.testing.assert_allclose(values(found["formatted"], key), values(usual, key), 1e-6)
    pressure = values(usual, "PRESSURE")
    np.testing.assert_array_equal(values(found["cut_short"], "PRESSURE"), pressure[:2])
    assert found["field_units"].dataset.PRESSURE.units == "psi"
    np.testing.assert_allclose(values(found["field_units"], "PRESSURE") / 14.503774, pressure, 1e-3)
    assert (values(usual, "ACTNUM") - values(found["actnum_differs"], "ACTNUM")).sum() == 12
    assert values(usual, "TARGETS:INJ:GRAT").tolist() == [0, 320_000, 450_000]
