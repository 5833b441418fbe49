"""One pass over held-out runs: maps of their errors and of the spread, and a sample of points."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.calibration.samples import Sampler
from partwise.data.field import Field
from partwise.data.tiles import TILE_VALUES, Window, pieces, shape_of, size_of, tiles
from partwise.parallel import progress
from partwise.surrogate.basis import Patch
from partwise.surrogate.corrector import Corrections
from partwise.surrogate.model import OutputModel

_MAPPED_VALUES = 1 << 23
_READ_VALUES, _FEWEST_RUNS = 1 << 28, 24
_POINTS = 200_000


@dataclass(frozen=True)
class Rehearsal:
    """Runs, and what a model that had not seen them makes of them."""

    model: OutputModel
    runs: Annotated[np.ndarray, "run"]
    coefficients: Annotated[np.ndarray, "run latent"]
    corrections: Callable[[slice], Corrections | None]


@dataclass(frozen=True)
class Residuals:
    stride: int
    steps: np.ndarray
    """One from the middle of each stretch of `stride` steps."""
    runs: int
    error: Annotated[np.ndarray, "stretch *grid"]
    spread: Annotated[np.ndarray, "stretch *grid"]
    """The mean absolute error, and the RMS departure from the training mean."""
    points: Annotated[np.ndarray, "5 point"]
    """At random points of single runs: the absolute error, the prediction, its departure from the
    mean, and the two maps as the other runs make them. A new run has no part in the maps either.
    """
    sampler: Sampler


def measure_residuals(
    field: Field, rehearsal: Rehearsal, others: np.ndarray, seed: int
) -> Residuals:
    """`others` are further training runs, which make the spread more exact."""
    grid, model = field.grid, rehearsal.model
    cells, field = math.prod(grid.shape), field.filled(False)
    stride = math.ceil(grid.steps / max(_MAPPED_VALUES // cells, 1))
    steps = range(min(stride // 2, (grid.steps - 1) % stride), grid.steps, stride)
    most = max(_READ_VALUES // (len(steps) * cells), _FEWEST_RUNS)
    held, box = min(len(rehearsal.runs), most), model.basis.block(0).box
    others = others[: most - held]
    windows = tiles(box, TILE_VALUES // 2 // (held + len(others) + model.basis.modes))
    windows = windows if size_of(box) else []
    tally = _Tally(
        (len(steps), *grid.shape), _POINTS / max(held * len(steps) * size_of(box), 1), seed
    )

    sampler = Sampler(held, steps, grid.shape)

    def tiles_of(runs: np.ndarray) -> Iterator[tuple[int, Window, Patch, np.ndarray]]:
        for step, read in field.steps(runs, steps):
            for window in windows:
                yield step, window, model.basis.patch(step, window), read(window)
            model.basis.block(step).release()

    for some in progress(pieces(held, model.runs_at_once or held), f"calibrating {field.name}"):
        corrections = rehearsal.corrections(some)
        for step, window, patch, truth in tiles_of(rehearsal.runs[some]):
            scores = model.basis.scores(rehearsal.coefficients[some], step)
            values = model.values(
                patch, scores, corrections.at(step, window) if corrections else None
            )
            tally.add(step // stride, window, patch.mean, truth, values)
            sampler.add(some.start, step, window, truth, values)
    for step, window, patch, truth in tiles_of(others) if len(others) else ():
        tally.add(step // stride, window, patch.mean, truth)
    points = tally.points()
    return Residuals(stride, np.array(steps), held, *tally.maps(), points, sampler)


class _Tally:
    """Sums of absolute errors and of squared departures, and a random `share` of their terms."""

    def __init__(self, shape: tuple[int, ...], share: float, seed: int) -> None:
        self.sums, self.counts = np.zeros((2, *shape)), np.zeros((2, *shape), np.uint16)
        self.share, self.rng = share, np.random.default_rng(seed)
        self.places, self.terms = [np.zeros(0, int)], [np.zeros((4, 0))]

    def add(
        self,
        stretch: int,
        window: Window,
        mean: np.ndarray,
        truth: Annotated[np.ndarray, "run cell"],
        values: np.ndarray | None = None,
    ) -> None:
        block = (slice(stretch, stretch + 1), *window)
        self._sum(1, block, departures := truth - mean, 2)
        if values is None:
            return
        errors = truth - values
        self._sum(0, block, np.abs(errors, out=errors), 1)
        count = min(math.ceil(self.share * truth.size), truth.size)
        run, cell = np.divmod(self.rng.choice(truth.size, count, replace=False), truth.shape[1])
        error, value, own = (each[run, cell].astype(float) for each in (errors, values, departures))
        self.terms.append(np.array([error, value, value - mean[cell], own**2]))
        offsets = zip(block, np.unravel_index(cell, shape_of(block)), strict=True)
        index = [part.start + own for part, own in offsets]
        self.places.append(np.ravel_multi_index(index, self.sums.shape[1:]))

    def _sum(
        self, kind: int, block: Window, terms: Annotated[np.ndarray, "run cell"], power: int
    ) -> None:
        sums, counts = _powers(terms, power), np.full(terms.shape[1], len(terms), np.uint16)
        if (gaps := np.isnan(sums)).any():
            known = ~np.isnan(some := terms[:, gaps])
            sums[gaps], counts[gaps] = _powers(np.where(known, some, 0), power), known.sum(axis=0)
        self.sums[kind][block] += sums.reshape(shape_of(block))
        self.counts[kind][block] += counts.reshape(shape_of(block))

    def points(self) -> Annotated[np.ndarray, "5 point"]:
        places, (error, value, anomaly, square) = np.concatenate(self.places), np.hstack(self.terms)
        without = (self.sums.reshape(2, -1)[:, places] - [error, square]).clip(0)
        without /= self.counts.reshape(2, -1)[:, places].clip(2) - 1
        return np.array([error, value, anomaly, without[0], np.sqrt(without[1])])[
            :, ~np.isnan(error)
        ]

    def maps(self) -> tuple[np.ndarray, np.ndarray]:
        """They take the place of the sums."""
        self.sums /= self.counts.clip(1)
        return self.sums[0], np.sqrt(self.sums[1], out=self.sums[1])


def _powers(terms: Annotated[np.ndarray, "run cell"], power: int) -> Annotated[np.ndarray, "cell"]:
    return np.einsum("rc,rc->c", terms, terms, dtype=float) if power == 2 else terms.sum(0, float)
