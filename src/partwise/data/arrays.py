"""One variable of one file, read by dimension names.

A reader of another format needs only to produce these.
"""

from __future__ import annotations

import contextlib
import mmap
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from partwise.errors import PartwiseError
from partwise.storage import stored

if TYPE_CHECKING:
    import xarray as xr

Index = Mapping[str, int | slice]

OPEN_FILES = 100  # below xarray's own limit, and the 256 descriptors that macOS allows
_LONG_READ_BYTES = 1 << 17
_NETCDF_LOCK = threading.Lock()  # opening files from several threads at once can crash HDF5


@dataclass(frozen=True)
class Array:
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: str
    missing: tuple[float, ...]
    """Values that stand for NaN."""
    chunks: tuple[int, ...]
    """The block that any read decodes whole, or () if a read costs only what it asks for."""

    def read(self, index: Index, order: tuple[str, ...]) -> np.ndarray:
        """The values at `index`, with axes in `order`. One that the array lacks has length 1."""
        key = tuple(index.get(dim, slice(None)) for dim in self.dims)
        kept = [dim for dim, part in zip(self.dims, key, strict=True) if isinstance(part, slice)]
        values = np.asarray(self._take(key)).transpose([kept.index(d) for d in order if d in kept])
        return values[(*(slice(None) if dim in kept else None for dim in order), ...)]

    @property
    def footprint(self) -> str:
        """A name for the set of active cells, in a format that has one for each run."""
        return ""

    def filled(self, fill: bool = True) -> Array:
        """This array, with each inactive cell read as the nearest active one, or again as NaN."""
        return self

    def _take(self, key: tuple[int | slice, ...]) -> Any:
        raise NotImplementedError


@stored
@dataclass(frozen=True)
class MappedArray(Array):
    """Plain values at a known place in a file. Threads read these without a lock."""

    path: str
    offset: int

    def _take(self, key: tuple[int | slice, ...]) -> Any:
        # The mapping ends with the view, and its pages leave resident memory with it.
        mapped = np.memmap(self.path, self.dtype, "r", self.offset, self.shape)
        values = np.asarray(mapped)[key]
        if values.ndim and values[0].nbytes >= _LONG_READ_BYTES:
            # Linux then fetches 2 MB at a time, for half the work. Others do not know the hint.
            with contextlib.suppress(AttributeError, OSError):
                mapped.base.madvise(mmap.MADV_HUGEPAGE)  # type: ignore[union-attr]
        return values


@stored
@dataclass(frozen=True)
class NetcdfArray(Array):
    """A variable that the netCDF library must decode: chunked, packed or netCDF-3."""

    path: str
    name: str
    modified: int

    def _take(self, key: tuple[int | slice, ...]) -> Any:
        with _NETCDF_LOCK:
            try:
                return _opened(self.path, self.modified).variables[self.name][key].values
            except (OSError, RuntimeError) as error:
                raise PartwiseError(
                    f"{self.path}: {self.name} cannot be read ({error}).\nReplace the damaged file."
                ) from None


@dataclass(frozen=True)
class HeldArray(Array):
    """A variable of the caller's own data set, lazy or loaded."""

    variable: xr.Variable

    def _take(self, key: tuple[int | slice, ...]) -> Any:
        return self.variable[key].values


def open_netcdf(path: str) -> xr.Dataset:
    """A lazy data set whose times are the numbers in the file."""
    import xarray as xr  # not at the top: a job that reads only mapped arrays starts faster

    try:
        return xr.open_dataset(
            path, engine="netcdf4", decode_times=False, decode_timedelta=False, cache=False
        )
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise PartwiseError(
            f"{path} cannot be read as netCDF ({cause}).\nCheck that it is a whole netCDF file."
        ) from None


@lru_cache(OPEN_FILES)
def _opened(path: str, modified: int) -> xr.Dataset:
    return open_netcdf(path)
