"""Some held-out runs' whole fields of errors, at a bounded size, for studies to draw from."""

import math
from typing import Annotated, Any

import numpy as np

from partwise.data.tiles import Window, shape_of
from partwise.surrogate.error_model import SAMPLED_LEVEL, Curve, ErrorModel, ErrorSamples
from partwise.surrogate.model import OutputModel

_VALUES = 1 << 23
_RUNS, _FEWEST_STEPS = (32, 128), 8
_LARGEST = 20  # half-widths
_FEWEST_COMPARED, _LOOKED_AT = 5000, 1 << 18
_PILE, _AT_END = 0.05, 1e-4  # this share of the values, within this share of their range
_SHARES = np.linspace(0.001, 0.999, 256)

Sampled = Annotated[np.ndarray, "run step cell"]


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

    def scaled(self, model: ErrorModel, output: OutputModel) -> ErrorSamples:
        """So that the intervals hold as large a share of these as of new runs' errors."""
        errors, values = self.found.reshape(*self.found.shape[:3], -1)
        points = tuple(own.ravel() for own in np.meshgrid(*self.cells, indexing="ij"))
        covered, reach = np.zeros(errors.shape[1:], bool), np.zeros(errors.shape)
        for number, step in enumerate(self.steps):
            block = output.basis.block(step)
            usual, mean = model.usual(step, points), block.patch(step, points).mean
            block.release()
            reach[:, number] = model.reach(SAMPLED_LEVEL, usual, mean, values[:, number])
            covered[number] = usual.spread > model.least_spread
        truth = errors + values if _piles_up(errors, values, reach) else None
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            np.divide(errors, reach, out=errors)
        np.copyto(errors, 0, where=~(reach > 0))
        sizes = np.abs(errors[:, covered])
        sizes = sizes[np.isfinite(sizes)]
        errors /= (np.quantile(sizes, SAMPLED_LEVEL) if sizes.size else 0) or 1
        found = np.nan_to_num(errors, copy=False).clip(-_LARGEST, _LARGEST).astype(np.float16)
        shifts = () if truth is None else _shifts(output, truth, values, reach, found)
        shape = self.found.shape[1:]
        return ErrorSamples(found.reshape(shape), np.array(self.steps), self.strides, shifts)


def _piles_up(errors: Sampled, values: Sampled, reach: Sampled) -> bool:
    """Whether many true values lie at an end of their range, as a saturation's do at 0."""
    some = np.random.default_rng(0).integers(errors.size, size=min(errors.size, _LOOKED_AT))
    truth = errors.flat[some] + values.flat[some]
    truth = truth[(reach.flat[some] > 0) & np.isfinite(truth)]
    if len(truth) < _FEWEST_COMPARED:
        return False
    least, low, high, most = np.quantile(truth, [0, _PILE, 1 - _PILE, 1])
    return bool(min(low - least, most - high) < _AT_END * (most - least))


def _shifts(
    output: OutputModel, truth: Sampled, values: Sampled, reach: Sampled, errors: Sampled
) -> tuple[Curve, ...]:
    """For equal stretches of the steps: what gives drawn values the true ones' distribution.

    A prediction blurs a front, and errors that are drawn do not sharpen it again. Too many cells
    would then pass a low threshold.
    """
    known, curves = (reach > 0) & np.isfinite(truth), []
    steps = known.shape[1]
    count = int(np.clip(known.sum() // _FEWEST_COMPARED, 1, steps))
    for number in range(count):
        some = np.arange(steps) * count // steps == number
        others = np.roll(errors[:, some], 1, axis=0)  # as in a study: another run's, or opposite
        others[::2] *= -1
        drawn, own = output.bounded(values[:, some] + reach[:, some] * others), known[:, some]
        ours, theirs = (
            np.quantile(np.sort(each[own]), _SHARES) if own.any() else np.zeros(1)
            for each in (drawn, truth[:, some])
        )
        knots, first = np.unique(ours, return_index=True)
        curves.append(Curve(knots, theirs[first] - knots))
    return tuple(curves)
