import logging
import shutil
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
import xarray as xr
from eclipse_cases import write_case
from ensembles import LINEAR, ensemble

import partwise
from partwise import PartwiseError
from partwise.data.eclipse.case import open_case
from partwise.surrogate.prediction import Prediction
from partwise.surrogate.writing.restart import write_restart
from partwise.surrogate.writing.vtk import write_vtk

SHAPE = (2, 3, 4)
ACTIVE = np.arange(24).reshape(SHAPE) != 5
FAULTED = np.where(np.arange(4) < 2, 1000.0, 1001.0)
MAPAXES = [4.6e5 - 100, 6.7e6, 4.6e5, 6.7e6, 4.6e5, 6.7e6 + 100]
GRID = {"actnum": ACTIVE, "top": FAULTED, "mapaxes": MAPAXES}


def fit(data, inputs, outputs):
    return partwise.fit(data, inputs, outputs, kind="kl-dnn", training=LINEAR)


def poro(run):
    return 0.1 + 0.01 * run + 0.001 * np.arange(24).reshape(SHAPE)


@pytest.fixture(scope="module")
def surrogate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for run in range(8):
        restart = {"PRESSURE": [200 + 100 * step * poro(run) for step in range(4)]}
        summary = {"WBHP:INJ": 250 + run * np.arange(3), "BPR:2,3,1": 210 + run * np.arange(3)}
        write_case(folder / f"{run}/CASE", {"PORO": poro(run)}, restart, summary=summary, **GRID)
    outputs = {"PRESSURE": {}, "WBHP:INJ": {}, "BPR:2,3,1": {}}
    outputs["late_pressure"] = {"from": "PRESSURE", "select": {"time": "2:"}}
    return fit(f"{folder}/{{sample}}/CASE", ["PORO"], outputs)


def predicted(surrogate, folder, **changes):
    for run in (2, 10):
        write_case(folder / f"{run}/CASE", {"PORO": poro(run / 3)}, **GRID | changes)
    return Prediction(surrogate, f"{folder}/{{sample}}/CASE")


@pytest.fixture
def prediction(surrogate, tmp_path):
    return predicted(surrogate, tmp_path / "new")


def whole(prediction, name):
    return prediction.block(name, tuple(slice(0, size) for size in prediction.shape(name)))


def values(base, name):
    array = open_case(str(base), None).array(name)
    return array.read({}, array.dims)


@pytest.mark.parametrize("text", [False, True])
def test_a_restart_is_a_case_on_the_runs_own_grid(surrogate, tmp_path, caplog, text, any_size):
    own = ACTIVE & (np.arange(24).reshape(SHAPE) != 20)
    prediction = predicted(surrogate, tmp_path / "new", actnum=own, text=text)
    with caplog.at_level(logging.WARNING, "partwise"):
        paths = write_restart(prediction, tmp_path / "out" / "Sør.v2.UNRST")
    assert [path.name for path in paths] == ["Sør.v2-2.UNRST", "Sør.v2-10.UNRST"]
    assert "late_pressure as LATE_PRE" in caplog.text and "Left out" not in caplog.text
    base = paths[1].with_suffix("")
    for name in ("PRESSURE", "WBHP:INJ", "BPR:2,3,1"):
        np.testing.assert_array_equal(values(base, name), whole(prediction, name)[1])
    for name in ("PORO", "ACTNUM", "CELL_X", "CELL_DEPTH"):
        np.testing.assert_array_equal(values(base, name), values(tmp_path / "new/10/CASE", name))
    late = values(base, "LATE_PRE")
    np.testing.assert_array_equal(late[1:], whole(prediction, "late_pressure")[1])
    assert np.isnan(late[0]).all()


