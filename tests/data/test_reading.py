"""One ensemble in the many forms of netCDF, and the ways in which files go wrong."""

from pathlib import Path

import ensembles
import netCDF4
import numpy as np
import pytest
import xarray as xr
from ensembles import LINEAR, ensemble

import partwise
from partwise import PartwiseError
from partwise.data.arrays import MappedArray
from partwise.data.tiles import everything, tiles


@pytest.fixture
def data():
    data = ensemble(runs=12, dtype="f4")
    data["u"][:, :, 0, :2] = np.nan
    return data


def indexed(files="a.nc", **changes):
    raw = {
        "files": files,
        "sample_dim": "run",
        "time_dim": "time",
        "inputs": ["k", "rate"],
        "outputs": ["u"],
    }
    return ensembles.indexed(**raw | changes)


def encoded(**encoding):
    return lambda data: data.to_netcdf("a.nc", encoding={"u": encoding})


def per_run(data, **options):
    for run in data.run.values:
        Path(f"my rüns/{run}").mkdir(parents=True)
        one = data.sel(run=run, drop=True)
        (one.transpose("x", ...) if run == 103 else one).to_netcdf(
            f"my rüns/{run}/{run}.nc", **options
        )
    return "my rüns/{sample}/{sample}.nc"


def in_batches(data):
    for start in (0, 2, 10):
        data.isel(run=slice(start, {0: 2, 2: 10, 10: 12}[start])).to_netcdf(f"part[{start}].nc")
    return "part[*].nc"


def by_netcdf4(data, **options):
    with netCDF4.Dataset("a.nc", "w") as file:
        for dim, size in data.sizes.items():
            file.createDimension(dim, size)
        for name, variable in data.variables.items():
            kind = variable.dtype.newbyteorder(">") if options else variable.dtype
            file.createVariable(name, kind, variable.dims, **options)[:] = np.ma.masked_invalid(
                variable.values
            )


