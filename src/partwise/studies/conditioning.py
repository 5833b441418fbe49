"""One group's prior as the smoother sees it, and its members' weights.

The prior has three kinds of term: the surrogate's draws, its errors on held-out runs and, where
those matter beside the observations' own, the training runs as they were simulated. The draws are
many, and only the simulations hold what the surrogate cannot reproduce.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from partwise.data.tiles import spread_evenly
from partwise.kle.spectrum import principal_axes
from partwise.studies.members import Members, held_runs_of, picked
from partwise.studies.observations import Observations
from partwise.studies.smoother import Smoother, Terms
from partwise.surrogate.basis import ModalBasis
from partwise.surrogate.error_model import SAMPLED_LEVEL, Usual, library_of
from partwise.surrogate.model import OutputModel, Surrogate

_MOST_SIMULATED = 0.7  # of the prior, where the surrogate's errors dwarf the observations'
_TRUSTED_RUNS = 5  # with so many held-out runs, half of the error is taken to be unlike theirs
_COMPARED_AXES, _LIKE_MEAN, _LIKE_SPREAD = 3, 4.0, 1.7  # in standard errors, and as a factor


@dataclass(frozen=True)
class Weights:
    """Each member's, on the draws, on the training runs and on the held-out errors."""

    draws: np.ndarray
    chosen: Annotated[np.ndarray, "member"]
    """The draw that each starts from, among `draws`."""
    moves: Annotated[np.ndarray, "member axis"]
    terms: Annotated[np.ndarray, "draw axis"]
    level: Annotated[np.ndarray, "member"]
    """On every draw."""
    simulated: Annotated[np.ndarray, "member train"]
    errors: Annotated[np.ndarray, "member held"]

    def on(self, draws: np.ndarray) -> Annotated[np.ndarray, "member draw"]:
        rows = self.draws.searchsorted(draws).clip(max=len(self.draws) - 1)
        own = self.chosen[:, None] == rows
        found = self.moves @ self.terms[rows].T + own - own.mean(axis=0) + self.level[:, None]
        return found * (self.draws[rows] == draws)


@dataclass(frozen=True)
class Conditioning:
    draws: np.ndarray
    terms: Terms
    counts: tuple[int, int]
    """Of the terms that are draws, and of those that are training runs."""
    miss: Annotated[np.ndarray, "observation"]
    """The observations less the prior's mean."""
    smoother: Smoother
    variances: Annotated[np.ndarray, "observation"]
    """Of the observations' errors and the surrogate's."""

    @classmethod
    def of(
        cls,
        surrogate: Surrogate,
        label: str,
        observations: Observations,
        draws: np.ndarray,
        expected: Annotated[np.ndarray, "draw observation"],
        latent: Annotated[np.ndarray, "draw any"],
        with_errors: bool,
    ) -> Conditioning:
        models = {name: surrogate.groups[label].outputs[name] for name in observations.sites}
        noise, held = observations.errors**2, held_runs_of(surrogate, label) if with_errors else 0
        errors = _held_errors(models, observations, expected, held)
        own = np.sum(errors**2, axis=0) / max(held, 1)
        known, targets, share = expected[:0], latent[:0], 0.0
        if held and surrogate.has_modes:
            library = {name: simulated(model) for name, model in models.items()}
            if _alike(latent, found := np.hstack([*map(in_units, library.values())])):
                known, targets = (
                    observations.of(lambda name, *place: library[name].values(*place)),
                    found,
                )
                share = _MOST_SIMULATED * float(np.mean(own / (own + noise)))
        doubt, counts = _TRUSTED_RUNS / (_TRUSTED_RUNS + held), (len(draws), len(known), held)
        weights = np.repeat(
            np.divide([1 - share, share, (1 - share) * (1 - doubt)], np.maximum(counts, 1)), counts
        )
        runs, predicted = np.vstack([expected, known]), np.vstack([latent, targets])
        mean, centre = (weights[: len(runs)] @ values for values in (runs, predicted))
        terms = Terms(
            np.vstack([runs - mean, errors]),
            np.vstack([predicted - centre, np.zeros((held, len(centre)))]),
            weights,
            np.repeat([share < 0.1, share >= 0.1, False], counts),
        )
        same = observations.series[:, None] == observations.series
        unlike = errors.T @ errors / max(held, 1) * (0.9 * same + 0.1 * np.eye(len(same)))
        smoother = Smoother.of(terms, np.diag(noise) + (1 - share) * doubt * unlike)
        return cls(draws, terms, counts[:2], observations.values - mean, smoother, noise + own)

    @property
    def evidence(self) -> float:
        return self.smoother.evidence(self.miss) + np.log(len(self.draws))

    def weights(self, members: int, rng: np.random.Generator) -> Weights:
        """A member is a draw with errors, moved by what it misses. Their mean is exact."""
        draws, runs = np.cumsum(self.counts)
        chosen, observed = spread_evenly(draws, members), self.terms.observed
        errors = (
            picked(len(chosen), held, rng)
            if (held := len(observed) - runs)
            else np.zeros((len(chosen), 0))
        )
        errors = errors - errors.mean(axis=0)
        own = observed[chosen] - observed[chosen].mean(axis=0) + errors @ observed[runs:]
        moves, terms = self.smoother.moves(self.miss - own, rng), self.smoother.terms
        of_mean = np.outer(
            1 - moves @ terms[:runs].sum(axis=0), self.terms.weights[draws - 1 : runs]
        )
        library, errors = (
            moves @ terms[draws:runs].T + of_mean[:, 1:],
            errors + moves @ terms[runs:].T,
        )
        return Weights(
            self.draws, chosen, moves, terms[:draws], of_mean[:, 0], library, errors.astype("f4")
        )


