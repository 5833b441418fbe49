"""The ensemble smoother: posterior members as linear combinations of the prior's draws."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.linalg import solve_triangular

from partwise.data.tiles import spread_evenly

_INFLATIONS = 2.0 ** np.arange(16)
_CLEARLY_BETTER = 0.99


@dataclass(frozen=True)
class Smoother:
    """In the axes along which the predicted observations vary, in units of their errors."""

    draws: Annotated[np.ndarray, "draw axis"]
    """Orthonormal."""
    spreads: Annotated[np.ndarray, "axis"]
    innovation: Annotated[np.ndarray, "axis"]
    """The observations less the prior's mean."""
    inflation: float
    evidence: float
    """The logarithm of the observations' density under a Gaussian prior, but for a constant."""

    @classmethod
    def of(
        cls,
        predicted: Annotated[np.ndarray, "draw observation"],
        observed: np.ndarray,
        covariance: Annotated[np.ndarray, "observation observation"],
        targets: Annotated[np.ndarray, "draw any"],
    ) -> Smoother:
        """Few draws show correlations by chance, so errors are inflated while that helps to predict
        the `targets` of draws that are left out.
        """
        root, mean, count = np.linalg.cholesky(covariance), predicted.mean(axis=0), len(predicted)
        scaled = solve_triangular(
            root, np.vstack([observed, predicted]).T - mean[:, None], lower=True
        ).T
        draws, spreads, axes = np.linalg.svd(scaled[1:] / math.sqrt(count - 1), full_matrices=False)
        kept = spreads > 1e-4
        draws, spreads, innovation = draws[:, kept], spreads[kept], axes[kept] @ scaled[0]
        errors = [_left_out_error(draws, spreads, targets, own) for own in _INFLATIONS]
        inflation = _INFLATIONS[np.argmax(np.multiply(errors, _CLEARLY_BETTER) <= min(errors))]
        distance = (scaled[0] @ scaled[0] - innovation @ innovation) / inflation
        distance += np.sum(innovation**2 / (spreads**2 + inflation))
        volume = (
            np.log1p(spreads**2 / inflation).sum()
            + 2 * np.log(root.diagonal() * inflation**0.5).sum()
        )
        return cls(draws, spreads, innovation, float(inflation), -float(distance + volume) / 2)

    def weights(self, members: int, rng: np.random.Generator) -> Weights:
        """Each member is a draw that has been moved to fit observations with errors of its own.

        Together they have the mean that all draws give.
        """
        count = len(self.draws)
        chosen, noise = (
            spread_evenly(count, members),
            rng.standard_normal((min(members, count), len(self.spreads))),
        )
        own = self.draws[chosen] * self.spreads * math.sqrt(count - 1) + noise
        gains = self.spreads / (self.spreads**2 + self.inflation) / math.sqrt(count - 1)
        return Weights(chosen, (self.innovation - own + own.mean(axis=0)) * gains, self.draws)


@dataclass(frozen=True)
class Weights:
    chosen: Annotated[np.ndarray, "member"]
    moves: Annotated[np.ndarray, "member axis"]
    draws: Annotated[np.ndarray, "draw axis"]

    def on(self, draws: np.ndarray) -> Annotated[np.ndarray, "member draw"]:
        """Over all draws, each member's sum to 1."""
        own = self.chosen[:, None] == draws
        return self.moves @ self.draws[draws].T + own - own.mean(axis=0) + 1 / len(self.draws)


def _left_out_error(
    draws: np.ndarray, spreads: np.ndarray, targets: np.ndarray, inflation: float
) -> float:
    """Of the regression on the predicted observations, with what their noise would add."""
    count, targets = len(draws), targets - targets.mean(axis=0)
    shares, moments = spreads**2 / (spreads**2 + inflation), draws.T @ targets
    leverage = draws**2 @ shares + 1 / count
    errors = (targets - (draws * shares) @ moments) / (1 - leverage[:, None]).clip(1e-9)
    return float(np.sum(errors**2) + np.sum(moments.T**2 * (shares / spreads) ** 2))
