"""Each cell's mean, spread, percentiles and probabilities over draws that come in batches."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any

import numpy as np

from partwise.data.grid import Grid
from partwise.data.orientation import depth_axis
from partwise.data.tiles import Window, everything, shape_of, tiles
from partwise.parallel import in_order, progress
from partwise.storage import release
from partwise.studies import scratch
from partwise.studies.members import Batch

_TILE_VALUES = 1 << 22

Values = Annotated[np.ndarray, "draw step cell"]
Observer = Callable[[Batch, Window, Values], Callable[[], None]]
"""Runs on a thread, and returns what the caller then does to note the result."""


def observe(batch: Batch, name: str, grid: Grid, observers: Sequence[Observer]) -> None:
    """Show an output to the observers, in windows that reach through the whole depth."""
    unit = tuple(size if n == depth_axis(grid) else 1 for n, size in enumerate(grid.shape))
    windows = tiles(everything(grid.shape), _TILE_VALUES // (len(batch) * grid.steps), unit)

    def work(window: Window) -> list[Callable[[], None]]:
        values = batch.values(name, range(grid.steps), window)
        return [observer(batch, window, values) for observer in observers]

    for notes in progress(in_order(work, windows), f"summarising {name}", len(windows)):
        for note in notes:
            note()


class Statistics:
    """Percentiles are exact within a batch, and averaged over batches."""

    def __init__(
        self, grid: Grid, percentiles: Sequence[float], thresholds: Sequence[float]
    ) -> None:
        self.shares, self.thresholds = np.array(percentiles) / 100, thresholds
        shape = (grid.steps, *grid.shape)
        self.mean, self.std = (scratch.zeros(shape, grid.dtype) for _ in range(2))
        self.percentiles = scratch.zeros((len(percentiles), *shape), grid.dtype)
        self.exceedance = scratch.zeros((len(thresholds), *shape))
        self._counts = np.zeros(grid.shape, np.int32)

    def __call__(self, batch: Batch, window: Window, values: Values) -> Callable[[], None]:
        ranked = np.ascontiguousarray(values.transpose(1, 2, 0))
        ranked.sort()  # NaN comes last
        counts = np.count_nonzero(~np.isnan(ranked[-1]), axis=-1)
        known = counts.clip(1)
        # These places give median-unbiased estimates, so that batches can be averaged.
        places = (np.outer(known + 1 / 3, self.shares) - 2 / 3).clip(0, known[:, None] - 1)[None]
        low, high = (
            np.take_along_axis(ranked, end(places).astype(int), -1) for end in (np.floor, np.ceil)
        )
        percentiles = np.moveaxis(low + (places % 1) * (high - low), -1, 0)
        above = [np.count_nonzero(ranked > level, axis=-1) / known for level in self.thresholds]
        least = ranked[..., 0].astype(float)
        ranked -= ranked[..., :1].copy()
        np.fmax(ranked, 0, out=ranked)
        shift = ranked.sum(axis=-1, dtype=float) / known
        squares = np.einsum("scd,scd->sc", ranked, ranked, dtype=float) - known * shift**2
        found = [least + shift, squares.clip(0), percentiles, np.reshape(above, (-1, *least.shape))]
        shaped = [own.reshape(*own.shape[:-1], *shape_of(window)) for own in found]
        return lambda: self._merge(window, counts.reshape(shape_of(window)), *shaped)

    def _merge(self, window: Window, counts: np.ndarray, *found: np.ndarray) -> None:
        mean, squares, *others = found
        place: Any = (..., *window)
        before = self._counts[place].copy()
        self._counts[place] += counts
        total, old = before + counts, np.nan_to_num(self.mean[place]).astype(float)
        share, empty = counts / total.clip(1), np.where(total > 0, 0, np.nan)
        gap = np.where(counts > 0, mean - old, 0)
        squares = squares + gap**2 * before * share
        squares += np.nan_to_num(self.std[place]).astype(float) ** 2 * (before - 1).clip(0)
        self.std[place] = np.sqrt(squares / (total - 1).clip(1)) + empty
        for array, new in zip(
            (self.mean, self.percentiles, self.exceedance), (mean, *others), strict=True
        ):
            array[place] = (
                np.nan_to_num(array[place]) * (1 - share) + np.nan_to_num(new) * share + empty
            )
        for array in self:
            release(array)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.mean, self.std, self.percentiles, self.exceedance))
