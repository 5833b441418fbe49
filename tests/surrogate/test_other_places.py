"""A DeepONet at coordinates that were not in the training grid, against a closed form."""

import numpy as np
import pytest
import xarray as xr
from ensembles import LINEAR, rmse, waves
from ensembles import QUICK_DEEPONET as QUICK

import partwise
from partwise.cli import main

TIMES, X = np.array([0.03, 0.51, 0.97]), np.linspace(0.01, 0.99, 37)


def fit(data, **settings):
    return partwise.fit(data, ["a", "b"], "u", **QUICK, **settings)


def assert_close(found, exact):
    """Runs differ by 0.6, and the nearest training point is about 0.07 off."""
    assert found.shape == exact.shape
    assert rmse(found.values - exact.values) < 0.02


@pytest.fixture(scope="module")
def surrogate():
    return fit(waves())


def test_between_the_training_points_it_follows_the_closed_form(surrogate, any_size):
    exact = waves(times=TIMES, x=X)
    found = surrogate.predict(waves(), at={"time": TIMES, "x": X}).u
    assert found.sizes == exact.u.sizes
    assert found.units == "m"
    assert found.x.equals(exact.x)
    assert_close(found, exact.u)


@pytest.mark.parametrize("preset", [None, "paper"])
def test_at_the_training_points_it_is_the_usual_prediction(preset):
    data = waves()
    data["u"][:, :, 3:6] = np.nan
    near = 0.8 * data.x.values[[2, 3]] + 0.2 * data.x.values[[3, 2]]
    data = data.isel(x=np.random.default_rng(0).permutation(21))
    surrogate = fit(data, preset=preset)
    usual = surrogate.predict(data).u
    at = {"time": data.time[::-2], "x": data.x}
    xr.testing.assert_allclose(surrogate.predict(data, at).u, usual[:, ::-2], atol=1e-5)
    assert surrogate.predict(data, {"x": near}).u[0, 0].isnull().values.tolist() == [False, True]


def test_coordinates_that_share_a_dimension_are_a_list_of_points(surrogate):
    wells = {"well": ["north", "south", "east"]}
    t, x = xr.DataArray(TIMES, wells), xr.DataArray([0.2, 0.9, 0.5], wells)
    found = surrogate.predict(waves(), at={"time": t, "x": x}).u
    assert found.dims == ("run", "well")
    assert found.well.values.tolist() == wells["well"]
    assert_close(found, waves(times=t, x=x).u)
    series = surrogate.predict(waves(), at={"x": x}).u
    assert_close(series, waves(x=x).u)


def test_a_list_of_cells_is_read_by_its_coordinates():
    def on_mesh(points):
        x, y = (xr.DataArray(own, dims="cell") for own in points)
        return waves(times=y, x=x).assign_coords(x=x, y=y, volume=x * 0 + 1.5 + y**2)

    rng = np.random.default_rng(0)
    surrogate, new = fit(on_mesh(rng.uniform(0, 1, (2, 400)))), rng.uniform(0.1, 0.9, (2, 30))
    found = surrogate.predict(waves(), at={"x": new[0], "y": new[1]}).u
    assert_close(found, on_mesh(new).u)
    np.testing.assert_array_equal(found.y, new[1])
    with pytest.raises(partwise.PartwiseError, match="Give x, y together"):
        surrogate.predict(waves(), at={"x": new[0]})


def test_each_selection_of_time_has_its_own_range():
    outputs = {"u": {"select": {"time": ":6"}}, "late": {"from": "u", "select": {"time": "6:"}}}
    surrogate = partwise.fit(waves(), ["a", "b"], outputs, **QUICK)
    found = surrogate.predict(waves(), at={"time": [0.2], "time_late": [0.7, 0.9]})
    assert_close(found.u, waves(times=np.array([0.2])).u)
    assert_close(found.late, waves(times=np.array([0.7, 0.9])).u)


def test_spans_of_time_and_a_time_that_is_not_a_dimension():
    days = np.arange(13) * np.timedelta64(1, "D").astype("m8[ns]")
    data = waves().drop_vars("time").rename(time="step").assign_coords(time=("step", days))
    found = fit(data, time_dim="step").predict(data, {"time": days[[4]] + np.timedelta64(12, "h")})
    assert_close(found.u, waves(times=np.array([4.5 / 12])).u)
    assert found.time.values == np.timedelta64(108, "h")


def test_labels_and_volumes_are_not_places():
    data = waves().assign_coords(x=np.arange(21) * 5 % 21, volume=("x", np.sin(np.arange(21))))
    surrogate = fit(data)
    assert_close(surrogate.predict(data).u, data.u)
    with pytest.raises(partwise.PartwiseError, match="values of x are labels"):
        surrogate.predict(data, {"x": [3]})


def test_the_command_takes_lists_ranges_dates_and_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    days = np.datetime64("2030-01-01", "ns") + np.arange(13) * np.timedelta64(10, "D")
    surrogate = fit(data := waves().assign_coords(time=days))
    surrogate.save("surrogate")
    data[["a", "b"]].to_netcdf("new.nc")
    wanted = np.array(["2030-01-16", "2030-03-02T12"], "M8[ns]")
    expected = surrogate.predict(data, {"time": wanted, "x": np.linspace(0, 1, 5)})
    np.testing.assert_array_equal(expected.time, wanted)
    exact = waves(times=np.array([15, 60.5]) / 120, x=expected.x.values)
    assert_close(expected.u, exact.u)
    expected[["time", "x"]].to_netcdf("grid.nc")
    long = ["time=15,60.5", "x=0,0.25,0.5,0.75,1." + "0" * 300]
    for words in (["time=2030-01-16, 2030-03-02 12:00:00", "x=0:1:5"], ["grid.nc"], long):
        options = [f"--at={word}" for word in words]
        assert main(["predict", "surrogate", "new.nc", "--output", "out.nc", *options]) == 0
        xr.testing.assert_allclose(xr.load_dataset("out.nc"), expected)


@pytest.mark.parametrize(
    ("at", "message"),
    [
        ({"tim": [0.5]}, "Did you mean time"),
        ({"time": [0.5, 2]}, "time is 2, and u was trained from 0 to 1"),
        ({"time": [np.nan]}, "time is nan"),
        ({"x": ["left"]}, "x cannot be read as a list of numbers"),
        ({"time": np.timedelta64(1, "D")}, "time cannot be read"),
        ([0.5], "must map names to values"),
        ({"x": []}, "x cannot be read"),
        ({"x": xr.DataArray([0.5], dims="time")}, "another dimension"),
    ],
)
def test_places_that_make_no_sense_are_refused(surrogate, at, message):
    with pytest.raises(partwise.PartwiseError, match=message):
        surrogate.predict(waves(), at)


def test_modes_predict_only_at_their_own_times():
    with pytest.raises(partwise.PartwiseError, match="kind: deeponet"):
        partwise.fit(waves(), ["a", "b"], "u", training=LINEAR).predict(waves(), {"time": [0.123]})
