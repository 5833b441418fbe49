"""From new runs' inputs to a labelled prediction."""

import logging
import math
import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from partwise.data.decoders import close_files
from partwise.data.grid import Coordinate, Grid
from partwise.data.lazy import Paths, lazy_array, read_block, with_dates
from partwise.data.shared_grids import side_by_side
from partwise.data.tiles import TILE_VALUES, Window, everything, pieces, shape_of, tile_shape, tiles
from partwise.errors import PartwiseError
from partwise.surrogate.corrector import Corrections
from partwise.surrogate.model import OutputModel, Surrogate
from partwise.surrogate.new_runs import new_runs
from partwise.surrogate.own_grids import active_cells, masks_of, with_own_geometry
from partwise.surrogate.parts import parts_of
from partwise.surrogate.ranges import unlike_training
from partwise.surrogate.resampling import resampled

logger = logging.getLogger("partwise")

_LOADED_BYTES = 1 << 27
_KEPT_BYTES = 1 << 28
_CORRECTING = threading.Lock()  # torch has threads of its own
_RUNS_PER_BLOCK = 32


class Prediction:
    """New runs' coefficients, from which any block of any output follows."""

    def __init__(
        self,
        surrogate: Surrogate,
        inputs: xr.Dataset | Paths,
        at: Mapping[str, Any] | None = None,
        interval: float | None = None,
    ) -> None:
        self.variables = _variables(surrogate, interval)
        """Each one's output and, for an end of an interval, its level."""
        trained, self.ensemble = surrogate, new_runs(surrogate, inputs)
        if not isinstance(at := {} if at is None else at, Mapping):
            raise PartwiseError("at must map names to values.\nWrite at={'time': [0.5]}.")
        if at and not surrogate.has_modes:
            surrogate, at = resampled(surrogate, at), {}
        self.surrogate, self.masks = surrogate, masks_of(trained, surrogate, self.ensemble)
        grids = side_by_side(surrogate.dataset.outputs, surrogate.grids)
        grids, self.geometry = with_own_geometry(grids, self.ensemble)
        self.parts = parts_of(grids, at) if at else {}
        if any(part.cells for part in self.parts.values()):
            self.geometry = {}
        grids |= {name: part.grid for name, part in self.parts.items()}
        self.grids = {
            name: _labelled(grids[o], o, end) for name, (o, end) in self.variables.items()
        }
        self.grids |= {name: field.grid for name, field in self.geometry.items()}
        """Of the variables, and of coordinates that differ between runs, which are read alike."""
        self.labels = np.array(self.ensemble.groups)
        self.rows = np.zeros(len(self.labels), int)
        """Each run's position in its group."""
        self.inferred: dict[tuple[str, str], tuple[np.ndarray, np.ndarray]] = {}
        """By group and output: the coefficients, and what a corrector reads of the inputs."""
        for label in dict.fromkeys(self.ensemble.groups):
            runs, group = np.flatnonzero(self.labels == label), surrogate.groups[label]
            encoded, self.rows[runs] = group.encoder.encode(self.ensemble, runs), range(len(runs))
            for name, model in group.outputs.items():
                self.inferred[label, name] = model.map(encoded), model.context(encoded)
        self.warning = unlike_training(surrogate.training, self.ensemble)
        if self.warning:
            logger.warning(self.warning)
        self._kept: dict[tuple[Any, ...], Corrections] = {}

    @property
    def attrs(self) -> dict[str, str]:
        return {"warning": self.warning} if self.warning else {}

    def shape(self, name: str) -> tuple[int, ...]:
        grid = self.grids[name]
        return (len(self.labels), grid.steps, *grid.shape)

    def block_cells(self, name: str) -> tuple[int, tuple[int, ...]]:
        """The size of a block, and its least extent: runs that share a block share a read."""
        if name in self.geometry:
            return TILE_VALUES, ()
        models = [own.outputs[self.variables[name][0]] for own in self.surrogate.groups.values()]
        modes = max(model.basis.modes for model in models)
        most = max(_RUNS_PER_BLOCK, TILE_VALUES // 4 // math.prod(self.shape(name)[1:]))
        runs = min(len(self.labels), most, *(model.runs_at_once or most for model in models))
        return TILE_VALUES * runs // (runs + modes), (runs, *[1] * (len(self.shape(name)) - 1))

    def block(self, name: str, block: Window) -> np.ndarray:
        """A variable at some runs, steps and cells."""
        if name in self.geometry:
            return read_block(self.geometry[name], block)
        (runs, steps, *window), (output, level) = block, self.variables[name]
        out, labels = np.empty(shape_of(block), self.grids[name].dtype), self.labels[runs]
        part = self.parts.get(output)
        times, place = (part.steps[steps], part.place((*window,))) if part else (steps, (*window,))
        for label in set(labels):
            rows, model = (
                np.flatnonzero(labels == label),
                self.surrogate.groups[label].outputs[output],
            )
            for some in pieces(len(rows), model.runs_at_once or len(rows)):
                own = runs.start + rows[some]
                coefficients, context = (
                    each[self.rows[own]] for each in self.inferred[label, output]
                )
                found = self._corrections(output, model, own, context, coefficients)
                values = model.predict_block(coefficients, times, place, found, level)
                out[rows[some]] = values.reshape(-1, *out.shape[1:])
        if output in self.masks:
            active = active_cells(self.masks[output], np.arange(runs.start, runs.stop), place)
            np.copyto(out, np.nan, where=~active.reshape(len(out), 1, *out.shape[2:]))
        return out

    def _corrections(
        self,
        output: str,
        model: OutputModel,
        runs: np.ndarray,
        context: np.ndarray,
        coefficients: np.ndarray,
    ) -> Corrections | None:
        """They serve all steps, cells and interval ends of their runs, so the latest are kept."""
        if not model.corrector:
            return None
        key = (output, *runs.tolist())
        with _CORRECTING:
            found = self._kept.pop(key, None) or model.corrections(
                self.ensemble, runs, context, coefficients
            )
            while sum(own.fields.nbytes for own in self._kept.values()) > _KEPT_BYTES:
                del self._kept[next(iter(self._kept))]
            if found:
                self._kept[key] = found
        return found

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


def _variables(surrogate: Surrogate, interval: float | None) -> dict[str, tuple[str, float]]:
    ends = {"": 0.0}
    if interval is not None:
        if not isinstance(interval, Real) or not 0 < interval < 1:
            raise PartwiseError(f"interval is {interval}, not a share.\nWrite 0.9 for 90%.")
        if not all(m.error_model for g in surrogate.groups.values() for m in g.outputs.values()):
            raise PartwiseError(
                "This surrogate has no intervals.\nTrain it again, without intervals: false."
            )
        ends |= {"_lower": -float(interval), "_upper": float(interval)}
    outputs = surrogate.dataset.outputs
    found = {name + end: (name, level) for name in outputs for end, level in ends.items()}
    if len(found) < len(outputs) * len(ends):
        raise PartwiseError(
            "An output has the name of another's interval, such as u_upper beside u.\n"
            "Rename it in the config, with `from`."
        )
    return found


def _labelled(grid: Grid, output: str, level: float) -> Grid:
    if not level:
        return grid
    end = f"{'upper' if level > 0 else 'lower'} end of the {100 * abs(level):g}% interval"
    attrs = {key: own for key, own in grid.attrs.items() if key != "standard_name"}
    return replace(grid, attrs=attrs | {"long_name": f"{end} of {attrs.get('long_name', output)}"})


def predict_dataset(
    surrogate: Surrogate,
    inputs: xr.Dataset | Paths,
    at: Mapping[str, Any] | None,
    interval: float | None,
) -> xr.Dataset:
    """See `Surrogate.predict`."""
    prediction = Prediction(surrogate, inputs, at, interval)
    dataset = with_dates(prediction.coordinates()).assign_attrs(prediction.attrs)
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