FORMS = {
    "contiguous": encoded(),
    "another axis order": lambda data: data.transpose("time", "y", "run", "x").to_netcdf("a.nc"),
    "a fill value": encoded(_FillValue=-99.0),
    "a missing value": encoded(_FillValue=None, missing_value=-99.0),
    "netCDF's default fill value": by_netcdf4,
    "big-endian": lambda data: by_netcdf4(data, endian="big"),
    "packed": encoded(dtype="i4", scale_factor=1e-6, add_offset=1.0, _FillValue=-(2**31) + 1),
    "compressed by run": encoded(zlib=True, chunksizes=(1, 5, 6, 7)),
    "compressed across runs": encoded(zlib=True, chunksizes=(5, 2, 4, 3)),
    "netCDF-3": lambda data: data.to_netcdf("a.nc", format="NETCDF3_64BIT"),
    "one file for each run": per_run,
    "one file for each run, time unlimited": lambda data: per_run(data, unlimited_dims=["time"]),
    "several runs in each file": in_batches,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_values(any_size, data, form):
    data["k"].attrs.clear()
    files = FORMS[form](data) or "a.nc"
    index = indexed(
        files,
        outputs={"u": {"select": {"x": "1::2"}, "minus": "k"}} if form == "contiguous" else ["u"],
    )
    expected = (data.u - data.k)[..., 1::2] if form == "contiguous" else data.u
    field, runs = index.ensemble.outputs["u"], np.array([0, 1, 2, 4, 7, 8, 11, 3, 9])
    assert index.ensemble.labels == tuple(map(str, range(100, 112)))
    windows = tiles(everything(field.grid.shape), 10)
    for steps in (range(1, 5), range(4, -1, -1), range(0, 5, 3)):
        seen = []
        for step, read in field.steps(runs, steps):
            seen.append(step)
            values = np.hstack([read(window) for window in windows])
            np.testing.assert_allclose(
                values, expected.values[runs, step].reshape(9, -1), atol=2e-6
            )
        assert seen == list(steps)


def test_plain_variables_are_read_without_the_netcdf_library(data):
    data.to_netcdf("a.nc")
    assert isinstance(indexed().ensemble.outputs["u"].pieces[0].values, MappedArray)


def test_a_lazy_data_set_fits_as_a_loaded_one(any_size, data):
    data.to_netcdf("a.nc")
    expected = partwise.fit(data, "k", "u", test=2, training=LINEAR).metrics["u"]
    for chunks in (None, {"run": 5, "time": 3}):
        with xr.open_dataset("a.nc", chunks=chunks) as lazy:
            assert partwise.fit(lazy, "k", "u", test=2, training=LINEAR).metrics[
                "u"
            ] == pytest.approx(expected, rel=1e-4)


def test_labels_are_coordinates_else_names_else_positions(data):
    for run in (2, 10, 33, 7):
        data.isel(run=0, drop=True).assign(rate=run).to_netcdf(f"run {run}.nc")
    index = indexed("run {sample}.nc", sample_dim=None, test=[2])
    assert index.ensemble.labels == ("2", "7", "10", "33")
    assert index.groups[""].test.tolist() == [0]
    assert indexed("run *.nc", sample_dim=None, exclude=[1], test=0).ensemble.labels == (
        "0",
        "2",
        "3",
    )
    data.assign_coords(run=np.arange(12.0)).to_netcdf("a.nc")
    assert indexed(test=[2]).groups[""].test.tolist() == [2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"files": "b.nc"}, "b.nc: no such file"),
        ({"inputs": ["K"]}, r"a.nc has no variable K.\nDid you mean k\?"),
        ({"sample_dim": "runs"}, r"k has no dimension that counts runs, only \(run, y, x\)"),
        ({"time_dim": "tine"}, r"no output has the time_dim tine.\nDid you mean time\?"),
        ({"group_by": "k"}, "group_by needs one value for each run"),
        ({"group_by": "rate"}, "training runs with different labels, and a model needs 3"),
        ({"test": [5]}, "test names 5, which no run is labelled"),
        ({"exclude": [5]}, "exclude names 5, which no run is labelled"),
        ({"test": 11}, "has 1 training runs"),
        ({"outputs": {"u": {"select": {"time": 9}}}}, "cannot select 9 along time"),
        ({"outputs": {"v": {"from": "k", "minus": "u"}}}, "u cannot be subtracted from k"),
        ({"outputs": {"v": {"from": "u", "minus": "k"}}}, "their units differ"),
    ],
)
def test_a_description_that_does_not_fit_the_file_is_refused(data, changes, message):
    data.to_netcdf("a.nc")
    with pytest.raises(PartwiseError, match=message):
        indexed(**changes)


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_64BIT"])
def test_a_file_that_was_cut_short_is_refused(data, format):
    data.to_netcdf("a.nc", format=format)
    Path("a.nc").write_bytes(Path("a.nc").read_bytes()[:-3000])
    with pytest.raises(PartwiseError, match=r"a.nc (is cut short|cannot be read)"):
        indexed()


def test_all_runs_with_other_steps_are_named_and_can_be_excluded(data):
    files = per_run(data)
    data.isel(run=0, time=slice(3), drop=True).to_netcdf("my rüns/100/100.nc")
    data.isel(run=5, drop=True).assign_coords(time=np.arange(5.0)).to_netcdf("my rüns/105/105.nc")
    with pytest.raises(
        PartwiseError,
        match=r"100.nc: u is cut short or has other report times: 3 steps, not the 5.*\n"
        r".*105.nc: u has other values or units of time.*\n.*exclude: \[100, 105\]",
    ):
        indexed(files)
    assert len(indexed(files, exclude=[100, 105]).ensemble.labels) == 10


def test_a_forgotten_sample_dim_is_not_taken_for_space(data):
    for part in range(4):
        data.isel(run=slice(part, None, 4)).drop_vars("run").to_netcdf(f"{part}.nc")
    with pytest.raises(PartwiseError, match="Set sample_dim: run"):
        indexed("*.nc", sample_dim=None)


def test_a_header_that_claims_a_huge_array_is_refused():
    with netCDF4.Dataset("a.nc", "w") as file:
        for dim, size in {"run": 5, "time": 2, "x": 2**40}.items():
            file.createDimension(dim, size)
        for name, dims in {"k": ("run",), "rate": ("run",), "u": ("run", "time", "x")}.items():
            file.createVariable(name, "f4", dims, zlib=True)
    with pytest.raises(PartwiseError, match="its header claims"):
        indexed()
