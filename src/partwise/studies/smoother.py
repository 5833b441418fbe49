"""The ensemble smoother: how far each term of a prior moves a member towards the observations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.linalg import solve_triangular

_INFLATIONS = 2.0 ** np.arange(16)
_CLEARLY_BETTER = 0.998

Terms = Annotated[np.ndarray, "term observation"]


@dataclass(frozen=True)
class Smoother:
    root: Annotated[np.ndarray, "observation observation"]
    """Of the errors' covariance."""
    terms: Annotated[np.ndarray, "term axis"]
    spreads: Annotated[np.ndarray, "axis"]
    axes: Annotated[np.ndarray, "axis observation"]
    """The SVD of the terms, in units of the errors."""
    inflation: float = 1.0

    @classmethod
    def of(cls, terms: Terms, weights: np.ndarray, covariance: np.ndarray) -> Smoother:
        """The terms' products, with these weights, sum to the prior's covariance."""
        root, factors = np.linalg.cholesky(covariance), np.sqrt(weights)[:, None]
        scaled = factors * solve_triangular(root, terms.T, lower=True).T
        left, spreads, axes = np.linalg.svd(scaled, full_matrices=False)
        kept = spreads > 1e-4
        return cls(root, factors * left[:, kept], spreads[kept], axes[kept])

    def moves(
        self, misses: Annotated[np.ndarray, "member observation"], rng: np.random.Generator
    ) -> Annotated[np.ndarray, "member axis"]:
        """Times `terms.T`, the weights on the terms. Each member observes with its own noise."""
        noise = rng.standard_normal((len(misses), len(self.spreads)))
        scaled = solve_triangular(self.root, misses.T, lower=True).T @ self.axes.T
        return (
            (scaled + noise - noise.mean(axis=0))
            * self.spreads
            / (self.spreads**2 + self.inflation)
        )

    def evidence(self, miss: Annotated[np.ndarray, "observation"]) -> float:
        """The logarithm of the observations' density under a Gaussian prior, but for a constant."""
        along = self.axes @ (scaled := solve_triangular(self.root, miss, lower=True))
        distance = (scaled @ scaled - along @ along) / self.inflation
        distance += np.sum(along**2 / (self.spreads**2 + self.inflation))
        volume = np.log1p(self.spreads**2 / self.inflation).sum()
        return (
            -float(distance + volume + np.log(self.root.diagonal() ** 2 * self.inflation).sum()) / 2
        )


def best_inflation(runs: Terms, targets: np.ndarray, covariance: np.ndarray) -> float:
    """The factor on the errors with which runs that are left out have their targets predicted best.

    Few runs show correlations by chance, and larger errors make less of those.
    """
    count, targets = len(runs), targets - targets.mean(axis=0)
    own = Smoother.of(runs - runs.mean(axis=0), np.full(count, 1 / count), covariance)
    left = own.terms * np.sqrt(count)
    moments = left.T @ targets

    def error(inflation: float) -> float:
        shares = own.spreads**2 / (own.spreads**2 + inflation)
        misses = (targets - (left * shares) @ moments) / (1 - 1 / count - left**2 @ shares).clip(
            1e-9
        )[:, None]
        return float(np.sum(misses**2) + np.sum(moments.T**2 * (shares / own.spreads) ** 2))

    errors = np.array([*map(error, _INFLATIONS)])
    return float(_INFLATIONS[np.argmax(_CLEARLY_BETTER * errors <= errors.min())])