def simulated(model: OutputModel) -> Members:
    """Training runs as they were simulated, as far as the surrogate keeps them."""
    assert isinstance(model.basis, ModalBasis)
    coefficients, left = model.basis.coefficients, model.error_model and model.error_model.truncated
    own = (replace(left, fields=left.fields.astype(np.float32)),) if left else ()
    return Members(model, coefficients[library_of(len(coefficients))], own)


def in_units(members: Members) -> Annotated[np.ndarray, "draw latent"]:
    """The coefficients, each by the share of the output's spread that it carries."""
    basis = members.model.basis
    sizes = np.linalg.norm(basis.temporal, axis=1).ravel() if isinstance(basis, ModalBasis) else 1.0
    return members.coefficients * sizes / (np.linalg.norm(sizes) or 1)


def _alike(draws: np.ndarray, runs: np.ndarray) -> bool:
    """Whether the training runs could be of the same prior, by the outputs' leading modes."""
    axes = principal_axes(runs - runs.mean(axis=0), _COMPARED_AXES)
    ours, theirs = draws @ axes, runs @ axes
    error = theirs.std(axis=0) * np.sqrt(1 / len(ours) + 1 / len(theirs))
    ratios = ours.std(axis=0) / theirs.std(axis=0)
    near = np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) < _LIKE_MEAN * error
    return bool(
        near.all() and (ratios < _LIKE_SPREAD).all() and (ratios[:1] > 1 / _LIKE_SPREAD).all()
    )


def _held_errors(
    models: dict[str, OutputModel], observations: Observations, expected: np.ndarray, held: int
) -> Annotated[np.ndarray, "held observation"]:
    """Held-out runs' errors at the observations, at the size that is usual for these draws."""
    found = np.zeros((held, len(observations.values)))
    for name, sites in observations.sites.items() if held else ():
        model, cells, steps = models[name], sites.cells, []
        own = model.error_model
        assert own and own.samples
        for step in sites.needed_steps:
            usual, mean = own.usual(step, cells), model.basis.block(step).patch(step, cells).mean
            samples = own.samples.at(step, cells, np.eye(held))
            steps.append(np.vstack([usual.error, usual.spread, mean, samples]))
        (error, spread, mean), errors = np.split(sites.of(np.stack(steps, axis=1)), [3])
        reach = own.reach(SAMPLED_LEVEL, Usual(error, spread), mean, expected[:, sites.rows])
        found[:, sites.rows] = errors * np.sqrt(np.mean(reach**2, axis=0))
    return found
