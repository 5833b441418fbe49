"""From new runs' inputs to a labelled prediction."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from partwise.data.decoders import close_files
from partwise.data.grid import Coordinate
from partwise.data.lazy import Paths, lazy_array, read_block, with_dates
from partwise.data.shared_grids import side_by_side
from partwise.data.tiles import TILE_VALUES, Window, everything, shape_of, tile_shape, tiles
from partwise.surrogate.model import Surrogate
from partwise.surrogate.new_runs import new_runs
from partwise.surrogate.own_grids import masks_of, with_own_geometry
from partwise.surrogate.resampling import resampled

_LOADED_BYTES = 1 << 27
_RUNS_PER_BLOCK = 32


class Prediction:
    """New runs' coefficients, from which any block of any output follows."""

    def __init__(
        self, surrogate: Surrogate, inputs: xr.Dataset | Paths, at: Mapping[str, Any] | None = None
    ) -> None:
        trained, self.ensemble = surrogate, new_runs(surrogate, inputs)
        self.surrogate = surrogate = (
            resampled(surrogate, at) if at is not None and len(at) else surrogate
        )
        self.masks = masks_of(trained, surrogate, self.ensemble)
        grids = side_by_side(surrogate.dataset.outputs, surrogate.grids)
        self.grids, self.geometry = with_own_geometry(grids, self.ensemble)
        self.grids |= {name: field.grid for name, field in self.geometry.items()}
        """Of the outputs, and of the coordinates that differ between runs, which are read alike."""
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
        if name in self.geometry:
            return TILE_VALUES, ()
        modes = max(group.outputs[name].basis.modes for group in self.surrogate.groups.values())
        runs = min(len(self.labels), _RUNS_PER_BLOCK)
        return TILE_VALUES * runs // (runs + modes), (runs, *[1] * (len(self.shape(name)) - 1))

    def block(self, name: str, block: Window) -> np.ndarray:
        """An output at some runs, steps and cells."""
        if name in self.geometry:
            return read_block(self.geometry[name], block)
        runs, steps, *window = block
        labels, coefficients = self.labels[runs], self.coefficients[name][runs]
        out = np.empty(shape_of(block), self.grids[name].dtype)
        for label in set(labels):
            rows = np.flatnonzero(labels == label)
            output = self.surrogate.groups[label].outputs[name]
            own = np.array([coefficients[row] for row in rows])
            out[rows] = output.predict_block(own, steps, tuple(window))
        if name in self.masks:
            active = read_block(self.masks[name], (runs, slice(0, 1), *window)) > 0
            np.copyto(out, np.nan, where=~active)
        return out

    def axes(self, name: str) -> tuple[str | None, ...]:
        """The dimension of each axis of a block, or None where the prediction has none."""
        grid = self.grids[name]
        samples = self.ensemble.samples
        runs = self.ensemble.sample_dim if samples and samples.dims else None
        return (runs, grid.time_dim, *grid.dims)

    def dims(self, name: str) -> tuple[str, ...]:
        """The prediction's dimensions, in the order of the training data."""
        axes = self.axes(name)
        dims = (dim if dim in axes[1:] else axes[0] for dim in self.grids[name].layout)
        return tuple(dim for dim in dims if dim)

    def arranged(self, name: str, block: Any) -> Any:
        """A block, of numpy or dask, with the prediction's own axes."""
        axes = self.axes(name)
        block = block[(*(slice(None) if dim else 0 for dim in axes), ...)]
        return block.transpose([[dim for dim in axes if dim].index(dim) for dim in self.dims(name)])

    def coordinates(self) -> dict[str, Coordinate]:
        """Those that all runs share, and the runs' own labels."""
        found = {key: own for grid in self.grids.values() for key, own in grid.coords.items()}
        if self.ensemble.samples:
            found[self.ensemble.sample_dim] = self.ensemble.samples
        return found


def predict_dataset(
    surrogate: Surrogate, inputs: xr.Dataset | Paths, at: Mapping[str, Any] | None
) -> xr.Dataset:
    """See `Surrogate.predict`."""
    prediction = Prediction(surrogate, inputs, at)
    dataset = with_dates(prediction.coordinates())
    for name, grid in prediction.grids.items():
        shape, cells = prediction.shape(name), prediction.block_cells(name)
        values: Any
        if math.prod(shape) * np.dtype(grid.dtype).itemsize <= _LOADED_BYTES:
            values = np.empty(shape, grid.dtype)
            for block in tiles(everything(shape), *cells):
                values[block] = prediction.block(name, block)
        else:
            tile = tile_shape(shape, *cells)
            values = lazy_array(partial(prediction.block, name), shape, tile, grid.dtype)
        dataset[name] = (prediction.dims(name), prediction.arranged(name, values), grid.attrs)
    close_files()
    return dataset.set_coords(prediction.geometry)
