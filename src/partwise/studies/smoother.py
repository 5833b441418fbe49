"""The ensemble smoother: how far each term of a prior moves a member towards the observations."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.linalg import solve_triangular

_INFLATIONS = 2.0 ** np.arange(16)
_CLEARLY_BETTER = 0.995


@dataclass(frozen=True)
class Terms:
    """Zero-mean departures whose weighted products sum to the prior's covariance."""

    observed: Annotated[np.ndarray, "term observation"]
    targets: Annotated[np.ndarray, "term any"]
    """What the observations should predict."""
    weights: Annotated[np.ndarray, "term"]
    judged: Annotated[np.ndarray, "term"]
    """Those that are left out in turn, to choose the inflation."""


@dataclass(frozen=True)
class Smoother:
    root: Annotated[np.ndarray, "observation observation"]
    """Of the errors' covariance."""
    terms: Annotated[np.ndarray, "term axis"]
    spreads: Annotated[np.ndarray, "axis"]
    axes: Annotated[np.ndarray, "axis observation"]
    """The SVD of the terms, in units of the errors."""
    inflation: float
    error: float
    """The mean squared error in the targets of the terms that were left out."""

    @classmethod
    def of(cls, terms: Terms, covariance: np.ndarray) -> Smoother:
        """Few terms show correlations by chance, so errors are inflated as far as that helps."""
        root, factors = np.linalg.cholesky(covariance), np.sqrt(terms.weights)[:, None]
        scaled = factors * solve_triangular(root, terms.observed.T, lower=True).T
        left, spreads, axes = np.linalg.svd(scaled, full_matrices=False)
        left, spreads, axes = left[:, (kept := spreads > 1e-4)], spreads[kept], axes[kept]
        targets, own = factors * terms.targets, left[terms.judged]
        moments = left.T @ targets

        def error(inflation: float) -> float:
            """Of the left-out terms, with what the observations' noise would add."""
            shares = spreads**2 / (spreads**2 + inflation)
            misses = targets[terms.judged] - (own * shares) @ moments
            misses /= (1 - own**2 @ shares).clip(1e-9)[:, None]
            noise = np.sum(moments.T**2 * (shares / spreads) ** 2)
            return float(np.sum(misses**2) / min(terms.weights[terms.judged].sum(), 1) + noise)

        errors = np.array([*map(error, _INFLATIONS)])
        best = np.argmax(_CLEARLY_BETTER * errors <= errors.min())
        return cls(root, factors * left, spreads, axes, _INFLATIONS[best], errors[best])

    @property
    def gains(self) -> Annotated[np.ndarray, "axis"]:
        return self.spreads / (self.spreads**2 + self.inflation)

    def along(
        self, misses: Annotated[np.ndarray, "member observation"]
    ) -> Annotated[np.ndarray, "member axis"]:
        return solve_triangular(self.root, misses.T, lower=True).T @ self.axes.T

    def moves(
        self, misses: Annotated[np.ndarray, "member observation"], rng: np.random.Generator
    ) -> Annotated[np.ndarray, "member axis"]:
        """Times `terms.T`, the weights on the terms. Each member observes with its own noise."""
        noise = rng.standard_normal((len(misses), len(self.spreads)))
        return (self.along(misses) + noise - noise.mean(axis=0)) * self.gains

    def evidence(self, miss: Annotated[np.ndarray, "observation"]) -> float:
        """The logarithm of the observations' density under a Gaussian prior, but for a constant."""
        along = self.axes @ (scaled := solve_triangular(self.root, miss, lower=True))
        distance = (scaled @ scaled - along @ along) / self.inflation
        distance += np.sum(along**2 / (self.spreads**2 + self.inflation))
        volume = np.log1p(self.spreads**2 / self.inflation).sum()
        return (
            -float(distance + volume + np.log(self.root.diagonal() ** 2 * self.inflation).sum()) / 2
        )
