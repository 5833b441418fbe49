"""Dealing an output's points into blocks on disk, of which training holds one at a time.

Each point goes to a block drawn at random. A uniform sample from a block is therefore a uniform
sample of all points, and the data is read once, in its own order, whatever its layout.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np

from partwise.data.tiles import CACHE_VALUES, pieces
from partwise.deeponet.recipe import Recipe
from partwise.deeponet.targets import Targets
from partwise.errors import PartwiseError
from partwise.parallel import progress

_WHOLE_VALUES = 1 << 26  # an output of this size is one block
_BLOCK_VALUES = 1 << 23
_FEWEST_POINTS = 4096  # in a block
_KEPT_BLOCKS = (8, 128)  # the fewest and the most
_WATCHED_POINTS = 2048
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Table:
    """Points in strata: one, or one for each step. Zeros fill each stratum up, and add no error."""

    values: Annotated[np.ndarray, "run stratum*slot"]
    factors: Annotated[np.ndarray, "stratum*slot"]
    features: Annotated[np.ndarray, "stratum*slot feature"]
    counts: Annotated[np.ndarray, "stratum"]


@dataclass(frozen=True)
class Deck:
    """The blocks that were kept, and a few points at which to watch the errors."""

    targets: Targets
    folder: Path
    record: np.dtype
    counts: Annotated[np.ndarray, "block stratum"]
    shares: Annotated[np.ndarray, "stratum"]
    """Each stratum's weight in the loss."""
    watched: Annotated[np.ndarray, "point"]

    @property
    def slots(self) -> int:
        return int(self.counts.max())

    def table(self, number: int, runs: np.ndarray) -> Table:
        """A block's values, for these of the dealt runs."""
        records = np.memmap(self.folder / str(number), self.record, "r")
        return self._table(records, runs, self.counts[number], self.slots)

    def watched_table(self, runs: np.ndarray) -> Table:
        return self._table(self.watched, runs, np.array([len(self.watched)]), len(self.watched))

    def _table(
        self, records: np.ndarray, runs: np.ndarray, counts: np.ndarray, slots: int
    ) -> Table:
        size, width = len(counts) * slots, self.targets.width
        shapes = (len(runs), size), size, (size, width)
        values, factors, features = (np.zeros(shape, np.float32) for shape in shapes)
        for stratum, own in enumerate(np.split(records, counts.cumsum()[:-1])):
            for part in pieces(len(own), CACHE_VALUES // (len(runs) + width)):
                place = slice(stratum * slots + part.start, stratum * slots + part.stop)
                values[:, place] = own["values"][part].take(runs, axis=1).T
                factors[place] = own["factor"][part]
                features[place] = self.targets.features(own["point"][part])
        return Table(values, factors, features, counts.copy())


def deal(
    targets: Targets,
    runs: np.ndarray,
    recipe: Recipe,
    uses: int,
    rng: np.random.Generator,
    folder: Path,
) -> Deck:
    """Read these runs once. Training will draw the recipe's points `uses` times."""
    grid, total = targets.field.grid, int(targets.counts.sum())
    strata = np.arange(grid.steps) if recipe.per_step else np.zeros(grid.steps, int)
    blocks, kept = _block_counts(targets, len(runs), recipe, uses)
    chosen = _evenly_spaced(targets, recipe) if recipe.sampling == "uniform" else None
    record = np.dtype([("point", "i8"), ("factor", "f4"), ("values", "f4", (len(runs),))])
    counts, watched = np.zeros((kept, strata[-1] + 1), int), []
    watch = np.sort(rng.choice(total, min(total, _WATCHED_POINTS), replace=False))
    passed, size = 0, math.prod(grid.shape)
    for tile in progress(targets.tiles(runs), f"sampling {targets.field.name}"):
        if not len(cells := tile.cells):
            continue
        own = slice(*np.searchsorted(watch, [passed, passed + len(cells)]))
        watched.append(tile.records(cells[watch[own] - passed], record))
        if chosen is None:
            numbers = rng.integers(blocks, size=len(cells))
        else:
            numbers = ~np.isin(passed + np.arange(len(cells)), chosen) * 1
        passed += len(cells)
        order = np.flatnonzero(numbers < kept)
        order = order[np.argsort(numbers[order], kind="stable")]
        sizes = np.bincount(numbers[order], minlength=kept)
        counts[:, strata[tile.first // size]] += sizes
        for number, part in enumerate(np.split(tile.records(cells[order], record), sizes.cumsum())):
            if len(part):
                with (folder / str(number)).open("ab") as file:
                    file.write(part.data)
    shares = np.bincount(strata, targets.counts) / total
    return Deck(targets, folder, record, counts, shares, np.concatenate(watched))


def _block_counts(targets: Targets, runs: int, recipe: Recipe, uses: int) -> tuple[int, int]:
    """Into how many blocks the points are dealt, and how many of those training can use."""
    field, total = targets.field, int(targets.counts.sum())
    cost = runs + targets.width  # the values held for each point
    if total * cost <= _WHOLE_VALUES:
        return 1, 1
    strata = field.grid.steps if recipe.per_step else 1
    wanted = total if isinstance(recipe.points, str) else min(recipe.points * strata, total)
    size = max(_BLOCK_VALUES // cost, min(_FEWEST_POINTS, _WHOLE_VALUES // cost), 2 * wanted)
    if min(size, total) * cost > 2 * _WHOLE_VALUES:
        raise PartwiseError(
            f"{field.name} has {total:,} points in each of {runs:,} runs, and {wanted:,} of them "
            f"do not fit in memory.\nSet points to {max(_WHOLE_VALUES // cost // strata, 1):,} "
            "or far fewer."
        )
    blocks = 1 if recipe.sampling == "uniform" else math.ceil(total / size)
    return blocks, min(blocks, int(np.clip(uses * wanted // (size * runs), *_KEPT_BLOCKS)))


def _evenly_spaced(targets: Targets, recipe: Recipe) -> np.ndarray:
    """The same points for every step of training, as positions among those to train on."""
    grid, counts = targets.field.grid, targets.counts
    shape = grid.shape if recipe.per_step else (grid.steps, *grid.shape)
    line = sum(size > 1 for size in shape) <= 1
    sizes = counts if recipe.per_step else counts.sum(keepdims=True)
    starts = sizes.cumsum() - sizes
    points = sizes if isinstance(recipe.points, str) else sizes.clip(max=recipe.points)
    strata = zip(starts, sizes, points, strict=True)
    return np.concatenate([start + lattice(size, count, line) for start, size, count in strata])


def lattice(size: int, points: int, line: bool) -> Annotated[np.ndarray, "point"]:
    """Distinct positions below `size` that cover a line, ends included, or a grid in C order."""
    if line or not points:
        return np.linspace(0, size - 1, points).round().astype(int)
    # One from each equal stretch. Equal strides would line up with the rows, whatever their length.
    edges = np.arange(points + 1) * size // points
    return edges[:-1] + (np.diff(edges) * ((0.5 + np.arange(points) * _GOLDEN) % 1)).astype(int)
