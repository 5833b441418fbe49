"""Some held-out runs' whole fields of errors, at a bounded size, for studies to draw from."""

from __future__ import annotations

import math
from typing import Annotated, Any

import numpy as np

from partwise.data.tiles import Window, shape_of
from partwise.surrogate.error_model import SAMPLED_LEVEL, ErrorModel, ErrorSamples

_VALUES = 1 << 23
_RUNS, _FEWEST_STEPS = (32, 128), 8
_LARGEST = 20  # half-widths


class Sampler:
    def __init__(self, runs: int, steps: range, shape: tuple[int, ...]) -> None:
        cells = math.prod(shape)
        runs = min(runs, int(np.clip(_VALUES // (len(steps) * cells), *_RUNS)))
        self.steps = steps[
            :: -math.ceil(len(steps) / max(_VALUES // (runs * cells), _FEWEST_STEPS))
        ]
        strides, sizes = np.ones(len(shape), int), np.array(shape, int)
        while runs * len(self.steps) * (-(-sizes // strides)).prod() > _VALUES:
            strides[np.argmax(sizes / strides)] += 1
        self.strides = tuple(strides.tolist())
        self.cells = [
            np.minimum(np.arange(n // 2, size + n // 2, n), size - 1)
            for size, n in zip(shape, self.strides, strict=True)
        ]
        self.found = np.zeros((2, runs, len(self.steps), *map(len, self.cells)))
        """The errors, and the predictions."""

    def add(
        self, first: int, step: int, window: Window, *fields: Annotated[np.ndarray, "run cell"]
    ) -> None:
        """The truth and the prediction, of the runs from the `first` on."""
        count = min(len(fields[0]), self.found.shape[1] - first)
        if step not in self.steps or count <= 0:
            return
        pairs = [*zip(self.cells, window, strict=True)]
        target: list[Any] = [
            slice(*own.searchsorted([part.start, part.stop])) for own, part in pairs
        ]
        source = np.ix_(*(own[t] - w.start for (own, w), t in zip(pairs, target, strict=True)))
        truth, values = (
            own[:count].reshape(count, *shape_of(window))[:, *source] for own in fields
        )
        found = self.found[:, first : first + count, self.steps.index(step)]
        found[:, :, *target] = truth - values, values

    def scaled(self, model: ErrorModel, basis: Any) -> ErrorSamples:
        """So that the intervals hold as large a share of these as of new runs' errors."""
        errors, values = self.found.reshape(*self.found.shape[:3], -1)
        points = tuple(own.ravel() for own in np.meshgrid(*self.cells, indexing="ij"))
        covered = np.zeros(errors.shape[1:], bool)
        for number, step in enumerate(self.steps):
            usual, mean = model.usual(step, points), basis.block(step).patch(step, points).mean
            basis.block(step).release()
            reach = model.reach(SAMPLED_LEVEL, usual, mean, values[:, number])
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                errors[:, number] = np.where(reach > 0, errors[:, number] / reach, 0)
            covered[number] = usual.spread > model.least_spread
        sizes = np.abs(errors[:, covered])
        sizes = sizes[np.isfinite(sizes)]
        errors /= (np.quantile(sizes, SAMPLED_LEVEL) if sizes.size else 0) or 1
        found = np.nan_to_num(errors).clip(-_LARGEST, _LARGEST).astype(np.float16)
        return ErrorSamples(found.reshape(self.found.shape[1:]), np.array(self.steps), self.strides)
