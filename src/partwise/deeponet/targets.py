"""What a DeepONet learns at each point of an output: a scaled value, from its coordinates."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.data.field import Field, StepReader
from partwise.data.tiles import TILE_VALUES, Window, everything, size_of, tiles
from partwise.deeponet.encoding import plain_scaling
from partwise.surrogate.axes import Axis, trunk_inputs
from partwise.surrogate.basis import Blocks, ModeBlock, Patch


@dataclass(frozen=True)
class Targets:
    """Values are scaled to a variance near 1, and predicted as factor * (branch . trunk)."""

    field: Field
    moments: Blocks
    axes: tuple[Axis, ...]
    plain: tuple[float, float] | None
    """The one offset and scale of all points, unless each has its own mean and spread."""
    unit: float
    counts: Annotated[np.ndarray, "step"]
    """The points to train on: the active ones, less those that the scaling settles."""
    active: int

    @classmethod
    def of(
        cls, field: Field, blocks: Sequence[ModeBlock], axes: tuple[Axis, ...], normalize: bool
    ) -> Targets:
        moments, sums = Blocks(tuple(blocks)), np.zeros((field.grid.steps, 5))
        level = None  # sums about a near value lose nothing
        for step in range(field.grid.steps):
            for window in tiles(everything(field.grid.shape), TILE_VALUES // 4):
                patch = moments.patch(step, window)
                mean = patch.mean[~np.isnan(patch.mean)].astype(float)
                spread = patch.modes[0].astype(float)
                if len(mean):
                    mean -= (level := mean[0] if level is None else level)
                    own = len(mean), np.count_nonzero(spread), spread @ spread
                    sums[step] += *own, mean.sum(), mean @ mean
                moments.block(step).release()
        active, varying, variance, total, squares = sums.sum(axis=0)
        if normalize:
            unit = math.sqrt(variance / max(varying, 1)) or 1.0
            return cls(field, moments, axes, None, unit, sums[:, 1].astype(int), int(active))
        overall = max((variance + squares) / active - (total / active) ** 2, 0)
        plain = plain_scaling(float((level or 0) + total / active), overall)
        return cls(field, moments, axes, plain, plain[1], sums[:, 0].astype(int), int(active))

    @property
    def loss_to_mse(self) -> float:
        """The factor from a loss to the mean squared error, in the data's units."""
        return self.unit**2 * int(self.counts.sum()) / self.active

    @property
    def width(self) -> int:
        """The number of the trunk's inputs."""
        return self.features(np.zeros(1, int)).shape[1]

    def features(self, points: np.ndarray) -> Annotated[np.ndarray, "point feature"]:
        """The trunk's inputs at points, which are numbered through steps and cells in C order."""
        grid = self.field.grid
        dims, shape = (grid.time_dim, *grid.dims), (grid.steps, *grid.shape)
        positions = np.unravel_index(points, shape)
        values = [axis.values[positions[dims.index(axis.dim)]] for axis in self.axes]
        return trunk_inputs(self.axes, values, points.shape)

    def tiles(self, runs: np.ndarray) -> Iterator[Tile]:
        """One pass over these runs."""
        grid, first = self.field.grid, 0
        windows = tiles(everything(grid.shape), TILE_VALUES // len(runs))
        for step, read in self.field.steps(runs, range(grid.steps)):
            for window in windows:
                yield self._tile(first, self.moments.patch(step, window), read, window)
                self.moments.block(step).release()
                first += size_of(window)

    def _tile(self, first: int, patch: Patch, read: StepReader, window: Window) -> Tile:
        if self.plain:
            offsets, factors = np.full(len(patch.mean), self.plain[0]), ~np.isnan(patch.mean)
        else:
            offsets, factors = patch.mean, patch.modes[0] / self.unit
        cells = factors.nonzero()[0]
        values = read(window) if len(cells) else np.empty((0, 0))
        return Tile(first, cells, factors, offsets, self.unit, values)


@dataclass(frozen=True)
class Tile:
    first: int
    """The number of its first point."""
    cells: Annotated[np.ndarray, "trained"]
    """Those to train on."""
    factors: Annotated[np.ndarray, "cell"]
    offsets: Annotated[np.ndarray, "cell"]
    unit: float
    values: Annotated[np.ndarray, "run cell"]

    def records(self, cells: np.ndarray, dtype: np.dtype) -> Annotated[np.ndarray, "point"]:
        """These cells' numbers, factors and scaled values."""
        found = np.empty(len(cells), dtype)
        found["point"], found["factor"] = self.first + cells, self.factors[cells]
        found["values"] = ((self.values.take(cells, axis=1) - self.offsets[cells]) / self.unit).T
        return found
