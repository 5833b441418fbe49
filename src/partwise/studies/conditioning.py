"""One group's prior as the smoother sees it, and its members' weights.

The prior has three kinds of term: the surrogate's draws, its errors on held-out runs and, where
those matter beside the observations' own, the training runs as they were simulated. The draws are
many, and only the simulations hold what the surrogate cannot reproduce.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from partwise.data.tiles import Points, spread_evenly
from partwise.kle.spectrum import principal_axes, reciprocal
from partwise.studies.curvature import curvature
from partwise.studies.members import Members, held_runs_of, picked
from partwise.studies.observations import Observations
from partwise.studies.smoother import Smoother, Terms
from partwise.surrogate.basis import ModalBasis
from partwise.surrogate.error_model import library_of
from partwise.surrogate.model import OutputModel, Surrogate

_MOSTLY_SIMULATED = 0.7  # of the prior, where the surrogate's errors dwarf the observations'
_ALL_SIMULATED, _CLEARLY_BETTER = 0.995, 0.9  # the draws come from those runs, and so look better
_TRUSTED_RUNS = 5  # with so many held-out runs, half of the error is taken to be unlike theirs
_COMPARED_AXES, _LIKE_MEAN, _LIKE_SPREAD = 3, 4.0, 1.7  # in standard errors, and as a factor


@dataclass(frozen=True)
class Weights:
    """Each member's, on the draws, on the training runs and on the held-out errors."""

    draws: np.ndarray
    chosen: Annotated[np.ndarray, "member"]
    """The draw that each starts from, among `draws`. Past their end, it is a training run."""
    moves: Annotated[np.ndarray, "member axis"]
    terms: Annotated[np.ndarray, "draw axis"]
    level: Annotated[np.ndarray, "member"]
    """On every draw."""
    shift: Annotated[np.ndarray, "draw"]
    """Of every member."""
    simulated: Annotated[np.ndarray, "member train"]
    errors: Annotated[np.ndarray, "member held"]

    def on(self, draws: np.ndarray) -> Annotated[np.ndarray, "member draw"]:
        rows = self.draws.searchsorted(draws).clip(max=len(self.draws) - 1)
        own = self.chosen[:, None] == rows
        found = self.moves @ self.terms[rows].T + own - own.mean(axis=0) + self.level[:, None]
        return (found + self.shift[rows]) * (self.draws[rows] == draws)


@dataclass(frozen=True)
class Seen:
    """The three kinds of term, at the observations or at the probes."""

    draws: Annotated[np.ndarray, "draw site"]
    runs: Annotated[np.ndarray, "train site"]
    errors: Annotated[np.ndarray, "held site"]

    @classmethod
    def of(
        cls, models: dict[str, OutputModel], sites: Observations, draws: np.ndarray, held: int
    ) -> Seen:
        if not held:
            return cls(draws, draws[:0], draws[:0])
        runs = draws[:0]
        if all(isinstance(own.basis, ModalBasis) for own in models.values()):
            runs = sites.of(lambda name, *place: simulated(models[name]).values(*place))
        return cls(
            draws,
            runs,
            sites.of(lambda name, steps, cells: _held_errors(models[name], steps, cells, held)),
        )

    @property
    def variances(self) -> Annotated[np.ndarray, "site"]:
        """Of the draws with their errors."""
        return self.draws.var(axis=0) + np.square(self.errors).sum(axis=0) / max(
            len(self.errors), 1
        )

    def standardised(self, probes: Observations) -> Seen:
        """So that all outputs vary alike. A cell that is ever inactive counts for nothing."""
        variances, centre = self.variances, self.draws.mean(axis=0)
        factors = np.isfinite(variances).astype(float)
        for own in probes.sites.values():
            factors[own.rows] *= reciprocal(np.sqrt(np.nansum(variances[own.rows], keepdims=True)))
        parts = self.draws - centre, self.runs - centre, self.errors
        return Seen(*(np.nan_to_num(own * factors) for own in parts))

    def departures(self, weights: np.ndarray, runs: int) -> tuple[np.ndarray, np.ndarray]:
        """The prior's mean, and the terms, with so many of the training runs."""
        values = np.vstack([self.draws, self.runs[:runs]])
        mean = weights[: len(values)] @ values
        return mean, np.vstack([values - mean, self.errors])


