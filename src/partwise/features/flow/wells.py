"""Wells and open boundaries, and the few periods into which their schedule is cut."""

import itertools
from dataclasses import dataclass
from functools import cache
from typing import Annotated, NamedTuple

import numpy as np

from partwise.features.flow.rock import Geology, Names
from partwise.storage import stored

_MOST_PERIODS = 3  # each costs a solve
_MOST_CUTS = 60
_SAME_PATTERN = 0.05  # of the rates' squares: what the periods' own proportions may leave


@stored
@dataclass(frozen=True)
class Series:
    """A value in each step: `base`, plus `gain` times an input."""

    base: Annotated[np.ndarray, "step"]
    input: str = ""
    gain: float = 1.0

    def of(self, geology: Geology) -> Annotated[np.ndarray, "step"]:
        if not self.input:
            return self.base
        return self.base + self.gain * in_steps(geology.inputs[self.input], len(self.base))


def in_steps(values: np.ndarray, steps: int) -> Annotated[np.ndarray, "step"]:
    """Values that cover the same time, less any for the initial state."""
    values = np.nan_to_num(np.ravel(values).astype(float))
    values = values[len(values) == steps + 1 > 1 :]
    return values[((np.arange(steps) + 0.5) * len(values) / steps).astype(int)]


class Source(NamedTuple):
    """A well in one run and period."""

    cells: Annotated[np.ndarray, "connection"]
    """Positions among the active cells."""
    factors: Annotated[np.ndarray, "connection"]
    value: float
    held: bool


@stored
@dataclass(frozen=True)
class Well:
    """An open boundary is a well that is held at a pressure, and injects no tracer."""

    cells: Annotated[np.ndarray, "connection"]
    factors: Annotated[np.ndarray, "connection"]
    permeability: Names
    value: Series
    """Its rate or, if it is `held`, its pressure."""
    is_open: Series
    held: bool
    fluid: str = ""
    """What it injects: `light` or `heavy`."""
    connections: str = ""
    """An input that is 1 in its cells, in place of `cells`."""

    def source(self, geology: Geology, places: np.ndarray, days: np.ndarray) -> Source:
        """Averaged over the steps, each by its days in the period."""
        cells, factors = self.cells, self.factors
        if self.connections:
            cells = np.flatnonzero(geology.inputs[self.connections] > 0)
            factors = np.full(len(cells), factors.mean())
        factors = factors * geology.product(self.permeability, cells)
        kept = (places[cells] >= 0) & (factors > 0)
        share = self.is_open.of(geology) * days / days.sum()
        value = float(share @ self.value.of(geology))
        if self.held:
            factors, value = factors * share.sum(), value / (share.sum() or 1)
        return Source(places[cells[kept]], factors[kept], value, self.held)


def periods_of(rates: Annotated[np.ndarray, "step well"], days: np.ndarray) -> tuple[int, ...]:
    """The step before which each period ends. Within one, the wells keep their proportions.

    Steps after the last in which any well flows belong to none.
    """
    weighted = rates * np.sqrt(days)[:, None]
    last = 1 + int(max(np.flatnonzero(weighted.any(axis=1)), default=len(days) - 1))

    @cache
    def misfit(start: int, end: int) -> float:
        return float(np.sum(np.linalg.svdvals(weighted[start:end])[1:] ** 2))

    def total(ends: tuple[int, ...]) -> float:
        return sum(itertools.starmap(misfit, itertools.pairwise([0, *ends])))

    cuts = range(1, last, 1 + last // _MOST_CUTS)
    for count in range(min(_MOST_PERIODS, len(cuts) + 1)):
        ends = min(((*own, last) for own in itertools.combinations(cuts, count)), key=total)
        if total(ends) <= _SAME_PATTERN * np.sum(weighted**2):
            break
    return ends
