"""One variable of one file, read by dimension names.

A reader of another format needs only to produce these.
"""

import contextlib
import mmap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from partwise.data.decoders import decoded
from partwise.storage import release, stored

if TYPE_CHECKING:
    import xarray as xr

Index = Mapping[str, int | slice]

_LONG_READ_BYTES = 1 << 17


@dataclass(frozen=True)
class Array:
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: str
    missing: tuple[float, ...]
    """Values that stand for NaN."""
    chunks: tuple[int, ...]
    """The block that any read decodes whole, or () if a read costs only what it asks for."""
    fixed: tuple[tuple[str, int], ...] = field(default=(), kw_only=True)
    """Dimensions of which every read takes one position."""

    def read(self, index: Index, order: tuple[str, ...]) -> np.ndarray:
        """The values at `index`, with axes in `order`. One that the array lacks has length 1."""
        index = {**index, **dict(self.fixed)}
        key = tuple(index.get(dim, slice(None)) for dim in self.dims)
        kept = [dim for dim, part in zip(self.dims, key, strict=True) if isinstance(part, slice)]
        values = np.asarray(self._take(key)).transpose([kept.index(d) for d in order if d in kept])
        return values[(*(slice(None) if dim in kept else None for dim in order), ...)]

    def at(self, positions: Mapping[str, int]) -> Array:
        """This array at one position along each of those dimensions that it has."""
        own = [(dim, place) for dim, place in positions.items() if dim in self.dims]
        return replace(self, fixed=(*self.fixed, *own)) if own else self

    @property
    def opens(self) -> bool:
        """Whether a library holds the file open, so that only so many can be read in turn."""
        return False

    @property
    def footprint(self) -> str:
        """A name for the active cells or the corners, in a format that has a grid for each run."""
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
        if values.ndim and len(values) and values[0].nbytes >= _LONG_READ_BYTES:
            # Linux then fetches 2 MB at a time, for half the work. Others do not know the hint.
            with contextlib.suppress(AttributeError, OSError):
                mapped.base.madvise(mmap.MADV_HUGEPAGE)  # type: ignore[union-attr]
        return values


@stored
@dataclass(frozen=True)
class DecodedArray(Array):
    """A variable that a library must decode: chunked, packed or compressed."""

    path: str
    name: str
    modified: int
    library: str
    """A key of `decoders.DECODERS`."""

    @property
    def opens(self) -> bool:
        return True

    def _take(self, key: tuple[int | slice, ...]) -> Any:
        return decoded(self.library, self.path, self.name, self.modified, key)


@stored
@dataclass(frozen=True)
class ListedArray(Array):
    """A column of a table, or values that partwise has made."""

    values: np.ndarray

    def _take(self, key: tuple[int | slice, ...]) -> Any:
        if not isinstance(self.values, np.memmap):
            return self.values[key]
        found = np.array(self.values[key])
        release(self.values)
        return found


@dataclass(frozen=True)
class HeldArray(Array):
    """A variable of the caller's own data set, lazy or loaded."""

    variable: xr.Variable

    def _take(self, key: tuple[int | slice, ...]) -> Any:
        return self.variable[key].values
