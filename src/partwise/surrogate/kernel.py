"""A Gaussian process's mean, as a map from input scores to output coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.data.tiles import CACHE_VALUES, pieces
from partwise.storage import stored


def _gaussian(squared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    value = np.exp(-squared / 2)
    return value, -value / 2


def _matern_52(squared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    decay = np.exp(-(r := np.sqrt(5 * squared)))
    return (1 + r + r * r / 3) * decay, -5 / 6 * (1 + r) * decay


def _matern_32(squared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    decay = np.exp(-(r := np.sqrt(3 * squared)))
    return (1 + r) * decay, -1.5 * decay


def _exponential(squared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    decay = np.exp(-(r := np.sqrt(squared)))
    return decay, -decay / (2 * np.maximum(r, 1e-6))


# From the smoothest to the roughest. Each gives its value and its slope in the squared distance.
SHAPES: dict[str, Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]] = {
    "Gaussian": _gaussian,
    "Matern 5/2": _matern_52,
    "Matern 3/2": _matern_32,
    "exponential": _exponential,
}


def squared_distances(a: np.ndarray, b: np.ndarray) -> Annotated[np.ndarray, "a b"]:
    return (np.vecdot(a, a)[:, None] + np.vecdot(b, b) - 2 * a @ b.T).clip(0)


@stored
@dataclass(frozen=True)
class Kernel:
    """1 + shape(|z - z'|) + linear * z . z', where z = features * scales."""

    shape: str
    scales: Annotated[np.ndarray, "feature"]
    linear: float

    def __call__(self, a: np.ndarray, b: np.ndarray) -> Annotated[np.ndarray, "a b"]:
        a, b = a * self.scales, b * self.scales
        return 1 + SHAPES[self.shape](squared_distances(a, b))[0] + self.linear * a @ b.T


@stored
@dataclass(frozen=True)
class GaussianProcess:
    kernel: Kernel
    known: Annotated[np.ndarray, "known feature"]
    weights: Annotated[np.ndarray, "known target"]

    def __call__(
        self, features: Annotated[np.ndarray, "run feature"]
    ) -> Annotated[np.ndarray, "run target"]:
        parts = pieces(len(features), CACHE_VALUES // len(self.known))
        return np.concatenate([self.kernel(features[p], self.known) @ self.weights for p in parts])