@pytest.mark.filterwarnings("ignore::DeprecationWarning:resdata")
def test_resdata_reads_the_case(prediction, tmp_path):
    pytest.importorskip("resdata")
    from resdata.grid import Grid
    from resdata.resfile import ResdataRestartFile
    from resdata.summary import Summary
    from resdata.well import WellInfo

    path = write_restart(prediction, tmp_path / "{sample}" / "CASE.UNRST")[0]
    grid = Grid(str(path.with_suffix(".EGRID")))
    restart = ResdataRestartFile(grid, str(path))
    dates = [datetime(2020, 1, 31), datetime(2020, 3, 1), datetime(2020, 3, 31)]
    assert restart.time_list() == list(zip([1, 2, 3], dates, [30, 60, 90], strict=True))
    assert restart["PRESSURE"][2][3, 1, 0] == whole(prediction, "PRESSURE")[0, 2, 0, 1, 3]
    assert len(WellInfo(grid, str(path))) == 0  # ResInsight looks for wells in this way
    summary = Summary(str(path.with_suffix("")))
    assert summary.dates == dates
    for name in ("WBHP:INJ", "BPR:2,3,1"):
        np.testing.assert_array_equal(summary.numpy_vector(name), whole(prediction, name)[0])


def test_property_files_give_their_corner_points_to_the_case(surrogate, tmp_path):
    pillars = " ".join(f"{x} {y} 0 {x + 9} {y} 90" for y in range(4) for x in range(5))
    grid = f"MAPAXES\n5 9 5 0 9 0 /\nCOORD\n{pillars} /\nZCORN\n48*10 96*20 48*40 /\n"
    (tmp_path / "a.grdecl").write_text("PORO\n24*0.15 /\nACTNUM\n5*1 0 18*1 /\n")
    (tmp_path / "b.grdecl").write_text(grid)
    write_restart(Prediction(surrogate, str(tmp_path / "*.grdecl")), tmp_path / "OUT.UNRST")
    np.testing.assert_array_equal(values(tmp_path / "OUT", "ACTNUM"), ACTIVE)
    np.testing.assert_allclose(values(tmp_path / "OUT", "CELL_X")[:, 0, 0], [7, 8.5])


@pytest.mark.parametrize("name", ["OUT.UNRST", "out.vtkhdf", "out.pvd"])
def test_only_an_earlier_prediction_is_replaced(prediction, tmp_path, name):
    write = write_restart if name.endswith("UNRST") else write_vtk
    paths = write(prediction, tmp_path / "out" / name)
    assert write(prediction, tmp_path / "out" / name) == paths
    paths[1].write_text("mine")
    paths[0].unlink()
    shutil.rmtree(tmp_path / "out/out-2_steps", ignore_errors=True)
    for file in (tmp_path / "out").glob("OUT-2.*"):
        file.unlink()
    with pytest.raises(PartwiseError, match=r"-10\.\w+ is in the way"):
        write(prediction, tmp_path / "out" / name)
    assert paths[1].read_text() == "mine" and not paths[0].exists()


@pytest.mark.parametrize("own", ["OUT-2.EGRID", "OUT-2.X0001", "OUT-2.DATA", "OUT-2_steps/a.txt"])
def test_a_users_file_beside_an_earlier_prediction_is_kept(prediction, tmp_path, own):
    write, name = (write_vtk, "OUT.pvd") if "/" in own else (write_restart, "OUT.UNRST")
    write(prediction, tmp_path / name)
    (tmp_path / own).write_text("mine")
    with pytest.raises(PartwiseError, match=f"{own} is in the way"):
        write(prediction, tmp_path / name)
    assert (tmp_path / own).read_text() == "mine"


@pytest.mark.parametrize("name", ["OUT.UNRST", "out.vtkhdf", "out.pvd"])
def test_a_failure_in_one_run_leaves_no_file(prediction, tmp_path, name):
    Path(tmp_path / "new/10/CASE.INIT").write_bytes(b"")
    Path(tmp_path / "new/10/CASE.EGRID").write_bytes(b"")
    with pytest.raises(PartwiseError, match="damaged"):
        (write_restart if name.endswith("UNRST") else write_vtk)(prediction, tmp_path / "o" / name)
    assert not list((tmp_path / "o").iterdir())


