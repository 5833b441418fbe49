"""Scalar inputs sampled from the posterior, where one linear step would miss it.

This is sequential Monte Carlo: the likelihood comes in by shares, and after each the draws are
resampled and take Metropolis steps along the differences between other draws.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import repeat
from typing import Annotated

import numpy as np
from scipy.special import logsumexp, ndtri, softmax

from partwise.studies.conditioning import Conditioning
from partwise.studies.members import predicted, shares_of
from partwise.studies.observations import Observations
from partwise.studies.priors import Prior, is_costly

LAST_SHARE = 0.2  # of the likelihood: the linear step takes it, and corrects the surrogate's errors
_MOST_STAGES, _EFFECTIVE = 40, 0.5  # a stage leaves this share of the draws' effective number
_STEPS, _ACCEPTED = (6, 30), 0.25


def needs_focus(prior: Prior, groups: Mapping[str, Conditioning]) -> bool:
    """Whether all inputs are scalars, and a line through them misses by more than the errors."""
    if prior.surrogate.dataset.inputs.keys() - prior.scalars.keys() or is_costly(prior.surrogate):
        return False

    def misses(group: Conditioning) -> float:
        x, y = _table(prior)[group.draws], group.terms.observed[: len(group.draws)]
        x = np.column_stack([np.ones(len(x)), (x - x.mean(axis=0)) / x.std(axis=0).clip(1e-300)])
        return np.mean((y - x @ np.linalg.lstsq(x, y)[0]) ** 2 / group.covariance.diagonal())

    return max(map(misses, groups.values())) > 1


def focused(
    prior: Prior,
    groups: Mapping[str, Conditioning],
    observations: Observations,
    rng: np.random.Generator,
) -> tuple[Prior, dict[str, float]]:
    """The draws given all of the likelihood but its `LAST_SHARE`, and each group's log evidence.

    The prior is taken as each scalar's own distribution, joined by their correlation of ranks.
    """
    table, ends = _table(prior), np.cumsum([own.shape[1] for own in prior.scalars.values()])[:-1]
    scalars = dict(zip(prior.scalars, np.hsplit(table, ends), strict=True))  # views of the table
    moved = replace(prior, scalars=scalars)
    return moved, {k: _focus(moved, table, own, observations, rng) for k, own in groups.items()}


def _focus(
    prior: Prior,
    table: np.ndarray,
    group: Conditioning,
    observations: Observations,
    rng: np.random.Generator,
) -> float:
    """Write one group's new draws into the prior's `table` of scalars, and give its evidence."""
    place = np.ix_(group.draws, np.flatnonzero(np.ptp(table[group.draws], axis=0)))
    values, count = np.sort(table[place], axis=0).T, len(group.draws)
    knots = ndtri((np.arange(count) + 0.5) / count)
    whitening = np.linalg.inv(np.linalg.cholesky(group.covariance))
    shares = [own[np.isin(own, group.draws)] for own in shares_of(prior)]

    def log_likelihood(scores: np.ndarray) -> Annotated[np.ndarray, "draw"]:
        table[place] = np.transpose([*map(np.interp, scores.T, repeat(knots), values)])
        found = np.empty(len(prior))
        for draws in (own for own in shares if len(own)):
            expected = observations.of(predicted(prior, draws, observations.sites).values)
            found[draws] = np.square((expected - observations.values) @ whitening.T).sum(axis=1)
        return -np.nan_to_num(found[group.draws], nan=np.inf) / 2

    order = np.lexsort((rng.random(table[place].shape), table[place]), axis=0)  # ties at random
    scores, evidence = _tempered(knots[order.argsort(axis=0)], log_likelihood, rng)
    log_likelihood(scores)
    return evidence


def _tempered(
    scores: Annotated[np.ndarray, "draw entry"],
    log_likelihood: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> tuple[Annotated[np.ndarray, "draw entry"], float]:
    """From draws of a Gaussian prior about 0. The number is the log of the mean likelihood."""
    count, entries = scores.shape
    precision = np.linalg.pinv(scores.T @ scores / count, hermitian=True)
    logs, taken, evidence, reach = log_likelihood(scores), 0.0, 0.0, entries**-0.5
    for _ in range(_MOST_STAGES):
        left = 1 - LAST_SHARE - taken
        for share in left * 0.7 ** np.arange(100):
            weights = softmax(share * logs)
            if 1 / (weights @ weights) >= _EFFECTIVE * count:
                break
        evidence += logsumexp(share * logs) - np.log(count)
        chosen, taken = rng.choice(count, count, p=weights), taken + share
        scores, logs = scores[chosen], logs[chosen]
        for _ in range(int(np.clip(2 * entries, *_STEPS))):
            first, second = scores[rng.integers(count, size=(2, count))]
            tried = scores + reach * rng.exponential(size=(count, 1)) * (first - second)
            gains = taken * ((own := log_likelihood(tried)) - logs)
            gains += np.vecdot(scores - tried, (scores + tried) @ precision) / 2
            better = gains > -rng.exponential(size=count)
            scores[better], logs[better] = tried[better], own[better]
            reach *= np.exp(2 * (better.mean() - _ACCEPTED))
        if share == left:
            break
    return scores, evidence


def _table(prior: Prior) -> Annotated[np.ndarray, "draw entry"]:
    return np.hstack([*prior.scalars.values()])
