"""What a linear update misses of the posterior mean, by kernel regression on its residuals."""

from typing import Annotated

import numpy as np

from partwise.data.tiles import spread_evenly
from partwise.kle.spectrum import principal_axes
from partwise.studies.smoother import Smoother, Terms
from partwise.surrogate.kernel import squared_distances

_MOST_RUNS = 2000
_JUDGED_AXES = 100
_PENALTIES = (30.0, 10.0, 3.0, 1.0, 0.1)
_WORTH_IT = 0.98  # of the error with the penalty before
_CLEAR_SIGNAL = 8  # in variances of the errors: weaker axes fade from the distances


def curvature(
    smoother: Smoother,
    terms: Terms,
    runs: int,
    miss: Annotated[np.ndarray, "observation"],
    rng: np.random.Generator,
) -> Annotated[np.ndarray, "term"]:
    """Weights that shift all members alike. They are zero unless left-out runs gain from them.

    The first `runs` terms are runs, and those with the most weight come last.
    """
    rows = np.union1d(spread_evenly(runs, _MOST_RUNS), np.arange(runs)[-_MOST_RUNS // 10 :])
    spreads, judged = smoother.spreads, terms.judged[rows]
    along = smoother.along(terms.observed[rows]) + rng.standard_normal((len(rows), len(spreads)))
    moves = along * smoother.gains
    residuals = terms.targets[rows] - moves @ (smoother.terms.T @ terms.targets)
    residuals = residuals @ principal_axes(residuals, _JUDGED_AXES)

    places = np.vstack([along, smoother.along(miss[None])])
    places *= spreads**1.5 / (spreads**2 + _CLEAR_SIGNAL)
    usual = np.square(places[:-1]).sum(axis=1).mean() or 1.0
    kernel = np.exp(-squared_distances(places, places[:-1]) / (2 * usual))
    eigenvalues, vectors = np.linalg.eigh(kernel[:-1])
    rotated, least = vectors.T @ residuals, np.square(residuals[judged]).sum()
    factors = np.zeros(len(rows))
    for penalty in _PENALTIES:
        inverse = vectors / (eigenvalues + penalty)
        misses = inverse[judged] @ rotated / np.vecdot(inverse, vectors)[judged, None]
        if (error := np.square(misses).sum()) < _WORTH_IT * least:
            factors, least = inverse @ (kernel[-1] @ vectors), error
    weights = -smoother.terms @ (factors @ moves)
    weights[rows] += factors
    return weights
