"""Files that lie side by side never give one run the values of another."""

import glob
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from eclipse_cases import write_case
from ensembles import LINEAR, ensemble, indexed, values_of

import partwise
from partwise import PartwiseError


def write(labels, folder="runs/run{}", lacking=()):
    for number, label in enumerate(labels):
        Path(folder.format(label)).mkdir(parents=True)
        for name in ("k", "u"):
            if (label, name) not in lacking:
                values = xr.Dataset({name: ("x", [number + 1.0, 1])})
                values.to_netcdf(f"{folder.format(label)}/{name}.nc")
    rows = [f"{label},{number + 1}" for number, label in enumerate(labels)]
    Path("t.csv").write_text("\n".join(["Scenario,q", *rows[::-1]]))


def firsts(index):
    fields = index.ensemble.inputs | index.ensemble.outputs
    return [values_of(own).reshape(len(own.places), -1)[:, 0].tolist() for own in fields.values()]


@pytest.mark.parametrize("labels", [range(12), ["low", "mid", "high", "base"]])
@pytest.mark.parametrize("expand", [list, lambda own: sorted(p for g in own for p in glob.glob(g))])  # noqa: PTH207
def test_stars_and_a_shells_lists_pair_by_their_paths(labels, expand):
    write(labels, "runs/{}")
    files = [*expand(["runs/*/k.nc", "runs/*/u.nc"]), "t.csv"]
    k, q, u = firsts(indexed(files=files, inputs=["k", "q"], outputs=["u"], test=0))
    assert k == q == u
    assert len(u) == len(labels)


@pytest.mark.parametrize("wild", ["*", "{sample}"])
@pytest.mark.parametrize("labels", [[*"123456"], ["low", "mid", "high", "base", "wet", "dry"]])
def test_a_run_that_lacks_a_file_is_named(wild, labels):
    write(labels, "runs/{}", [(labels[1], "k"), (labels[4], "u")])
    with pytest.raises(PartwiseError) as error:
        indexed(files=[f"runs/{wild}/k.nc", f"runs/{wild}/u.nc"], inputs=["k"], outputs=["u"])
    assert f"runs/{labels[1]}/k.nc is missing" in str(error.value)
    assert f"runs/{labels[4]}/u.nc is missing" in str(error.value)


def test_named_runs_are_never_paired_by_order():
    write(["low", "mid", "high", "base"], "runs/{}")
    np.save("q.npy", np.arange(4.0))
    with pytest.raises(PartwiseError, match="their order is in doubt"):
        indexed(files=["runs/{sample}/u.nc", "q.npy"], inputs=["q"], outputs=["u"])


def test_cases_are_labelled_by_their_paths_and_one_geology_serves_many_rates():
    for run in range(12):
        poro, rate = np.full((1, 2, 2), 0.1 + run / 100), run % 5 + 1
        write_case(f"e/real-{run}/CASE", {"PORO": poro}, {"PRESSURE": [poro, 100 * poro + rate]})
        Path(f"e/real-{run}/parameters.txt").write_text(f"RATE {rate}")
    surrogate = partwise.fit("e/real-*/CASE", ["PORO", "RATE"], "PRESSURE", training=LINEAR)
    found = surrogate.predict(sorted(Path("e").glob("*/CASE.EGRID"))).PRESSURE
    np.testing.assert_allclose(found.sel(sample=10), 21, atol=1e-3)
    Path("rates.csv").write_text("RATE\n1\n2\n4\n")
    found = surrogate.predict(["e/real-3/CASE", "rates.csv"]).PRESSURE
    np.testing.assert_allclose(found[:, 0, 0, 0, 0], [14, 15, 17], atol=1e-3)


def test_a_variable_in_two_files_comes_from_the_fuller(caplog):
    data = ensemble(runs=6)
    data.to_netcdf("a.nc")
    (data.rate + 1).to_dataframe().to_csv("t.csv")
    index = indexed(files=["t.csv", "a.nc"], sample_dim="run", inputs=["rate"], outputs=["u"])
    assert firsts(index)[0] == data.rate.values.tolist()
    assert "t.csv is not used" in caplog.text


def test_several_bare_files_must_say_what_they_hold():
    for number, name in enumerate("abcd"):
        np.savez(name, k=np.full((3, 3), number + 1), u=np.eye(3) + number)
    keys = {"files": "*.npz", "inputs": ["k"], "outputs": ["u"]}
    with pytest.raises(PartwiseError, match="one run or several"):
        indexed(**keys)
    assert len(indexed(**keys, sample_dim="sample").ensemble.labels) == 12
    assert len(indexed(**keys | {"files": "{sample}.npz"}).ensemble.labels) == 4


def timed(reported, **keys):
    for run, own in enumerate(reported):
        np.savez(f"r{run}", k=run, t=own, u=np.outer(own, [1, run + 1]) + 1)
    outputs = {"u": {"dims": ["time", "x"], **keys.pop("u", {})}}
    index = indexed(
        files="r{sample}.npz", time_dim="time", inputs=["k"], outputs=outputs, test=0, **keys
    )
    return values_of(index.ensemble.outputs["u"]), index.ensemble.outputs["u"].grid.coords


