"""The errors, and the time of both passes, of one ensemble in each format and layout.

    python benchmarks/formats.py FOLDER [--runs 60 --steps 20 --cells 48 64 64] [--only WORD]

The bound is twice the sum of the contiguous file's time and one plain read of the form itself, by
its own library. With --cases PATTERN --copy FILE.nc it compares OPM's files with their copy.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import h5py
import netCDF4
import numpy as np
import scipy.io
import xarray as xr
import zarr

from partwise.config.reading import parse_config
from partwise.data.indexing import index_files
from partwise.kle.first_pass import decompose_output
from partwise.kle.modes import output_modes
from partwise.kle.scores import Decomposition
from partwise.kle.temporal import output_kle
from partwise.schema.model import OutputBasis

DIMS = ("sample", "time", "z", "y", "x")
Form = tuple[str, dict[str, Any], Callable[[], object]]


def ensemble(runs: int, steps: int, cells: list[int]) -> xr.Dataset:
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((runs, 6), np.float32)
    u = np.tensordot(factors, rng.standard_normal((6, steps, *cells), np.float32), 1) + 200
    return xr.Dataset({"k": (("sample", "factor"), factors), "u": (DIMS, u)})


def forms(data: xr.Dataset, folder: Path) -> Iterator[tuple[str, Callable[[], Form]]]:
    """Each form's name, and a function that writes it and returns its files and its plain read."""
    arrays, (runs, steps, *cells) = {"k": data.k.values, "u": data.u.values}, data.u.shape
    bare = {"dims": DIMS}

    def read_netcdf(*paths: Path) -> None:
        for path in paths:
            with netCDF4.Dataset(path) as file:
                file["u"][:]

    def netcdf(order: tuple[str, ...] = DIMS, form: Any = "NETCDF4", **encoding: Any) -> Form:
        path = folder / "a.nc"
        data.transpose(*order, ...).to_netcdf(path, format=form, encoding={"u": encoding})
        return str(path), {}, lambda: read_netcdf(path)

    def by_run(**options: Any) -> Form:
        for run in range(runs):
            data.isel(sample=run).to_netcdf(folder / f"{run}.nc", **options)
        return f"{folder}/{{sample}}.nc", {}, lambda: read_netcdf(*folder.glob("*.nc"))

    def npy(order: Any) -> Form:
        for name, values in arrays.items():
            np.save(folder / name, np.asarray(values, order=order))
        return f"{folder}/*.npy", bare, lambda: np.load(folder / "u.npy")

    def npz(save: Any) -> Form:
        save(path := folder / "a.npz", **arrays)
        return str(path), bare, lambda: np.load(path)["u"]

    def mat(**options: Any) -> Form:
        scipy.io.savemat(path := folder / "a.mat", arrays, **options)
        return str(path), bare, lambda: scipy.io.loadmat(path)

    def hdf5(**options: Any) -> Form:
        with h5py.File(path := folder / "a.h5", "w") as file:
            file["k"] = arrays["k"]
            file.create_dataset("u", data=arrays["u"], **options)
        return str(path), bare, lambda: h5py.File(path)["u"][:]

    def store(**encoding: Any) -> Form:
        data.to_zarr(path := folder / "a.zarr", consolidated=False, encoding={"u": encoding})
        return str(path), {}, lambda: zarr.open_array(path, path="u")[:]

    deflated = {"zlib": True, "complevel": 1}
    yield "netCDF, contiguous", netcdf
    yield "netCDF, time first", lambda: netcdf(("time", "sample"))
    yield "netCDF, time last", lambda: netcdf(("sample", "z", "y", "x", "time"))
    yield "netCDF, runs last", lambda: netcdf(("time", "z", "y", "x", "sample"))
    yield "netCDF-3", lambda: netcdf(form="NETCDF3_64BIT")
    packing = {"dtype": "i2", "scale_factor": 1e-3, "add_offset": 200, "_FillValue": -32768}
    yield "netCDF, packed", lambda: netcdf(**packing)
    yield "netCDF, compressed by run", lambda: netcdf(**deflated, chunksizes=(1, steps, *cells))
    yield "netCDF, compressed by step", lambda: netcdf(**deflated, chunksizes=(1, 1, *cells))
    yield "netCDF, chunked by cell", lambda: netcdf(chunksizes=(runs, steps, 1, 4, 4))
    yield "netCDF for each run", by_run
    yield "netCDF for each run, time unlimited", lambda: by_run(unlimited_dims=["time"])
    yield ".npy", lambda: npy("C")
    yield ".npy, Fortran's order", lambda: npy("F")
    yield ".npz", lambda: npz(np.savez)
    yield ".npz, compressed", lambda: npz(np.savez_compressed)
    yield ".mat", mat
    yield "HDF5", hdf5
    yield "HDF5, h5py's own chunks", lambda: hdf5(chunks=True)
    yield "Zarr, its own chunks", store
    yield "Zarr, chunked by run", lambda: store(chunks=(1, steps, *cells))


