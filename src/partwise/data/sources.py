"""The headers of netCDF files and of xarray data sets, in one form."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr
from netCDF4 import default_fillvals

from partwise.data.arrays import Array, HeldArray, MappedArray, NetcdfArray, open_netcdf
from partwise.data.files import File
from partwise.data.grid import Coordinate
from partwise.data.labels import text
from partwise.errors import PartwiseError, suggestion
from partwise.parallel import progress

_PACKING = {"scale_factor", "add_offset", "_Unsigned"}


@dataclass(frozen=True)
class Source:
    """A file, or a data set in memory, with one run or several."""

    name: str
    dataset: xr.Dataset
    label: str | None = None
    on_disk: bool = False
    hdf5: h5py.File | None = None
    reader: Callable[[str], Array] | None = None
    """Gives a variable's values, where `dataset` holds only dimensions and attributes."""
    time_dims: tuple[str, ...] = ()
    """The dimensions that the format says are time."""
    initial: tuple[str, ...] = ()
    """Those of them whose first position is the initial state."""
    geometry: tuple[str, ...] = ()
    """Variables that are coordinates of the fields on their grid, and may differ between runs."""
    causes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The variables that define a run, each with those of them that it is computed from."""

    @classmethod
    def held(cls, data: xr.Dataset | xr.DataArray, name: str) -> Source:
        """A caller's own data."""
        if isinstance(data, xr.DataArray) and data.name is not None:
            data = data.to_dataset()
        if not isinstance(data, xr.Dataset):
            raise PartwiseError(
                f"{name} must be an xarray Dataset, not {type(data).__name__}.\n"
                "Open a file with xarray.open_dataset."
            )
        return cls(name, data)

    def variable(self, name: str) -> xr.DataArray:
        if name not in self.dataset.variables:
            hint = suggestion(name, self.dataset.variables)
            raise PartwiseError(f"{self.name} has no variable {name}.\n{hint}")
        return self.dataset[name]

    def array(self, name: str) -> Array:
        """The fastest way to read a numeric variable."""
        variable = self.variable(name).variable
        if self.reader:
            return self.reader(name)
        if variable.dtype.kind not in "biuf":
            raise PartwiseError(
                f"{self.name}: {name} holds {variable.dtype}, not real numbers.\n"
                "Leave it out or, if it names a kind of run, use it as group_by."
            )
        encoding = variable.encoding
        stored_as = np.dtype(encoding.get("dtype", variable.dtype))
        missing = [encoding[key] for key in ("_FillValue", "missing_value") if key in encoding]
        # Where nothing was written netCDF leaves a default value, which xarray does not mask.
        unwritten = (
            "_FillValue" not in encoding and stored_as.kind == "f" and stored_as.itemsize > 2
        )
        default = (float(stored_as.type(default_fillvals["f8"])),) if unwritten else ()
        dims, shape = tuple(map(str, variable.dims)), variable.shape

        if not self.on_disk:
            chunks = tuple(map(max, variable.chunks or ())) or _chunks(variable)
            return HeldArray(dims, shape, variable.dtype.str, default, chunks, variable)
        plain = self.hdf5.get(name) if self.hdf5 and not _PACKING & encoding.keys() else None
        if plain is not None and plain.shape == shape and (offset := plain.id.get_offset()):
            values = [float(v) for m in missing for v in np.ravel(m) if not math.isnan(v)]
            return MappedArray(
                dims, shape, plain.dtype.str, (*values, *default), (), self.name, offset
            )
        modified = Path(self.name).stat().st_mtime_ns
        return NetcdfArray(
            dims, shape, variable.dtype.str, default, _chunks(variable), self.name, name, modified
        )


def _chunks(variable: xr.Variable) -> tuple[int, ...]:
    chunks = variable.encoding.get("preferred_chunks")
    return tuple(int(chunks.get(dim, 1)) for dim in variable.dims) if chunks else ()


def open_files(files: list[File]) -> Generator[Source, None, None]:
    """Each file in turn, open until the next is asked for."""
    for file in progress(files, "reading headers"):
        with ExitStack() as stack:
            dataset = stack.enter_context(open_netcdf(file.path))
            hdf5 = stack.enter_context(h5py.File(file.path)) if h5py.is_hdf5(file.path) else None
            if hdf5 is None:
                _check_length(file.path, dataset.variables.values())
            yield Source(file.path, dataset, file.label, on_disk=True, hdf5=hdf5)


def _check_length(path: str, variables: Iterable[xr.Variable]) -> None:
    """The netCDF library reads zeros past the end of a netCDF-3 file that was cut short."""
    needed = sum(v.size * np.dtype(v.encoding.get("dtype", "i1")).itemsize for v in variables)
    if (size := Path(path).stat().st_size) < needed:
        raise PartwiseError(
            f"{path} is cut short: it has {size:,} bytes, and its header promises {needed:,}.\n"
            "Copy or write the file again."
        )


def plain_attrs(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    """The attributes that are text or numbers, as JSON can hold them."""
    arrays = {str(key): np.asarray(value) for key, value in attrs.items()}
    return {key: value.tolist() for key, value in arrays.items() if value.dtype.kind in "iufU"}


def plain_coordinate(variable: xr.Variable) -> Coordinate:
    """A coordinate in a form that needs no pickle: numbers or text."""
    if variable.dtype.kind in "mMO":
        variable = xr.conventions.encode_cf_variable(variable.to_base_variable())
    values = variable.values
    if values.dtype.kind in "OST":
        values = np.array([text(value) for value in values.flat]).reshape(values.shape)
    attrs = plain_attrs(variable.attrs)
    for key in ("bounds", "_FillValue"):  # bounds name a variable that a prediction does not have
        attrs.pop(key, None)
    return Coordinate(tuple(map(str, variable.dims)), values, attrs)
