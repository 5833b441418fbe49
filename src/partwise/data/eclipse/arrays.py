"""The variables of a case, each read a window at a time."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from partwise.data.arrays import Array
from partwise.data.eclipse.active import ActiveCells
from partwise.data.eclipse.corner_points import GEOMETRY, CornerPoints, corners_of, volumes
from partwise.data.eclipse.properties import DeckValues
from partwise.data.eclipse.series import KeywordSeries
from partwise.data.tiles import pieces, sliced
from partwise.storage import stored

SPACE = ("z", "y", "x")

_VALUES_AT_ONCE = 1 << 17  # so that they are still in cache when they are spread over the grid
_CORNER_CELLS = 1 << 14  # each has 24 coordinates, and several passes should stay in cache
_SHORT_READ = 1 << 14  # skipping fewer values than this saves nothing


@dataclass(frozen=True)
class _RangeArray(Array):
    """An array that reads rising ranges of positions, and so any index."""

    def _take(self, key: tuple[int | slice, ...]) -> Any:
        ranges, final = [], []
        for size, part in zip(self.shape, key, strict=True):
            kept = range(size)[part]
            if isinstance(kept, range):
                direction = 1 if kept.step > 0 else -1
                ranges.append(kept[::direction])
                final.append(slice(None, None, direction))
            else:
                ranges.append(range(kept, kept + 1))
                final.append(0)  # type: ignore[arg-type]
        out = np.empty([len(kept) for kept in ranges], self.dtype)
        if out.size:
            self._fill(out, *ranges)
        return out[tuple(final)]

    def _fill(self, out: np.ndarray, *ranges: range) -> None:
        raise NotImplementedError


@stored
@dataclass(frozen=True)
class CellArray(_RangeArray):
    """A keyword with a value for each active cell, or for each cell, at one step or at many."""

    values: KeywordSeries | DeckValues
    cells: ActiveCells
    absent: int = 0
    """The first steps, at which the file does not have it."""
    fill: bool = False

    @property
    def footprint(self) -> str:
        return self.cells.footprint

    def filled(self, fill: bool = True) -> Array:
        return replace(self, fill=fill)

    def _fill(self, out: np.ndarray, *ranges: range) -> None:
        if len(ranges) == len(SPACE):
            out, ranges = out[None], (range(1), *ranges)
        steps, z, y, x = ranges
        known = [step - self.absent for step in steps if step >= self.absent]
        out[: len(steps) - len(known)] = np.nan
        out = out[len(steps) - len(known) :]
        _, ny, nx = self.cells.shape
        skipped = (z.step * ny - (y[-1] + 1 - y[0])) * nx
        apart = skipped > _SHORT_READ and not self.chunks
        for layers in pieces(len(z), 1 if apart else len(z)):
            self._fill_layers(out[:, layers], known, z[layers], y, x)

    def _fill_layers(self, out: np.ndarray, steps: list[int], z: range, y: range, x: range) -> None:
        """Decode every row from the window's first to its last."""
        _, ny, nx = self.cells.shape
        first, last = z[0] * ny + y[0], z[-1] * ny + y[-1] + 1
        active = self.cells.rows(first, last)
        inactive = ~active
        every_cell = self.values.length == math.prod(self.cells.shape)
        start = first * nx if every_cell else self.cells.before(first)
        stop = start + (len(active) if every_cell else int(np.count_nonzero(active)))
        fill = self.fill and inactive.any()
        nearest = self.cells.nearest(first, last, every_cell) if fill else np.empty(0, int)
        low, high = int(nearest.min(initial=start)), int(nearest.max(initial=stop - 1)) + 1
        nearest -= low

        rows = np.full(len(active), np.nan, self.dtype)
        window = np.lib.stride_tricks.as_strided(
            rows,
            (z[-1] + 1 - z[0], y[-1] + 1 - y[0], nx),
            np.array([ny * nx, nx, 1]) * rows.itemsize,
        )[:: z.step, :: y.step, sliced(x)]
        for some in pieces(len(steps), _VALUES_AT_ONCE // max(high - low, 1)):
            block = self.values.read(steps[some], low, high)
            for target, values in zip(out[some], block, strict=True):
                own = values[start - low : stop - low]
                if every_cell:
                    np.copyto(rows, own, where=active)
                else:
                    rows[active] = own
                if fill:
                    rows[inactive] = values[nearest]
                target[...] = window


@stored
@dataclass(frozen=True)
class ActnumArray(_RangeArray):
    cells: ActiveCells

    @property
    def footprint(self) -> str:
        return self.cells.footprint

    def _fill(self, out: np.ndarray, *ranges: range) -> None:
        (z, y, x), (_, ny, nx) = ranges, self.shape
        layers = self.cells.rows(z[0] * ny, (z[-1] + 1) * ny).reshape(-1, ny, nx)
        out[...] = layers[:: z.step, sliced(y), sliced(x)]


@stored
@dataclass(frozen=True)
class GeometryArray(_RangeArray):
    """One of `GEOMETRY`, in every cell. Dual porosity has the grid's layers twice."""

    grid: CornerPoints
    quantity: str

    @property
    def footprint(self) -> str:
        return self.grid.fingerprint

    @np.errstate(over="ignore", invalid="ignore")  # an absurd corner spoils only its own cells
    def _fill(self, out: np.ndarray, *ranges: range) -> None:
        z, y, x = ranges
        nz, ny, nx = self.grid.shape
        pillars = self.grid.pillars()
        layers = np.array(z) % nz
        for some in pieces(nz, nz if self.chunks else _VALUES_AT_ONCE // (8 * ny * nx)):
            if not len(wanted := np.flatnonzero((layers >= some.start) & (layers < some.stop))):
                continue
            top = layers[wanted].min()
            depths = self.grid.depths(slice(top, layers[wanted].max() + 1))
            for batch in pieces(len(wanted), _CORNER_CELLS // (ny * nx)):
                own = depths[:, :, :, layers[wanted[batch]] - top]
                for part in pieces(len(y), _CORNER_CELLS // nx):
                    start, stop = y[part][0], y[part][-1] + 1
                    values = self._of(pillars[:, :, start : stop + 1], own[..., start:stop, :])
                    out[wanted[batch], part] = values[:, :: y.step, sliced(x)]

    def _of(self, pillars: np.ndarray, depths: np.ndarray) -> np.ndarray:
        if self.quantity == "CELL_DEPTH":
            return np.ascontiguousarray(depths).mean(axis=(0, 1, 2), dtype=float)
        if self.quantity == "BULK_VOLUME":
            return volumes(corners_of(pillars, depths))
        halfway = corners_of(pillars, depths.mean(axis=0, dtype=float, keepdims=True))
        return self.grid.on_map(halfway.mean(axis=(1, 2, 3)))[GEOMETRY.index(self.quantity)]


@stored
@dataclass(frozen=True)
class SummaryArray(_RangeArray):
    params: KeywordSeries
    position: int

    def _fill(self, out: np.ndarray, *ranges: range) -> None:
        out[...] = self.params.read(ranges[0], self.position, self.position + 1)[:, 0]


@stored
@dataclass(frozen=True)
class ConnectionArray(_RangeArray):
    connected: Annotated[np.ndarray, "connection zyx"]

    def _fill(self, out: np.ndarray, *ranges: range) -> None:
        out[...] = 0
        for cell in self.connected.tolist():
            if all(position in kept for position, kept in zip(cell, ranges, strict=True)):
                out[tuple(map(range.index, ranges, cell, strict=True))] = 1
