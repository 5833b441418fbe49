"""From new runs' inputs to a labelled prediction."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Mapping
from typing import Any
from uuid import uuid4

import numpy as np
import xarray as xr

from partwise.data.sources import Source
from partwise.data.tiles import TILE_VALUES, Window, everything, shape_of, tile_shape, tiles
from partwise.surrogate.model import Surrogate
from partwise.surrogate.new_runs import new_runs
from partwise.surrogate.resampling import resampled
from partwise.surrogate.shared_grids import side_by_side

_LOADED_BYTES = 1 << 27
_RUNS_PER_BLOCK = 32


class Prediction:
    """New runs' coefficients, from which any block of any output follows."""

    def __init__(
        self, surrogate: Surrogate, sources: Iterable[Source], at: Mapping[str, Any] | None = None
    ) -> None:
        self.surrogate = surrogate = (
            resampled(surrogate, at) if at is not None and len(at) else surrogate
        )
        self.grids = side_by_side(surrogate.dataset.outputs, surrogate.grids)
        self.ensemble = new_runs(surrogate, sources)
        self.labels = np.array(self.ensemble.groups)
        self.coefficients: dict[str, list[np.ndarray]] = {
            name: [np.empty(0)] * len(self.labels) for name in surrogate.dataset.outputs
        }
        for label in dict.fromkeys(self.ensemble.groups):
            runs = np.flatnonzero(self.labels == label)
            for name, rows in surrogate.groups[label].coefficients(self.ensemble, runs).items():
                for run, row in zip(runs, rows, strict=True):
                    self.coefficients[name][run] = row

    def shape(self, name: str) -> tuple[int, ...]:
        grid = self.grids[name]
        return (len(self.labels), grid.steps, *grid.shape)

    def block_cells(self, name: str) -> tuple[int, tuple[int, ...]]:
        """The size of a block, and its least extent: runs that share a block share a read."""
        modes = max(group.outputs[name].basis.modes for group in self.surrogate.groups.values())
        runs = min(len(self.labels), _RUNS_PER_BLOCK)
        return TILE_VALUES * runs // (runs + modes), (runs, *[1] * (len(self.shape(name)) - 1))

    def block(self, name: str, block: Window) -> np.ndarray:
        """An output at some runs, steps and cells."""
        runs, steps, *window = block
        labels, coefficients = self.labels[runs], self.coefficients[name][runs]
        out = np.empty(shape_of(block), self.grids[name].dtype)
        for label in set(labels):
            rows = np.flatnonzero(labels == label)
            output = self.surrogate.groups[label].outputs[name]
            own = np.array([coefficients[row] for row in rows])
            out[rows] = output.predict_block(own, steps, tuple(window))
        return out

    def axes(self, name: str) -> tuple[str | None, ...]:
        """The dimension of each axis of a block, or None where the prediction has none."""
        grid = self.grids[name]
        samples = self.ensemble.samples
        runs = self.ensemble.sample_dim if samples and samples.dims else None
        return (runs, grid.time_dim, *grid.dims)

    def dims(self, name: str) -> tuple[str, ...]:
        """The prediction's dimensions, in the order of the training data."""
        trained, axes = self.surrogate.dataset.sample_dim or "sample", self.axes(name)
        dims = (axes[0] if dim == trained else dim for dim in self.grids[name].layout)
        return tuple(dim for dim in dims if dim)

    def arranged(self, name: str, block: Any) -> Any:
        """A block, of numpy or dask, with the prediction's own axes."""
        axes = self.axes(name)
        block = block[(*(slice(None) if dim else 0 for dim in axes), ...)]
        return block.transpose([[dim for dim in axes if dim].index(dim) for dim in self.dims(name)])

    def coordinates(self) -> xr.Dataset:
        """The outputs' coordinates, with dates still as numbers."""
        found = {key: own for grid in self.grids.values() for key, own in grid.coords.items()}
        if self.ensemble.samples:
            found[self.ensemble.sample_dim] = self.ensemble.samples
        return xr.Dataset(
            coords={k: (c.dims, np.array(c.values), c.attrs) for k, c in found.items()}
        )


def predict_dataset(
    surrogate: Surrogate, inputs: xr.Dataset, at: Mapping[str, Any] | None
) -> xr.Dataset:
    """See `Surrogate.predict`."""
    prediction = Prediction(surrogate, [Source.held(inputs, "the inputs")], at)
    dataset = _with_dates(prediction.coordinates())
    for name in surrogate.dataset.outputs:
        shape, grid = prediction.shape(name), prediction.grids[name]
        values: Any
        if math.prod(shape) * np.dtype(grid.dtype).itemsize <= _LOADED_BYTES:
            values = np.empty(shape, grid.dtype)
            for block in tiles(everything(shape), *prediction.block_cells(name)):
                values[block] = prediction.block(name, block)
        else:
            values = _lazy(prediction, name)
        dataset[name] = (prediction.dims(name), prediction.arranged(name, values), grid.attrs)
    return dataset


def _with_dates(coordinates: xr.Dataset) -> xr.Dataset:
    """As `xarray.open_dataset` would give them, where it could."""
    with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
        try:
            return xr.decode_cf(coordinates)
        except ValueError:  # such as "months since", which have no fixed length
            return coordinates


def _lazy(prediction: Prediction, name: str) -> Any:
    import dask.array as da  # not at the top: small predictions start faster without it

    def compute(block_info: Any) -> np.ndarray:
        return prediction.block(name, tuple(slice(*r) for r in block_info[None]["array-location"]))

    shape, dtype = prediction.shape(name), prediction.grids[name].dtype
    chunks = da.core.normalize_chunks(tile_shape(shape, *prediction.block_cells(name)), shape)
    meta = np.empty((0,) * len(shape), dtype)
    return da.map_blocks(compute, chunks=chunks, meta=meta, name=f"{name}-{uuid4().hex}")
