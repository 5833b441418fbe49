"""The parts of an xarray data set whose values are read or computed as they are used."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from uuid import uuid4

import numpy as np
import xarray as xr

from partwise.data.field import Field
from partwise.data.grid import Coordinate
from partwise.data.tiles import Window

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def is_paths(given: object) -> bool:
    listed = given if isinstance(given, list | tuple) and given else [given]
    return all(isinstance(own, str | os.PathLike) for own in listed)


def as_patterns(paths: Any) -> list[str]:
    return [os.fspath(own) for own in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def read_block(field: Field, block: Window) -> np.ndarray:
    """A field at some runs, steps and cells."""
    runs, steps, *window = block
    return field.read(np.arange(runs.start, runs.stop), steps, tuple(window))


def lazy_array(
    block: Callable[[Window], np.ndarray], shape: tuple[int, ...], tile: tuple[int, ...], dtype: str
) -> Any:
    """A dask array whose tiles come from `block`."""
    import dask.array as da  # not at the top: small predictions start faster without it

    def compute(block_info: Any) -> np.ndarray:
        return block(tuple(slice(*ends) for ends in block_info[None]["array-location"]))

    chunks, meta = da.core.normalize_chunks(tile, shape), np.empty((0,) * len(shape), dtype)
    return da.map_blocks(compute, chunks=chunks, meta=meta, name=f"runs-{uuid4().hex}")


def as_dataset(coordinates: Mapping[str, Coordinate]) -> xr.Dataset:
    """Coordinates, with dates still as numbers."""
    return xr.Dataset(
        coords={
            key: (own.dims, np.array(own.values), own.attrs) for key, own in coordinates.items()
        }
    )


def with_dates(coordinates: Mapping[str, Coordinate]) -> xr.Dataset:
    """Coordinates as `xarray.open_dataset` would give them, where it could."""
    return decoded_dates(as_dataset(coordinates))


def decoded_dates(dataset: xr.Dataset) -> xr.Dataset:
    with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
        try:
            return dataset.assign_coords(xr.decode_cf(dataset.coords.to_dataset()).coords)
        except ValueError:  # such as "months since", which have no fixed length
            return dataset
