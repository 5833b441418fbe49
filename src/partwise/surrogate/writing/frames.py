"""A prediction as a viewer takes it: each run's fields on one grid, time after time."""

import logging
import math
import re
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, NamedTuple

import cftime
import numpy as np

from partwise.data.files import SAMPLE
from partwise.data.grid import Grid
from partwise.data.orientation import in_zyx_order
from partwise.data.tiles import TILE_VALUES, everything, pieces, tiles, within
from partwise.errors import PartwiseError, listing
from partwise.surrogate.prediction import Prediction

logger = logging.getLogger("partwise")


class Timeline(NamedTuple):
    values: np.ndarray
    units: str
    start: datetime | None


class Frames:
    """The outputs on the largest grid. A notice names the others, unless they are `elsewhere`."""

    def __init__(self, prediction: Prediction, elsewhere: Collection[str] = ()) -> None:
        self.prediction = prediction
        grids = {name: prediction.grids[name] for name in prediction.variables}
        if not (fields := [grid for grid in grids.values() if 1 <= len(grid.dims) <= 3]):
            raise PartwiseError(
                f"No output ({listing(grids)}) is a field with one to three axes in space.\n"
                "Write netCDF instead, with an --output that ends in .nc."
            )
        self.grid = max(fields, key=lambda grid: math.prod(grid.shape))
        self.names = [name for name, own in grids.items() if own.dims == self.grid.dims]
        if others := [name for name in grids if name not in (*self.names, *elsewhere)]:
            logger.warning(
                f"Left out {listing(others)}: the file holds only fields on the grid of "
                f"{self.names[0]}. An --output that ends in .nc holds every output."
            )
        self.axes = in_zyx_order(self.grid.dims)
        self.shape = tuple(self.grid.sizes[dim] if dim else 1 for dim in self.axes)
        self._lines = {name: timeline(grids[name]) for name in self.names if grids[name].time_dim}
        lines = list(self._lines.values()) or [Timeline(np.zeros(1), "days", None)]
        self.times = lines[0]._replace(values=np.unique(np.hstack([own.values for own in lines])))

    def of(self, run: int) -> Iterator[dict[str, Annotated[np.ndarray, "z y x"]]]:
        """Each time's fields. A steady one repeats, and any other is NaN between its own times."""
        size = len(self.names) * math.prod(self.shape)
        for part in pieces(len(self.times.values), TILE_VALUES // size):
            fields = [self._at(name, run, self.times.values[part]) for name in self.names]
            for frame in zip(*fields, strict=True):
                yield dict(zip(self.names, frame, strict=True))

    def _at(self, name: str, run: int, times: np.ndarray) -> np.ndarray:
        grid = self.prediction.grids[name]
        own = self._lines[name].values if grid.time_dim else None
        frames, steps = np.nonzero(
            np.ones((len(times), 1)) if own is None else times[:, None] == own
        )
        out = np.full((len(times), *grid.shape), np.nan, grid.dtype)
        if len(steps):
            values = self._block(name, run, slice(steps.min(), steps.max() + 1))
            out[frames] = values[steps - steps.min()]
        order = [1 + self.grid.dims.index(dim) for dim in self.axes if dim]
        return out.transpose(0, *order).reshape(len(times), *self.shape)

    def _block(self, name: str, run: int, steps: slice) -> np.ndarray:
        grid = self.prediction.grids[name]
        block = (slice(run, run + 1), steps, *everything(grid.shape))
        out = np.empty((1, steps.stop - steps.start, *grid.shape), grid.dtype)
        size, (runs, *_) = self.prediction.block_cells(name)
        for tile in tiles(block, size // runs):
            out[within(tile, block)] = self.prediction.block(name, tile)
        return out[0]


def timeline(grid: Grid) -> Timeline:
    """An output's times: in days if they count from a date, and else as they are."""
    own = grid.positions(grid.time_dim or "")
    units, values = str(own.attrs.get("units", "")), own.values.astype(float)
    try:
        zero, one = cftime.num2date([0, 1], units, own.attrs.get("calendar", "standard"))
        start = datetime(*zero.timetuple()[:6])
    except ValueError:
        return Timeline(values, units.partition(" since ")[0], None)
    return Timeline(values * ((one - zero).total_seconds() / 86400), "days", start)


def paths_of_runs(prediction: Prediction, output: Path) -> list[Path]:
    """`output` with each run's label in place of {sample} or, for several, after its name."""
    labels = [re.sub(r"[/\\\0]|^\.+$", "_", label) for label in prediction.ensemble.labels]
    if len(set(labels)) < len(labels):  # such as iterations of one realization
        labels = [f"{label}-{position}" for position, label in enumerate(labels)]
    if SAMPLE not in str(output) and len(labels) > 1:
        output = output.with_stem(f"{output.stem}-{SAMPLE}")
    return [Path(str(output).replace(SAMPLE, label)) for label in labels]


def not_ours(path: Path | str) -> PartwiseError:
    return PartwiseError(
        f"{path} is in the way, and is no prediction that partwise wrote.\n"
        "Choose another --output, or delete it first."
    )
