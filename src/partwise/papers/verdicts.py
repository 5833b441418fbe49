"""A claim as a bound on a ratio, and its verdict from that ratio's 95% interval."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

HOLDS, FAILS, OPEN = "holds", "does not hold", "not settled at this scale"
_TIMING_NOISE = 2.0  # what a busy machine does to a ratio of two times


@dataclass(frozen=True)
class Ratio:
    value: float
    low: float
    high: float

    @classmethod
    def of_pairs(cls, numerators: np.ndarray, denominators: np.ndarray) -> Ratio:
        """The geometric mean over test runs or seeds, with Student's interval of its logarithm."""
        logs = np.log(np.ravel(numerators) / np.ravel(denominators))
        count, mean = len(logs), logs.mean()
        half = stdtrit(count - 1, 0.975) * logs.std(ddof=1) / count**0.5 if count > 1 else np.inf
        return cls(*np.exp([mean, mean - half, mean + half]).tolist())

    @classmethod
    def of_times(cls, numerator: float, denominator: float) -> Ratio:
        value = numerator / denominator
        return cls(value, value / _TIMING_NOISE, value * _TIMING_NOISE)


@dataclass(frozen=True)
class Claim:
    text: str
    measure: str
    """What the ratio is of."""
    ratio: Ratio
    bound: float
    above: bool = False
    """Whether the claim needs the ratio above its bound, and not below."""
    testable: bool = True
    """False where the models are too poorly trained for their differences to mean anything."""

    @property
    def verdict(self) -> str:
        below, above = self.ratio.high < self.bound, self.ratio.low > self.bound
        if not self.testable or not (below or above):
            return OPEN
        return HOLDS if above == self.above else FAILS


def claims_table(study: str, scale: str, claims: Iterable[Claim]) -> pd.DataFrame:
    rows = (
        {
            "study": study,
            "claim": claim.text,
            "measure": claim.measure,
            "value": claim.ratio.value,
            "low": claim.ratio.low,
            "high": claim.ratio.high,
            "needs": f"{'above' if claim.above else 'below'} {claim.bound:g}",
            "verdict": claim.verdict,
            "scale": scale + "; too little training to judge" * (not claim.testable),
        }
        for claim in claims
    )
    return pd.DataFrame(rows)
