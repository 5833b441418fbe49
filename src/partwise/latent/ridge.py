"""Ridge regression for many penalties at once, and its cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.kle.spectrum import eigenpairs

PENALTIES = 10.0 ** np.arange(-9, 3.1, 0.5)  # beside features whose variances sum to about 1


@dataclass(frozen=True)
class Ridge:
    """A regression with a free intercept, factored so that each penalty costs one product."""

    centre: Annotated[np.ndarray, "feature"]
    eigenvalues: Annotated[np.ndarray, "axis"]
    axes: Annotated[np.ndarray, "feature axis"]
    moments: Annotated[np.ndarray, "axis target"]
    intercept: Annotated[np.ndarray, "target"]

    @classmethod
    def fit(
        cls, x: Annotated[np.ndarray, "run feature"], y: Annotated[np.ndarray, "run target"]
    ) -> Ridge:
        centre = x.mean(axis=0)
        x = x - centre
        if x.shape[0] >= x.shape[1]:
            eigenvalues, axes = eigenpairs(x.T @ x)
        else:
            eigenvalues, left = eigenpairs(x @ x.T)
            axes = x.T @ left / np.sqrt(eigenvalues)
        return cls(centre, eigenvalues, axes, axes.T @ (x.T @ y), y.mean(axis=0))

    def weights(self, penalty: float) -> Annotated[np.ndarray, "feature target"]:
        return self.axes / (self.eigenvalues + penalty) @ self.moments

    def predict(
        self, x: Annotated[np.ndarray, "run feature"], penalty: float | np.ndarray
    ) -> Annotated[np.ndarray, "*penalty run target"]:
        damping = self.eigenvalues + np.asarray(penalty)[..., None, None]
        return (x - self.centre) @ self.axes / damping @ self.moments + self.intercept


def held_out_errors(
    features: Sequence[Annotated[np.ndarray, "train feature"]],
    held: Sequence[Annotated[np.ndarray, "train"]],
    targets: Annotated[np.ndarray, "train target"],
    penalty: float | np.ndarray = PENALTIES,
) -> Annotated[np.ndarray, "*penalty target"]:
    """The mean squared error over the held-out runs of all folds."""
    total = sum(
        ((Ridge.fit(x[~out], targets[~out]).predict(x[out], penalty) - targets[out]) ** 2).sum(
            axis=-2
        )
        for x, out in zip(features, held, strict=True)
    )
    return np.asarray(total) / np.sum(held)
