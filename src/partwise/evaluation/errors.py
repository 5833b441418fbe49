"""The errors of each test run at each step, summed a tile at a time."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from partwise.data.field import Field, StepReader
from partwise.data.tiles import CACHE_VALUES, TILE_VALUES, Window, everything, pieces, tiles
from partwise.parallel import in_order, progress
from partwise.storage import stored
from partwise.surrogate.basis import Patch
from partwise.surrogate.corrector import Corrections
from partwise.surrogate.model import OutputModel

PerStep = Annotated[np.ndarray, "run step"]

LEVEL = 0.9
SUMS, _LARGEST = 11, 7
_CHECKED_VALUES = 1 << 22


@stored
@dataclass(frozen=True)
class Errors:
    """Sums over active cells, and one maximum."""

    cells: PerStep
    squared: PerStep
    absolute: PerStep
    mean_squared: PerStep
    """The squared error of predicting the training mean."""
    truncation_squared: PerStep
    """The squared error of the run's own projection on the modes, or NaN without modes."""
    total: PerStep
    total_squared: PerStep
    """Of the true values themselves."""
    largest: PerStep
    """The largest absolute error (Eq 24)."""
    checked: PerStep
    """The cells, of those that vary, in which the interval was checked."""
    covered: PerStep
    width: PerStep

    @classmethod
    def joined(cls, groups: list[Errors]) -> Errors:
        return cls(
            *map(np.concatenate, zip(*(vars(group).values() for group in groups), strict=True))
        )

    def per_run(self, sums: PerStep) -> Annotated[np.ndarray, "run"]:
        """A sum as a mean over each run's cells and steps."""
        return sums.sum(axis=1) / self.cells.sum(axis=1)


def measure_errors(
    field: Field,
    runs: np.ndarray,
    model: OutputModel,
    predicted: Annotated[np.ndarray, "run latent"],
    projected: Annotated[np.ndarray, "run latent"] | None = None,
    corrections: Corrections | None = None,
) -> Errors:
    """Compare the runs with the fields of their predicted and of their own coefficients."""
    grid, basis = field.grid, model.basis
    windows = tiles(everything(grid.shape), TILE_VALUES // (len(runs) + basis.modes))
    sums = np.zeros((SUMS, len(runs), grid.steps))
    own_cells = field.has_own_cells
    stride = len(runs) * grid.steps * math.prod(grid.shape) // _CHECKED_VALUES | 1
    steps = field.filled(False).steps(runs, range(grid.steps))
    for step, read in progress(steps, f"evaluating {field.name}", grid.steps):
        scores = [basis.scores(own, step) for own in (predicted, projected) if own is not None]
        work = partial(_tile, model, step, read, scores, corrections, own_cells, stride)
        sums[:, :, step] = _combined(list(in_order(work, windows)))
    return Errors(*sums)


def _tile(
    model: OutputModel,
    step: int,
    read: StepReader,
    scores: list[np.ndarray],
    corrections: Corrections | None,
    own_cells: bool,
    stride: int,
    window: Window,
) -> Annotated[np.ndarray, "sum run"]:
    truth, added = read(window), corrections.at(step, window) if corrections else None
    patch, parts = model.basis.patch(step, window), [np.zeros((SUMS, len(truth)))]

    def correction(cells: slice | np.ndarray) -> np.ndarray | None:
        return None if added is None else added[:, cells]

    for part in pieces(truth.shape[1], max(CACHE_VALUES // 4 // len(truth), 256)):
        active = ~np.isnan(patch.mean[part])
        cells = part if active.all() else part.start + active.nonzero()[0]
        if (values := truth[:, cells]).size:
            inactive = np.isnan(values) if own_cells else None
            parts.append(_sums(model, patch[cells], values, inactive, correction(cells), *scores))
    if model.error_model:
        cells = slice(step % stride, None, stride)
        some, values, usual = (
            patch[cells],
            truth[:, cells],
            model.error_model.usual(step, window, cells),
        )
        predicted = model.values(some, scores[0], correction(cells))
        lower, upper = (model.end(level, usual, some, predicted) for level in (-LEVEL, LEVEL))
        checked = (usual.spread > model.error_model.least_spread) & ~np.isnan(values - predicted)
        terms = checked, (lower <= values) & (values <= upper), upper - lower
        parts[0][-3:] = [own.sum(axis=1, dtype=float, where=checked) for own in terms]
    model.basis.block(step).release()
    return _combined(parts)


def _sums(
    model: OutputModel,
    patch: Patch,
    truth: np.ndarray,
    inactive: np.ndarray | None,
    correction: np.ndarray | None,
    predicted: np.ndarray,
    projected: np.ndarray | None = None,
) -> Annotated[np.ndarray, "sum run"]:
    """The fields of `Errors`, in its order. `inactive` has each run's own such cells."""
    cells = np.full(len(truth), truth.shape[1])
    truth = truth.astype(np.result_type(truth, patch.mean), copy=False)
    ones = np.ones(truth.shape[1], truth.dtype)
    error = model.values(patch, predicted, correction).astype(truth.dtype, copy=False)
    error -= truth
    np.abs(error, out=error)
    anomaly = truth - patch.mean
    truncation = np.full((len(truth), 1), np.nan)
    if projected is not None:
        truncation = patch.anomalies(projected)
        truncation -= anomaly
    level = patch.mean[0].astype(truth.dtype)  # sums about a near value lose nothing in float32
    shifted = truth - level
    if inactive is not None:
        cells -= inactive.sum(axis=1)
        for terms in (error, anomaly, shifted, *([] if projected is None else [truncation])):
            terms[inactive] = 0
    total, squared = (shifted @ ones).astype(float), np.vecdot(shifted, shifted)
    return np.array(
        [
            cells,
            np.vecdot(error, error),
            error @ ones,
            np.vecdot(anomaly, anomaly),
            np.vecdot(truncation, truncation),
            total + cells * float(level),
            squared + (2 * total + cells * float(level)) * float(level),
            error.max(axis=1),
            *np.zeros((3, len(truth))),
        ]
    )


def _combined(parts: list[np.ndarray]) -> np.ndarray:
    stack = np.array(parts)
    sums = stack.sum(axis=0)
    sums[_LARGEST] = stack[:, _LARGEST].max(axis=0)
    return sums
