"""How far the truth may lie from a prediction."""

import itertools
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from partwise.data.tiles import Place, is_window, spread_evenly
from partwise.storage import stored
from partwise.surrogate.basis import ModeBlock
from partwise.surrogate.corrector import Corrections
from partwise.surrogate.validation import MOST_HELD

SAMPLED_LEVEL = 0.9
_LARGEST_SCORE = 1e3
_USUAL_SCORES = (-1.5, -0.55, 0, 0.55, 1.5)


@stored
@dataclass(frozen=True)
class Curve:
    """Straight between its knots, and level beyond them."""

    knots: np.ndarray
    values: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """As a sum of ramps, which for a few knots is three times as fast as `np.interp`."""
        found, ramp = np.full_like(x, self.values[0]), np.empty_like(x)
        for (low, high), rise in zip(
            itertools.pairwise(self.knots.tolist()), np.diff(self.values).tolist(), strict=True
        ):
            np.subtract(np.clip(x, low, high, out=ramp), low, out=ramp)
            found += np.multiply(np.divide(ramp, high - low, out=ramp), rise, out=ramp)
        return found


@dataclass(frozen=True)
class Usual:
    """In some cells of one step: the usual size of the error, and the training runs' spread."""

    error: Annotated[np.ndarray, "cell"]
    spread: Annotated[np.ndarray, "cell"]


@stored
@dataclass(frozen=True)
class ErrorSamples:
    """Held-out runs' errors, over half the width of their intervals, at some steps and cells."""

    values: Annotated[np.ndarray, "run step *grid"]
    steps: np.ndarray
    strides: tuple[int, ...]
    """Each stored cell stands for so many along each axis."""
    shifts: tuple[Curve, ...] = ()
    """For equal stretches of `steps`: what values with such errors lack of the true ones."""

    def shift(self, step: int, values: np.ndarray) -> np.ndarray:
        own = self.shifts[self._nearest(step) * len(self.shifts) // len(self.steps)]
        return np.interp(values, own.knots, own.values)

    def _nearest(self, step: int) -> int:
        return int(np.abs(self.steps - step).argmin())

    def at(
        self, step: int, window: Place, weights: Annotated[np.ndarray, "draw run"]
    ) -> Annotated[np.ndarray, "draw cell"]:
        """Combinations of the first runs' errors."""
        cells: Any = np.ogrid[window] if is_window(window) and window else window
        own = (along // stride for along, stride in zip(cells, self.strides, strict=True))
        found = self.values[: weights.shape[1], self._nearest(step)][:, *own]
        return weights @ found.reshape(len(found), -1).astype(np.float32)


@stored
@dataclass(frozen=True)
class ErrorModel:
    """Half an interval's width is quantile * usual error * exp(by_value + by_score).

    The two curves are of the predicted value, and of its distance from the mean in spreads.
    """

    maps: ModeBlock
    """For each stretch of `stride` steps: the usual error as its mean, the spread as its mode."""
    stride: int
    factors: Annotated[np.ndarray, "step"]
    """On the maps of a step's stretch."""
    by_value: Curve
    by_score: Curve
    quantiles: Curve
    least_spread: float
    """Coverage holds on average over the cells and steps that vary more than this."""
    runs: int
    """The held-out runs that calibrated it."""
    samples: ErrorSamples | None = None
    truncated: Corrections | None = None
    """What the modes leave of the training runs in `library_of`, if that is small enough."""

    def usual(self, step: int, window: Place, cells: slice = slice(None)) -> Usual:
        patch, factor = self.maps.patch(step // self.stride, window)[cells], self.factors[step]
        found = Usual(patch.mean.clip(0) * factor, patch.modes[0] * factor)
        self.maps.release()
        return found

    def reach(
        self,
        level: float,
        usual: Usual,
        mean: np.ndarray,
        values: Annotated[np.ndarray, "run cell"],
    ) -> Annotated[np.ndarray, "run cell"]:
        """Half the width of the interval around these predictions that holds this share."""
        factor = np.interp(level, self.quantiles.knots, self.quantiles.values)
        logs = self.by_value(values) + self.by_score(scores(values - mean, usual.spread))
        return np.exp(logs, out=logs) * (factor * usual.error).astype(logs.dtype)

    def fitted_errors(
        self, step: int, window: Place, mean: np.ndarray, weights: Annotated[np.ndarray, "draw run"]
    ) -> Annotated[np.ndarray, "draw cell"]:
        """At the RMS of `reach` over predictions that vary as the training runs do."""
        assert self.samples
        usual = self.usual(step, window)
        values = mean + np.outer(_USUAL_SCORES, usual.spread).astype(mean.dtype)
        reach = self.reach(SAMPLED_LEVEL, usual, mean, values).astype(float)
        return self.samples.at(step, window, weights) * np.sqrt(np.mean(reach**2, axis=0))


def library_of(train: int) -> np.ndarray:
    """The training runs whose own outputs take part in a match."""
    return spread_evenly(train, MOST_HELD)


def scores(anomalies: np.ndarray, spread: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        factors = np.divide(1, spread, np.zeros(spread.shape), where=spread > 0)
        return (anomalies * factors.astype(anomalies.dtype)).clip(-_LARGEST_SCORE, _LARGEST_SCORE)
