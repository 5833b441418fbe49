"""netCDF files, and Zarr stores whose axes have names."""

import math
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import h5py
import numpy as np
import xarray as xr

from partwise.data.arrays import Array, DecodedArray, MappedArray
from partwise.data.decoders import open_labelled, reading
from partwise.data.files import File, parts_of
from partwise.data.formats.limits import check_claim, check_length
from partwise.data.sources import Source, stored_chunks, unwritten

_PACKING = {"scale_factor", "add_offset", "_Unsigned"}


def labelled_sources(file: File) -> Iterator[Source]:
    """The file, open until the next source is asked for."""
    engine = "zarr" if file.format == "zarr" else "netcdf4"
    stats = [Path(path).stat() for path in parts_of(file)]
    size, modified = sum(s.st_size for s in stats), max(s.st_mtime_ns for s in stats)
    with ExitStack() as stack:
        dataset, hdf5 = stack.enter_context(open_labelled(file.path, engine)), None
        if engine == "netcdf4" and h5py.is_hdf5(file.path):
            with reading(file.path, "netCDF"):
                hdf5 = stack.enter_context(h5py.File(file.path))
        sizes = {name: _stored_bytes(own) for name, own in dataset.variables.items()}
        if engine == "netcdf4" and hdf5 is None:  # its library reads zeros past a file's end
            check_length(file.path, size, sum(sizes.values()))
            _check_end(file.path)
        check_claim(file.path, size, sum(sizes[name] for name in dataset.coords))

        def reader(name: str) -> Array:
            check_claim(file.path, size, sizes[name])
            return _array(file.path, engine, modified, hdf5, name, dataset.variables[name])

        yield Source(file.path, dataset, file.label, reader=reader)


def _check_end(path: str) -> None:
    """scipy maps each variable of a netCDF-3 file, and so finds even a few bytes that lack."""
    from scipy.io import netcdf_file  # not at the top: few runs need it

    with Path(path).open("rb") as stream:
        if stream.read(4) not in (b"CDF\x01", b"CDF\x02"):
            return
    # scipy warns when it drops a half-read file, which it does with the exception.
    with warnings.catch_warnings(action="ignore"), suppress(ValueError), netcdf_file(path):
        return
    with reading(path, "netCDF"):
        raise OSError("its variables end past the end of the file")


def _stored_bytes(variable: xr.Variable) -> int:
    return math.prod(variable.shape) * np.dtype(variable.encoding.get("dtype", "i1")).itemsize


def _array(
    path: str, engine: str, modified: int, hdf5: h5py.File | None, name: str, variable: xr.Variable
) -> Array:
    encoding, default = variable.encoding, unwritten(variable)
    dims, shape = tuple(map(str, variable.dims)), variable.shape
    numbers = variable.dtype.kind in "biuf" and not _PACKING & encoding.keys()
    plain = hdf5.get(name) if hdf5 and numbers else None
    if plain is not None and plain.shape == shape and (offset := plain.id.get_offset()):
        marks = (np.ravel(encoding.get(key, ())) for key in ("_FillValue", "missing_value"))
        missing = [float(value) for own in marks for value in own if not math.isnan(value)]
        return MappedArray(dims, shape, plain.dtype.str, (*missing, *default), (), path, offset)
    chunks = stored_chunks(variable)
    return DecodedArray(
        dims, shape, variable.dtype.str, default, chunks, path, name, modified, engine
    )