@dataclass(frozen=True)
class Conditioning:
    draws: np.ndarray
    terms: Terms
    share: float
    """The training runs', of the prior."""
    runs: int
    """The terms that are draws or training runs."""
    miss: Annotated[np.ndarray, "observation"]
    """The observations less the prior's mean."""
    smoother: Smoother
    covariance: Annotated[np.ndarray, "observation observation"]
    """Of the observations' errors and the surrogate's."""

    @classmethod
    def of(
        cls,
        surrogate: Surrogate,
        label: str,
        sites: tuple[Observations, Observations],
        draws: np.ndarray,
        expected: Sequence[Annotated[np.ndarray, "draw site"]],
        with_errors: bool,
        likelihood: float = 1,
    ) -> Conditioning:
        """`sites` are the observations and the probes, at which the draws give `expected`.

        `likelihood` is the share of it that the draws have not taken in yet.
        """
        models, (observations, probes) = surrogate.groups[label].outputs, sites
        noise, held = observations.errors**2, held_runs_of(surrogate, label) if with_errors else 0
        seen, probed = (Seen.of(models, *own, held) for own in zip(sites, expected, strict=True))
        probed = probed.standardised(probes)
        covariance = seen.errors.T @ seen.errors / max(held, 1)
        doubt = _TRUSTED_RUNS / (_TRUSTED_RUNS + held)
        unlike = doubt * covariance * (observations.series[:, None] == observations.series)
        covariance = np.diag(noise) + (1 - doubt) * covariance + unlike
        own = np.diag(noise) + covariance * (1 / likelihood - 1)

        def mixed(share: float) -> Conditioning:
            counts = len(draws), len(seen.runs) * (share > 0), held
            totals = np.array([1 - share, share, (1 - share) * (1 - doubt)])
            weights = np.repeat(totals / np.maximum(counts, 1), counts)
            (mean, observed), (_, targets) = (
                s.departures(weights, counts[1]) for s in (seen, probed)
            )
            judged = np.repeat([share < 0.1, share >= 0.1, share < 0.1], counts)
            terms = Terms(observed, targets, weights, judged)
            smoother = Smoother.of(terms, own + (1 - share) * unlike)
            miss = observations.values - mean
            return cls(draws, terms, share, sum(counts[:2]), miss, smoother, covariance)

        if likelihood < 1 or not len(seen.runs) or not _alike(probed):
            return mixed(0)
        usual = mixed(_MOSTLY_SIMULATED * float(np.mean(1 - noise / covariance.diagonal())))
        if usual.share < _MOSTLY_SIMULATED / 2:
            return usual
        other = mixed(_ALL_SIMULATED)
        return other if other.smoother.error < _CLEARLY_BETTER * usual.smoother.error else usual

    @property
    def evidence(self) -> float:
        return self.smoother.evidence(self.miss) + np.log(len(self.draws))

    def weights(self, members: int, rng: np.random.Generator) -> Weights:
        """A member is a draw with errors, or a training run, moved by what it misses.

        Their mean is exact.
        """
        draws, runs, observed = len(self.draws), self.runs, self.terms.observed
        chosen, held = spread_evenly(draws, members), len(observed) - runs
        errors = np.zeros((len(chosen), held))
        if self.share == _ALL_SIMULATED:
            chosen = draws + np.arange(len(chosen)) % (runs - draws)
        elif held:
            errors = picked(len(chosen), held, rng)
            errors -= errors.mean(axis=0)
        own = observed[chosen] - observed[chosen].mean(axis=0) + errors @ observed[runs:]
        moves, terms = self.smoother.moves(self.miss - own, rng), self.smoother.terms
        shift = curvature(self.smoother, self.terms, runs, self.miss, rng)
        rest = 1 - moves @ terms[:runs].sum(axis=0) - shift[:runs].sum()
        of_mean = np.outer(rest, self.terms.weights[draws - 1 : runs])
        library, moved = np.split(moves @ terms[draws:].T + shift[draws:], [runs - draws], axis=1)
        starts = chosen[:, None] == np.arange(draws, runs)
        library += of_mean[:, 1:] + starts - starts.mean(axis=0)
        of_draws = terms[:draws], of_mean[:, 0], shift[:draws]
        return Weights(self.draws, chosen, moves, *of_draws, library, (errors + moved).astype("f4"))


def simulated(model: OutputModel) -> Members:
    """Training runs as they were simulated, as far as the surrogate keeps them."""
    assert isinstance(model.basis, ModalBasis)
    coefficients, left = model.basis.coefficients, model.error_model and model.error_model.truncated
    own = (replace(left, fields=left.fields.astype(np.float32)),) if left else ()
    return Members(model, coefficients[library_of(len(coefficients))], own)


def _alike(probed: Seen) -> bool:
    """Whether the training runs could be of the same prior, by their leading modes."""
    axes = principal_axes(probed.runs - probed.runs.mean(axis=0), _COMPARED_AXES)
    along = Seen(probed.draws @ axes, probed.runs @ axes, probed.errors @ axes)
    spread = along.runs.std(axis=0)
    error = spread * np.sqrt(1 / len(along.draws) + 1 / len(along.runs))
    ratios = np.sqrt(along.variances) / spread
    near = np.abs(along.draws.mean(axis=0) - along.runs.mean(axis=0)) < _LIKE_MEAN * error
    return bool(
        near.all() and (ratios < _LIKE_SPREAD).all() and (ratios[:1] > 1 / _LIKE_SPREAD).all()
    )


def _held_errors(
    model: OutputModel, steps: list[int], cells: Points, held: int
) -> Annotated[np.ndarray, "held step cell"]:
    """Held-out runs' errors, as `OutputModel.with_errors` adds them once they are fitted."""
    own, found = model.error_model, []
    assert own
    for step in steps:
        mean = model.basis.block(step).patch(step, cells).mean
        found.append(own.fitted_errors(step, cells, mean, np.eye(held)))
    return np.stack(found, axis=1)
