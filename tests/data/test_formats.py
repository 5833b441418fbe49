"""One ensemble in every format, and files that lie side by side."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import xarray as xr
import zarr
from ensembles import LINEAR, ensemble, indexed, values_of

import partwise
from partwise import PartwiseError
from partwise.cli import main
from partwise.data.arrays import MappedArray

DATA = ensemble(runs=12, dtype="f4").assign_coords(run=np.arange(12))
DATA["u"][:, :, 0, :2] = np.nan
ARRAYS = {name: DATA[name].values for name in ("k", "rate", "u")}
DIMS = {"k": ["sample", "y", "x"], "rate": ["sample"], "u": ["sample", "time", "y", "x"]}


def described(files, dims=DIMS, **keys):
    own = {name: {"dims": dims[name]} if dims else {} for name in DIMS}
    inputs = {"k": own["k"] | {"transform": "log"}, "rate": own["rate"]}
    return {"files": files, "time_dim": "time", "inputs": inputs, "outputs": {"u": own["u"]}} | keys


def npy(order="C"):
    for name, values in ARRAYS.items():
        np.save(f"{name}.npy", np.asarray(values, order=order))
    return described(["k.npy", "rate.npy", "u.npy"])


def npy_by_run():
    for run in range(12):
        Path(f"my rüns/{run}").mkdir(parents=True)
        np.save(f"my rüns/k_{run}.npy", ARRAYS["k"][run])
        np.save(f"my rüns/{run}/u.npy", ARRAYS["u"][run])
    np.save("rate.npy", ARRAYS["rate"])
    return described(["my rüns/k_{sample}.npy", "my rüns/{sample}/*.npy", "rate.npy"])


def npz(save, order="C"):
    save("a.npz", **{name: np.asarray(own, order=order) for name, own in ARRAYS.items()})
    return described("a.npz")


def npz_by_run():
    for run in range(12):
        np.savez_compressed(f"run {run}.npz", **{name: own[run] for name, own in ARRAYS.items()})
    return described("run {sample}.npz")


def mat(**options):
    scipy.io.savemat("a.mat", ARRAYS, **options)
    return described("a.mat")


def mat_7_3():
    with h5py.File("a.mat", "w", userblock_size=512) as file:
        for name, values in ARRAYS.items():
            own = file.create_dataset(
                name, data=np.atleast_2d(values.T), chunks=name == "u" or None
            )
            own.attrs["MATLAB_class"] = np.bytes_("single")
    return described("a.mat")


def hdf5(**options):
    with h5py.File("a.h5", "w") as file:
        for name, values in ARRAYS.items():
            file.create_dataset(name, data=values, **options)
    return described("a.h5")


def hdf5_groups():
    with h5py.File("a.h5", "w") as file:
        for run in range(12):
            for name, values in ARRAYS.items():
                file[f"{run}/{name}"] = values[run]
    return described("a.h5")


def time_last():
    np.savez("a.npz", **ARRAYS | {"u": np.moveaxis(ARRAYS["u"], 1, -1)[..., None].copy()})
    return described("a.npz", DIMS | {"u": ["y", "x", "time"]})


def bare_zarr():
    group = zarr.open_group("a.zarr", mode="w")
    for name, values in ARRAYS.items():
        group.create_array(name, data=values, chunks=(5, *values.shape[1:]))
    return described("a.zarr")


def labelled_zarr(version):
    DATA.to_zarr("store", zarr_format=version, consolidated=False)
    return described("store", None, sample_dim="run")


def netcdf(name="a.nc", data=DATA):
    data.to_netcdf(name, engine="netcdf4")
    return described(name, None, sample_dim="run")


def side_by_side():
    DATA[["k"]].isel(run=np.roll(np.arange(12), 5)).to_netcdf(
        "in.nc", encoding={"k": {"zlib": True}}
    )
    DATA[["u"]].to_netcdf("out.nc")
    DATA.rate[::-1].to_dataframe().to_csv("rates.csv")
    return described(["in.nc", "rates.csv", "out.nc"], None, sample_dim="run")


FORMS = {
    ".npy": npy,
    ".npy in Fortran's order": lambda: npy("F"),
    ".npy for each run": npy_by_run,
    ".npz": lambda: npz(np.savez),
    ".npz, compressed": lambda: npz(np.savez_compressed),
    ".npz, compressed, in Fortran's order": lambda: npz(np.savez_compressed, "F"),
    ".npz for each run": npz_by_run,
    ".npz with time and a channel last": time_last,
    ".mat": mat,
    ".mat, compressed": lambda: mat(do_compression=True, oned_as="column"),
    ".mat 7.3": mat_7_3,
    "HDF5": hdf5,
    "HDF5, compressed": lambda: hdf5(compression="gzip"),
    "HDF5 with a group for each run": hdf5_groups,
    "Zarr without names": bare_zarr,
    "Zarr 2": lambda: labelled_zarr(2),
    "Zarr 3": lambda: labelled_zarr(3),
    "netCDF named .h5": lambda: netcdf("a.h5"),
    "netCDF with runs last": lambda: netcdf(data=DATA.transpose("time", "y", "x", "run")),
    "netCDF without coordinates": lambda: netcdf(data=DATA.drop_vars(DATA.coords)),
    "inputs, a table and outputs, each in its own order": side_by_side,
}


def fitted(keys):
    keys = dict(keys)
    return partwise.fit(keys.pop("files"), **keys, test=[1, 4, 5], training=LINEAR)


@pytest.fixture(scope="module")
def expected():
    keys = described(DATA, None)
    return fitted(keys).metrics["u"]


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_errors_and_predicts_from_its_files(any_size, expected, form):
    keys = FORMS[form]()
    surrogate = fitted(keys)
    assert surrogate.metrics["u"] == pytest.approx(expected, rel=1e-4)
    u = surrogate.predict(keys["files"]).u
    runs = next(dim for dim in u.dims if dim in ("run", "sample"))
    u = u.sortby(u[runs].astype(int)).transpose(runs, "time", "y", "x")
    errors = np.sqrt(np.nanmean((u.values - ARRAYS["u"])[[1, 4, 5]] ** 2, axis=(1, 2, 3)))
    assert errors.mean() == pytest.approx(expected["rmse"], rel=1e-3)


@pytest.mark.parametrize("form", [npy, hdf5, lambda: npz(np.savez)])
def test_plain_arrays_are_read_in_place(form):
    assert isinstance(indexed(**form()).ensemble.outputs["u"].pieces[0].values, MappedArray)


def test_axes_without_names_go_by_their_sizes():
    npy()
    found = indexed(files="*.npy", inputs=["k", "rate"], outputs=["u"]).ensemble
    assert found.outputs["u"].grid.sizes == {"axis5": 5, "axis6": 6, "axis7": 7}
    assert found.inputs["k"].grid.dims == ("axis6", "axis7")


def test_test_runs_may_have_files_or_variables_of_their_own():
    train, test = (
        {name: own[part] for name, own in ARRAYS.items()} for part in (np.s_[:9], np.s_[9:])
    )
    np.savez("train.npz", **train)
    np.savez("test.npz", **test)
    np.savez("both.npz", **train, **{f"{name}2": own for name, own in test.items()})
    one = described("both.npz")
    for name, own in (one["inputs"] | one["outputs"]).items():
        own["test_from"] = f"{name}2"
    for keys in (described("train.npz", test_files="test.npz"), one):
        index = indexed(**keys)
        assert index.groups[""].test.tolist() == [9, 10, 11]
        assert index.ensemble.labels[8:10] == ("8", "test-0")
        np.testing.assert_array_equal(values_of(index.ensemble.outputs["u"]), ARRAYS["u"])
    with pytest.raises(PartwiseError, match="has test, and also test_files"):
        indexed(**described("train.npz", test_files="test.npz", test=2))


def test_coords_give_an_axis_its_range_or_its_array_and_points_theirs():
    points = np.random.default_rng(0).random((2, 42))
    np.savez("a.npz", **ARRAYS, t=[1, 2, 4, 8, 16], flat=ARRAYS["u"].reshape(12, 5, 42))
    np.save("places.npy", points)
    keys = described(["a.npz", "places.npy"], coords={"x": [0, 3], "time": "t", "cell": "places"})
    keys["outputs"]["u"]["select"] = {"time": "1::2"}
    keys["outputs"]["flat"] = {"dims": ["time", "cell"], "units": "m"}
    found = fitted(keys).predict("a.npz")
    np.testing.assert_array_equal(found.x, np.arange(7) / 2)
    np.testing.assert_array_equal(found.time_u, [2, 8])
    np.testing.assert_array_equal([found.cell_x, found.cell_y], points)
    assert found.flat.attrs == {"units": "m"}


def test_several_dimensions_may_count_runs():
    split = DATA.drop_vars("run").coarsen(run=4).construct(run=("start", "member"))
    split.transpose(..., "start", "member").assign_coords(start=[1990, 2000, 2010]).to_netcdf(
        "a.nc"
    )
    keys = described("a.nc", None, sample_dim=["start", "member"])
    found = indexed(**keys).ensemble
    assert found.labels[3:5] == ("1990-3", "2000-0")
    np.testing.assert_array_equal(values_of(found.outputs["u"]), ARRAYS["u"])
    surrogate = partwise.fit(keys.pop("files"), **keys, training=LINEAR)
    assert surrogate.predict("a.nc").u.sizes["member"] == 12


def test_each_output_may_have_its_own_time_axis():
    DATA.assign(well=DATA.u[:, ::2, 3, 3].rename(time="day").drop_vars(["x", "y"])).to_netcdf(
        "a.nc"
    )
    outputs = {"u": {}, "well": {"time_dim": "day"}}
    found = indexed(**described("a.nc", None, sample_dim="run", outputs=outputs)).ensemble.outputs
    assert [(own.grid.time_dim, own.grid.steps) for own in found.values()] == [
        ("time", 5),
        ("day", 3),
    ]


def test_a_part_of_a_variable_can_be_subtracted():
    keys = npy()
    keys["outputs"]["u"] |= {"minus": {"select": {"time": 0}}, "select": {"time": "1:"}}
    found = values_of(indexed(**keys).ensemble.outputs["u"])
    np.testing.assert_array_equal(found, ARRAYS["u"][:, 1:] - ARRAYS["u"][:, :1])


def test_open_runs_gives_a_lazy_labelled_data_set(any_size):
    keys = npz_by_run()
    runs = partwise.open_runs(keys["files"], keys["outputs"], time_dim="time", coords={"x": [0, 6]})
    assert runs.u.dims == ("sample", "time", "y", "x")
    assert runs.u.chunks
    np.testing.assert_array_equal(runs.u.sel(sample=10, x=3), ARRAYS["u"][10, :, :, 3])


def test_a_npy_file_of_any_name_can_stand_for_an_input():
    surrogate = fitted(npy())
    surrogate.save("surrogate")
    np.save("new field.npy", ARRAYS["k"][3])
    np.save("q.npy", ARRAYS["rate"][3])
    assert main(["predict", "surrogate", "k=new field.npy", "rate=q.npy", "-o", "out.nc"]) == 0
    expected = surrogate.predict(["k.npy", "rate.npy"]).u[3]
    np.testing.assert_allclose(xr.load_dataset("out.nc").u, expected, atol=1e-5)
    np.save("new field.npy", ARRAYS["k"][3].T)
    with pytest.raises(PartwiseError, match=r"k has the sizes \(y: 7, x: 6\)"):
        surrogate.predict(["k=new field.npy", "rate=q.npy"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outputs": {"u": {"dims": ["time", "x"]}}}, r"shape \(12, 5, 6, 7\), which the dims"),
        (
            {"outputs": {"u": {"dims": ["time", "x", "y"]}}},
            "u has 6 positions along x, and k has 7",
        ),
        ({"outputs": {"x": {"from": "u"}}}, "x names both a variable and an axis"),
        ({"outputs": ["v"]}, "a.npz has no variable v"),
        ({"coords": {"x": [0, 1, 2]}}, "coords.x has 3 values, and x has 7 positions"),
        ({"coords": {"z": [0, 1]}}, "coords.z is no dimension"),
        ({"coords": {"x": "grid"}}, "has no variable grid"),
        ({"files": "."}, "is a folder"),
    ],
)
def test_a_description_that_does_not_fit_the_arrays_is_refused(change, message):
    with pytest.raises(PartwiseError, match=message):
        indexed(**npz(np.savez) | change)


def test_files_side_by_side_must_hold_the_same_runs():
    keys = npy()
    np.save("rate.npy", ARRAYS["rate"][:11])
    with pytest.raises(PartwiseError, match=r"rate.npy has 11 runs and u.npy has 12"):
        indexed(**keys)


@pytest.mark.parametrize("form", [npy, mat, mat_7_3, hdf5, lambda: npz(np.savez_compressed)])
@pytest.mark.parametrize("kept", [0, 20, 0.6])
def test_a_file_that_was_cut_short_is_named(form, kept):
    keys = form()
    file = Path(keys["files"] if isinstance(keys["files"], str) else keys["files"][-1])
    file.write_bytes(file.read_bytes()[: int(kept if kept >= 1 else kept * file.stat().st_size)])
    with pytest.raises(PartwiseError, match=f"{file} (is cut short|cannot be read)"):
        fitted(keys)


def test_a_header_that_claims_a_huge_array_is_refused():
    keys = npy()
    with Path("u.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (12, 5, 10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(PartwiseError, match=r"u.npy is cut short"):
        indexed(**keys)
    keys = hdf5()
    with h5py.File("a.h5", "a") as file:
        del file["u"]
        file.create_dataset("u", (12, 1000, 10**4, 10**4), "f4", chunks=True)
    with pytest.raises(PartwiseError, match="its header claims"):
        indexed(**keys)


def test_pickled_objects_are_never_loaded():
    np.savez("a.npz", **ARRAYS | {"rate": np.array([Path()] * 12)})
    with pytest.raises(PartwiseError, match="rate holds object, not real numbers"):
        indexed(**described("a.npz"))


@pytest.mark.parametrize("form", ["hdf5", "bare zarr", "zarr 2"])
def test_a_fill_value_marks_inactive_cells_unless_it_is_the_default_zero(form):
    arrays = {"rate": ARRAYS["rate"], "k": ARRAYS["k"], "u": ARRAYS["u"].clip(0)}
    fill, path = (0 if form == "zarr 2" else -1), "a.h5" if form == "hdf5" else "a.zarr"
    root = h5py.File(path, "w") if form == "hdf5" else zarr.open_group(path, zarr_format=2)
    for name, own in arrays.items():
        values = np.nan_to_num(own, nan=fill or np.nan)
        if form == "hdf5":
            root.create_dataset(name, data=values, fillvalue=fill)
        else:
            attrs = {} if fill else {"_ARRAY_DIMENSIONS": DIMS[name]}
            root.create_array(name, data=values, fill_value=fill, attributes=attrs)
    keys = described(path) if fill else described(path, None, sample_dim="sample")
    np.testing.assert_array_equal(values_of(indexed(**keys).ensemble.outputs["u"]), arrays["u"])


def test_packed_values_without_axis_names_are_refused():
    root = zarr.open_group("a.zarr")
    for name, own in ARRAYS.items():
        root.create_array(name, data=own, attributes={"scale_factor": 0.01})
    with pytest.raises(PartwiseError, match="is packed"):
        indexed(**described("a.zarr"))


def test_a_nested_name_is_predicted_as_a_plain_variable():
    with h5py.File("a.h5", "w") as file:
        file["in/rate"], file["out/u"] = ARRAYS["rate"], ARRAYS["u"]
    surrogate = partwise.fit("a.h5", "in/rate", "out/u", training=LINEAR)
    surrogate.save("model")
    assert main(["predict", "model", "a.h5", "--output", "p.nc"]) == 0
    np.testing.assert_array_equal(xr.load_dataset("p.nc").out_u, surrogate.predict("a.h5")["out/u"])
