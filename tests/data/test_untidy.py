"""Ensembles as simulations leave them: with failed runs, other times, marks and copies."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from ensembles import LINEAR, QUICK_DEEPONET, ensemble, indexed, values_of

import partwise
from partwise import PartwiseError

KEYS = {
    "files": "my rüns/run-{sample}/out.nc",
    "time_dim": "time",
    "inputs": ["k", "rate"],
    "outputs": ["u"],
}


@pytest.fixture
def data():
    return ensemble(runs=14, shape=(8, 9), level=200, dtype="f4")


def write(data):
    for run in data.run.values:
        Path(path(run)).parent.mkdir(parents=True, exist_ok=True)
        data.sel(run=run, drop=True).to_netcdf(path(run))


def path(run):
    return KEYS["files"].format(sample=run)


def test_all_failed_runs_are_named_together_and_can_be_excluded(data):
    data["u"][3] = 0
    data["u"][4, 3:] = 0
    data["u"][5, 2, 1, 1] = data["k"][6, 0, 0] = np.nan
    data["k"][7] = 0
    write(data)
    Path(path(100)).unlink()
    Path(path(101)).write_bytes(Path(path(101)).read_bytes()[:900])
    data.isel(run=2, time=slice(3), drop=True).to_netcdf(path(102))
    data.isel(run=8, drop=True).drop_vars("u").to_netcdf(path(108))
    data.isel(run=9, drop=True).assign(u=lambda own: own.u.assign_attrs(units="psi")).to_netcdf(
        path(109)
    )
    Path("my rüns/run-notes").mkdir()
    with pytest.raises(PartwiseError) as error:
        indexed(**KEYS)
    *lines, remedy = str(error.value).splitlines()
    causes = {
        100: "is missing",
        101: "cannot be read as netCDF",
        102: "u is cut short",
        103: "u is 0 everywhere in sample 103.",
        104: "u is 0 everywhere in sample 104 after its first 3 steps",
        105: "u is NaN or missing in 1 active cell-step",
        106: "k is NaN or missing in 1 active cell",
        107: "k is 0 everywhere",
        108: "has no variable u",
        109: "u is in psi, not the bar",
    }
    assert len(lines) == len(causes)
    for line, (run, cause) in zip(sorted(lines), causes.items(), strict=True):
        assert line.startswith(path(run))
        assert cause in line
    assert remedy.endswith(f"exclude: {list(causes)}.")
    assert indexed(**KEYS, exclude=list(causes)).ensemble.labels == ("110", "111", "112", "113")


@pytest.mark.parametrize("model", [{"training": LINEAR}, QUICK_DEEPONET])
@pytest.mark.parametrize("minus", [None, "start"])
def test_a_run_of_zeros_stops_the_first_pass(any_size, data, model, minus):
    data["start"] = data.u[:, 0].drop_vars("time").copy()
    data["u"][3] = 0
    with pytest.raises(
        PartwiseError, match=r"(?s)u is 0 everywhere in run 103.*outputs.u.zero_runs"
    ):
        partwise.fit(data, "k", {"u": {"minus": minus}}, **model)


def test_zeros_that_are_right_pass(data):
    data["shut"] = data.u[:, :, 0, 0].where((data.time < 60) | (data.run > 102), 0)
    data["late"] = data.u.where(data.time < 90, 0)
    data["u"][3] = data["rate"][5] = 0
    outputs = {"u": {"zero_runs": True}, "shut": {}, "late": {}}
    assert partwise.fit(data, ["k", "rate"], outputs, training=LINEAR).grids.keys() >= {*outputs}


@pytest.mark.parametrize("mark", [-99, -999.25, 1e30])
@pytest.mark.parametrize("name", ["k", "u"])
def test_a_mark_for_no_value_is_refused_until_it_is_named(any_size, data, name, mark):
    clean = data.assign({name: data[name].where(data.x > 0)})
    marked = clean.fillna(mark)
    keys = {"k": {"transform": "log", "floor": 1e-6}, "u": {}}

    def fit(data):
        return partwise.fit(data, {"k": keys["k"]}, {"u": keys["u"]}, test=3, training=LINEAR)

    with pytest.raises(
        PartwiseError, match=f"{name} holds .*mark for no value.\nSet .*{name}.missing"
    ):
        fit(marked)
    expected = fit(clean).metrics
    keys[name]["missing"] = mark
    assert fit(marked).metrics == expected


def test_values_that_only_pass_through_a_mark_are_data(data):
    data["u"] = (data.u - 299).clip(-99)
    data["u"][0, 0, 0, :2] = [-99, -98.5]
    assert partwise.fit(data, "k", "u", training=LINEAR).predict(data).u.notnull().all()


def test_a_mark_in_a_new_run_is_no_value(data):
    data["k"] = data.k.where(data.x > 0)
    surrogate = partwise.fit(data, "k", "u", training=LINEAR)
    xr.testing.assert_identical(surrogate.predict(data.fillna(-99)), surrogate.predict(data))
    data["k"][2, 3, 3] = -99
    with pytest.raises(PartwiseError, match="k is NaN or missing in 1 active cell of run 102"):
        surrogate.predict(data)


def test_runs_with_their_own_report_times_are_interpolated(any_size, data):
    rng, start = np.random.default_rng(0), data.u.isel(time=0, drop=True).where(data.x > 0)
    for run in data.run.values:
        times = np.sort([0, *rng.uniform(0, 100, run % 5 + 1), 100])
        u = start.sel(run=run) + data.rate.sel(run=run) * xr.DataArray(times, {"time": times})
        own = data[["k", "rate"]].sel(run=run).assign(u=u).drop_vars("run")
        Path(path(run)).parent.mkdir(parents=True)
        own.to_netcdf(path(run), encoding={"u": {"_FillValue": -1.0, "zlib": bool(run % 2)}})
    with pytest.raises(PartwiseError, match="Set times to those that all runs reach"):
        indexed(**KEYS)
    field = indexed(**KEYS, times="0:100:5").ensemble.outputs["u"]
    times = xr.DataArray([0, 25, 50, 75, 100], dims="time")
    expected = (start + data.rate * times).transpose("run", "time", ...)
    np.testing.assert_allclose(values_of(field), expected, rtol=1e-6)
    np.testing.assert_array_equal(field.grid.coords["time"].values, times)
    with pytest.raises(PartwiseError, match="has the times 0 to 100, and times asks for 50 to 101"):
        indexed(**KEYS, times=[50, 101])


def test_copies_of_a_run_never_lie_across_the_split(data):
    twice = xr.concat([data, data.assign_coords(run=data.run + 100)], "run")
    twice.to_netcdf("a.nc")
    keys = KEYS | {"files": "a.nc", "sample_dim": "run"}
    with pytest.raises(PartwiseError, match="are the same run") as error:
        indexed(**keys, test=0.3)
    copies = list(range(200, 214))
    assert str(error.value).endswith(f"exclude: {copies}.")
    assert len(indexed(**keys, test=0.3, exclude=copies).groups[""].test) == 4
    folds = indexed(**keys, test=0).groups[""].folds.tolist()
    assert folds[:14] == folds[14:]
    with pytest.raises(PartwiseError, match=r"(?s)run 103, 203 are the same run.*exclude: \[203\]"):
        indexed(**keys, test=[104, 203, 204])
    assert indexed(**keys, test=[104, 203, 204], exclude=[203]).groups[""].test.tolist() == [4, 17]
    twice["u"][17] += 1  # the same inputs, but another run
    twice.to_netcdf("b.nc")
    assert indexed(**keys | {"files": "b.nc"}, test=[203]).groups[""].test.tolist() == [17]


def test_what_differs_and_is_no_input_is_named(data, caplog):
    write(data.assign(poro=data.k / 10, depth=2000.0, ntg=xr.ones_like(data.k)))
    indexed(**KEYS | {"inputs": ["k"]})
    assert [text.partition(" differ")[0] for text in caplog.messages] == ["rate, poro"]
    caplog.clear()
    indexed(**KEYS | {"inputs": ["k", "rate", "poro"]})
    assert not caplog.messages


def test_an_input_that_never_varies_is_left_out_with_a_notice(data, caplog):
    data["depth"] = xr.ones_like(data.rate)
    both, one = (
        partwise.fit(data, own, "u", training=LINEAR, test=3) for own in (["k", "depth"], "k")
    )
    assert both.metrics == one.metrics
    assert "depth is the same in all training runs" in caplog.text
