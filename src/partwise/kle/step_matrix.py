"""One time step of all runs as dask tasks, and its products with itself.

Rows are runs, training runs first. Each task reads all runs and one tile of cells.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Annotated, Any
from uuid import uuid4

import dask
import numpy as np
from dask.delayed import Delayed, delayed

from partwise.data.field import StepReader
from partwise.data.tiles import (
    CACHE_VALUES,
    TILE_VALUES,
    Window,
    everything,
    pieces,
    size_of,
    tiles,
)

_FEWEST_COLUMNS = 1024  # narrower products spend their time writing the result


class BadValues(Exception):
    """Some run has a value that is not finite, or other active cells than the rest."""


@dataclass(frozen=True)
class Products:
    """Sums over cells, with X the runs minus the first run and Q a basis for training runs."""

    gram: Annotated[np.ndarray, "run basis"]
    """X X^T Q."""
    variance: float
    """The training runs' sum of squares about their mean."""
    magnitude: float
    """The first run's sum of squares."""
    varying: tuple[np.ndarray, ...]
    """For each tile, the cells in which training runs differ."""

    def __add__(self, other: Products) -> Products:
        return Products(
            self.gram + other.gram,
            self.variance + other.variance,
            self.magnitude + other.magnitude,
            self.varying + other.varying,
        )


@dataclass(frozen=True)
class StepMatrix:
    read: StepReader
    runs: int
    train: int
    shape: tuple[int, ...]
    dtype: str
    root_weights: Annotated[np.ndarray, "cell"] | None = None
    """The square roots of the cells' weights (Eq 13)."""

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    def products(self, basis: np.ndarray | None, precision: type[np.floating]) -> Products:
        """One pass over the data. No `basis` means the identity; a basis must sum to zero."""
        parts = [task for task, _ in self._tasks(partial(_products, self.train, basis, precision))]
        (found,) = dask.compute(reduce(operator.add, parts), optimize_graph=False)
        if not np.isfinite(found.variance + found.magnitude):
            raise BadValues
        return found

    def centred(self, precision: type[np.floating]) -> list[tuple[Delayed, int]]:
        """The training runs about their mean, weighted, with zeros in inactive cells."""
        return self._tasks(partial(_centred, self.train, precision))

    def _tasks(self, work: Callable[..., Any]) -> list[tuple[Delayed, int]]:
        """For each tile: `work` on its weights and its values, and its number of cells."""
        found, start = [], 0
        for window in tiles(everything(self.shape), TILE_VALUES // self.runs):
            cells = slice(start, start := start + size_of(window))
            weights = None if self.root_weights is None else self.root_weights[cells]
            task = partial(_on_tile, partial(work, weights), self.read, window)
            found.append((delayed(task, name=_unique("tile"))(), size_of(window)))
        return found


def _on_tile(work: Callable[[np.ndarray], Any], read: StepReader, window: Window) -> Any:
    return work(read(window))


def _centred(
    train: int, precision: type[np.floating], root_weights: np.ndarray | None, tile: np.ndarray
) -> Annotated[np.ndarray, "train cell"]:
    with np.errstate(invalid="ignore", over="ignore"):
        values = np.subtract(tile[:train], tile[0], dtype=precision)
        values -= values.mean(axis=0)
    if root_weights is not None:
        values *= root_weights
    values[:, ~np.isfinite(values[0])] = 0  # bad values are left for `products` to find
    return values


def _unique(name: str) -> str:
    """A scheduler takes tasks of one name to be one task, even from different jobs."""
    return f"{name}-{uuid4().hex}"


def _products(
    train: int,
    basis: np.ndarray | None,
    precision: type[np.floating],
    root_weights: np.ndarray | None,
    tile: Annotated[np.ndarray, "run cell"],
) -> Products:
    """One tile's share. Any bad value leaves a sum that is not finite.

    Subtracting the first run is exact for close values, takes no pass for a mean, and leaves
    nothing large to cancel when the sums are centred in float64.
    """
    runs, cells = tile.shape
    gram = np.zeros((runs, runs if basis is None else basis.shape[1]))
    variance = magnitude = 0.0
    varying = np.zeros(cells, bool)
    columns = min(cells, max(CACHE_VALUES // runs, _FEWEST_COLUMNS))
    squares: np.ndarray = np.zeros(runs)
    buffer = np.empty((runs, columns), precision)
    basis = None if basis is None else basis.astype(precision)
    with np.errstate(invalid="ignore", over="ignore"):
        for part in pieces(cells, columns):
            block = tile[:, part]
            first = block[0].astype(np.float64)
            x = buffer[:, : len(first)]
            np.subtract(block, block[0], out=x, dtype=precision)
            if root_weights is not None:
                x *= root_weights[part].astype(precision)
                first *= root_weights[part]
            if (inactive := np.isnan(block[0])).any():
                if not np.isnan(np.fmax.reduce(block, axis=0)[inactive]).all():
                    magnitude = np.nan
                np.copyto(x, 0, where=inactive)
                first[inactive] = 0
            magnitude += first @ first

            varying[part] = x[1 : min(train, 4)].any(axis=0)  # a few runs mostly settle it
            if not (varying[part] | inactive).all():
                varying[part] = x[:train].any(axis=0)
                if not varying[part].any() and not x[train:].any():
                    continue
            if basis is None:
                gram += x @ x.T
            else:
                gram += x @ (x[:train].T @ basis)
                total = x[:train].sum(axis=0)
                squares += np.vecdot(x, x)
                variance -= total @ total / train
        if basis is None:
            squares, variance = gram.diagonal(), -gram[:train, :train].sum() / train
        variance += squares[:train].sum() if np.isfinite(squares).all() else np.nan
    return Products(gram, float(variance), float(magnitude), (varying,))