def test_report_times_from_coords_are_compared_and_interpolated_in():
    even, other = np.linspace(0, 1, 11), np.linspace(0, 1, 11) ** 2
    for times, coords in (([even] * 3, [0, 1]), ([even, other, even], "t")):
        values, found = timed(times, coords={"time": coords}, times=[0.55, 1])
        np.testing.assert_allclose(values[:, :, 0], [[1.55, 2]] * 3)
        assert found["time"].values.tolist() == [0.55, 1]
    with pytest.raises(PartwiseError, match=r"r1.npz: u has other values or units of time"):
        timed([even, other, even, even], coords={"time": "t"})
    with pytest.raises(PartwiseError, match="no coordinate along time"):
        timed([even] * 3, times=[1, 2])
    with pytest.raises(PartwiseError, match=r"r1.npz: u has other values or units of time"):
        timed([even, even[:3], even, even], u={"select": {"time": -1}})


def test_runs_of_one_file_with_their_own_times_are_refused():
    data = ensemble(runs=6).rename(time="step").drop_vars("step")
    data.assign(time=data.rate * xr.DataArray(np.arange(5), dims="step")).to_netcdf("a.nc")
    keys = {
        "files": "a.nc",
        "sample_dim": "run",
        "time_dim": "step",
        "inputs": ["k"],
        "outputs": ["u"],
    }
    with pytest.raises(PartwiseError, match="the runs of u differ in time"):
        indexed(**keys)
    assert indexed(**keys, coords={"step": [1, 5]}).ensemble.outputs["u"].grid.steps == 5


def test_a_mark_is_not_blended_in_time():
    data = ensemble(runs=6)
    data["u"][2, 1, 0, 0] = -9999
    with pytest.raises(PartwiseError, match="holds -9999"):
        partwise.fit(data, "k", "u", times=[15, 45])
    with pytest.raises(PartwiseError, match="NaN or missing in 2 active cell-steps of run 102"):
        partwise.fit(data, "k", {"u": {"missing": -9999}}, times=[15, 45])


@pytest.mark.parametrize(
    "odd",
    [
        lambda own: own.isel(y=slice(None, None, -1)),
        lambda own: own.assign(u=own.u.assign_attrs(units="psi")),
    ],
)
def test_an_odd_run_is_found_whatever_the_first_file_or_coords_say(odd):
    data = ensemble(runs=6)
    runs = [data.isel(run=run, drop=True) for run in range(6)]
    runs[0], runs[5] = runs[0].drop_vars("y").drop_attrs(), odd(runs[5])
    for run, own in enumerate(runs):
        own.to_netcdf(f"{run}.nc")
    with pytest.raises(PartwiseError, match=r"exclude: \[5\]"):
        indexed(files="{sample}.nc", inputs=["k"], outputs=["u"], coords={"y": [0, 1]})


def test_what_was_never_written_is_no_value():
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createDimension("run", 5)
        file.createDimension("x", 3)
        file.createVariable("k", "f4", "run")[:] = np.arange(5)
        u = file.createVariable("u", "i2", ("run", "x"))
        u.scale_factor, u.add_offset = 0.01, 100.0
        u[:4] = 100 + np.arange(12).reshape(4, 3)
    with pytest.raises(PartwiseError, match="u is NaN or missing in 3 active cells of run 4"):
        partwise.fit("a.nc", "k", "u")
    ensemble().to_netcdf("b.nc", format="NETCDF3_64BIT")
    Path("b.nc").write_bytes(Path("b.nc").read_bytes()[:-16])
    with pytest.raises(PartwiseError, match=r"b.nc cannot be read"):
        partwise.fit("b.nc", "k", "u")


def test_hdf5_with_dimension_scales_keeps_its_names():
    with h5py.File("a.h5", "w") as file:
        file["run"], file["k"], file["u"] = 10 * np.arange(5), np.arange(5.0), np.arange(5.0) ** 2
        file["run"].make_scale("run")
        for name in "ku":
            file[name].dims[0].attach_scale(file["run"])
    index = indexed(files="a.h5", sample_dim="run", inputs=["k"], outputs=["u"])
    assert index.ensemble.labels == ("0", "10", "20", "30", "40")


def test_a_file_can_be_written_again_after_fitting_and_predicting():
    data = ensemble()
    data.to_netcdf("a.data", engine="netcdf4", encoding={name: {"zlib": True} for name in "ku"})
    surrogate = partwise.fit("a.data", "k", "u", training=LINEAR)
    assert surrogate.grids["u"].time_dim == "time"
    surrogate.predict("a.data")
    data.to_netcdf("a.data", engine="netcdf4")


def test_open_runs_keeps_selections_apart_and_its_files_after_a_change_of_folder(monkeypatch):
    data = ensemble()
    data.to_netcdf("a.nc")
    runs = partwise.open_runs(
        "a.nc", {"u": {}, "late": {"from": "u", "select": {"time": "3:"}}}, sample_dim="run"
    )
    monkeypatch.chdir("..")
    np.testing.assert_array_equal(runs.late.sel(time_late=90), data.u.sel(time=90))


def test_further_runs_that_lack_a_variable_are_not_dropped():
    data = ensemble(runs=12)
    data.isel(run=slice(5)).to_netcdf("a.nc")
    data.isel(run=slice(5, None)).drop_vars("u").to_netcdf("b.nc")
    with pytest.raises(PartwiseError, match=r"(?s)b\.nc.*exclude"):
        indexed(files=["a.nc", "b.nc"], sample_dim="run", inputs=["rate"], outputs=["u"])


def test_positions_are_not_taken_for_labels_in_another_order():
    data = ensemble(runs=5).assign_coords(run=[3, 0, 4, 1, 2])
    data[["u"]].to_netcdf("u.nc")
    data[["rate"]].drop_vars("run").to_netcdf("rate.nc")
    with pytest.raises(PartwiseError, match="their order is in doubt"):
        indexed(files=["u.nc", "rate.nc"], sample_dim="run", inputs=["rate"], outputs=["u"])