def decomposed(output: str, keys: dict[str, Any]) -> tuple[float, float, float]:
    """The seconds of the index and of both passes, and the variance that four modes leave."""
    start = time.perf_counter()
    index = index_files(parse_config({"datasets": {"d": keys}}, "").datasets["d"], 0)
    indexed, field, group = time.perf_counter(), index.ensemble.outputs[output], index.groups[""]
    steps, basis = range(field.grid.steps), OutputBasis(modes=4, kle="full")
    kle = output_kle("", decompose_output(index, field, group, steps, Decomposition(), 0), basis)
    with tempfile.TemporaryDirectory() as folder:
        output_modes(field, group, kle, steps, Path(folder))
    left = (kle.variance - kle.eigenvalues.sum()) ** 0.5
    return indexed - start, time.perf_counter() - indexed, left


def compare_layouts(arguments: argparse.Namespace) -> None:
    data, first = ensemble(arguments.runs, arguments.steps, arguments.cells), None
    folder = arguments.folder / "form"
    print(f"{data.u.nbytes / 1e9:.2f} GB\n{'':38}index  passes  plain read  of the bound  error")
    for name, write in forms(data, folder):
        if first and arguments.only not in name:
            continue
        folder.mkdir(parents=True)
        files, own, read = write()
        keys = {"files": files, "sample_dim": "sample", "time_dim": "time", "inputs": ["k"]}
        index, passes, left = decomposed("u", keys | {"outputs": {"u": own}})
        start = time.perf_counter()
        read()
        plain, first = time.perf_counter() - start, first or (passes, left)
        share, error = passes / (2 * (first[0] + plain)), left / first[1]
        print(
            f"{name:38}{index:5.1f}{passes:8.1f}{plain:12.1f}{share:14.2f}{error:9.5f}", flush=True
        )
        shutil.rmtree(folder)


def compare_cases(cases: str, copy: str) -> None:
    for output in ("PRESSURE", "SGAS"):
        own = {"files": cases, "inputs": ["PORO"], "outputs": [output]}
        netcdf = {
            "files": copy,
            "sample_dim": "realization",
            "time_dim": "time",
            "inputs": ["poro"],
        }
        netcdf |= {"outputs": {output: {"from": output.lower()}}}
        found = np.min([[decomposed(output, keys) for keys in (own, netcdf)] for _ in range(3)], 0)
        (index, passes, left), (_, usual, expected) = found
        print(
            f"{output}: index {index:.1f} s, passes {passes:.2f} s against {usual:.2f} s, "
            f"{passes / usual:.2f} times; error {left / expected:.6f} of the copy's"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    parser.add_argument("--runs", type=int, default=60)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--cells", type=int, nargs=3, default=[48, 64, 64])
    parser.add_argument("--only", default="")
    parser.add_argument("--cases")
    parser.add_argument("--copy")
    given = parser.parse_args()
    compare_cases(given.cases, given.copy) if given.cases else compare_layouts(given)