def cells_of(path):
    """Each cell's corners, the times, and each variable as (time, cell)."""
    with h5py.File(path) as file:
        root = file["VTKHDF"]
        count = len(root["Types"])
        corners = root["Points"][:][root["Connectivity"][:].reshape(count, -1)]
        data = {
            name: np.array(
                [own[start : start + count] for start in root["Steps/CellDataOffsets"][name]]
            )
            for name, own in root["CellData"].items()
        }
        return corners, root["Steps/Values"][:].tolist(), data, len(root["Points"])


def test_vtk_has_the_active_corner_point_cells_on_the_map(prediction, tmp_path, caplog):
    with caplog.at_level(logging.WARNING, "partwise"):
        paths = write_vtk(prediction, tmp_path / "out.vtkhdf")
    assert "Left out WBHP:INJ, BPR:2,3,1" in caplog.text
    corners, times, data, points = cells_of(paths[1])
    centres = [values(tmp_path / "new/10/CASE", f"CELL_{n}")[ACTIVE] for n in ("X", "Y", "DEPTH")]
    np.testing.assert_allclose(corners.mean(axis=1) * [1, 1, -1], np.transpose(centres))
    np.testing.assert_allclose(np.linalg.det(corners[:, [1, 3, 4]] - corners[:, :1]), 4000)
    assert points == 3 * 4 * 6  # shared, but for those along the fault
    assert times == [30, 60, 90]
    np.testing.assert_array_equal(data["PRESSURE"], whole(prediction, "PRESSURE")[1][:, ACTIVE])
    np.testing.assert_array_equal(data["I"][2], np.nonzero(ACTIVE)[2] + 1)


def test_a_collection_lists_a_file_for_each_time(prediction, tmp_path):
    path = write_vtk(prediction, tmp_path / "a & b.pvd")[0]
    steps = list(ElementTree.parse(path).iter("DataSet"))
    assert [float(step.get("timestep")) for step in steps] == [30, 60, 90]
    for step, field in zip(steps, whole(prediction, "PRESSURE")[0], strict=True):
        assert field[ACTIVE].tobytes() in (tmp_path / step.get("file")).read_bytes()


def test_other_grids_get_boxes_around_their_points_in_any_axis_order(tmp_path):
    data = ensemble().transpose("run", "x", "time", "y")
    data["u"] = data.u.where(data.x + data.y > 0)
    surrogate, new = fit(data, ["k", "rate"], ["u"]), data.isel(run=[0])
    expected = surrogate.predict(new).u[0].transpose("time", "y", "x").values
    corners, _, found, _ = cells_of(*write_vtk(Prediction(surrogate, new), tmp_path / "u.vtkhdf"))
    np.testing.assert_allclose(found["u"], expected.reshape(5, -1)[:, 1:])
    assert corners[0].tolist() == [[10, -5, 0], [30, -5, 0], [30, 5, 0], [10, 5, 0]]
    write_restart(Prediction(surrogate, new), tmp_path / "U.UNRST")
    np.testing.assert_allclose(values(tmp_path / "U", "U")[:, 0], expected, 1e-6)
    np.testing.assert_array_equal(values(tmp_path / "U", "CELL_X")[0, 0], data.x)


def test_a_list_of_cells_becomes_points_and_scalars_are_refused(tmp_path):
    a, places = np.linspace(1, 2, 9), np.random.default_rng(0).random((2, 7))
    data = xr.Dataset(
        {"a": ("run", a), "u": (("run", "node"), np.outer(a, places[0])), "total": ("run", 2 * a)},
        {"y": ("node", places[1]), "x": ("node", places[0])},
    )
    prediction = Prediction(fit(data, ["a"], ["u"]), data.isel(run=[3]))
    corners, times, found, _ = cells_of(*write_vtk(prediction, tmp_path / "u.vtkhdf"))
    np.testing.assert_array_equal(corners[:, 0, :2], places.T)
    np.testing.assert_allclose(found["u"], whole(prediction, "u")[0])
    assert times == [0]
    with pytest.raises(PartwiseError, match=r"End its name in \.vtkhdf"):
        write_vtk(prediction, tmp_path / "u.vtk")
    with pytest.raises(PartwiseError, match=r"No output \(total\) is a field"):
        write_restart(Prediction(fit(data, ["a"], ["total"]), data), tmp_path / "U.UNRST")
