"""A part of a prediction is that part of the whole."""

import numpy as np
import pytest
import xarray as xr
from ensembles import LINEAR, ensemble, plumes
from projects import command

import partwise
from partwise import PartwiseError


def wells(*values):
    return xr.DataArray([*values], {"well": ["A", "B"]})


@pytest.fixture(scope="module")
def trained():
    data = ensemble()
    data["u"][:, :, :2] = 1  # so that the modes' box is smaller than the grid
    data["u"][:, :, 3, 3] = np.nan
    data["total"] = data.u.sum(["y", "x"])
    return data, partwise.fit(data, ["k", "rate"], ["u", "total"], training=LINEAR)


@pytest.mark.parametrize(
    "at",
    [
        {"time": [90, 30]},
        {"x": slice(20, 80), "y": slice(None, 30), "time": slice(30, None)},
        {"x": [118, 1]},
        {"x": wells(60, 22), "y": wells(30, 0)},
    ],
)
def test_a_part_equals_the_selection_from_the_whole(any_size, trained, at):
    data, surrogate = trained
    nearest = None if isinstance(at.get("time"), slice) else "nearest"
    expected = surrogate.predict(data, interval=0.8).sel(at, method=nearest)
    xr.testing.assert_allclose(surrogate.predict(data, at, 0.8), expected, check_dim_order=False)


def test_a_corrector_reaches_single_cells():
    data = plumes(runs=16, shape=(8, 8))
    surrogate = partwise.fit(data, "k", "u", corrector=True, budget=2)
    at = {"x": wells(7, 2), "y": wells(0, 5)}
    expected = surrogate.predict(data).u.isel(at).values
    np.testing.assert_allclose(surrogate.predict(data, at).u, expected, atol=1e-6)


def test_the_command_takes_ranges_and_a_table_of_wells(trained, tmp_path):
    data, surrogate = trained
    surrogate.save(tmp_path / "model")
    data.to_netcdf(tmp_path / "new.nc")
    (tmp_path / "wells.csv").write_text("well;x;y\nA;60,5;40\nB;20;20\n")
    words = [
        "predict",
        "model",
        "new.nc",
        "-o",
        "out.nc",
        "--at",
        "wells.csv",
        "--at",
        "time=30..90",
    ]
    assert command(tmp_path, *words).returncode == 0
    expected = surrogate.predict(data).u.sel(x=wells(60, 20), y=wells(40, 20), time=[30, 60, 90])
    xr.testing.assert_allclose(xr.load_dataset(tmp_path / "out.nc").u, expected)


@pytest.mark.parametrize(
    ("at", "message"),
    [
        ({"time": [45]}, "no step at time 45"),
        ({"x": [140]}, "x = 140.0 is outside the grid"),
        ({"x": slice(1, 2)}, "no x lies between 1 and 2"),
        ({"depth": [1]}, "depth is not a coordinate"),
    ],
)
def test_a_place_that_the_grid_lacks_is_refused(trained, at, message):
    with pytest.raises(PartwiseError, match=message):
        trained[1].predict(trained[0], at)
