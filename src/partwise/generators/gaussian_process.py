"""Random functions with a squared-exponential covariance."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

import numpy as np


def draw(
    axes: Sequence[Annotated[np.ndarray, "point"]],
    lengths: Sequence[float],
    variance: float,
    rngs: Sequence[np.random.Generator],
) -> Annotated[np.ndarray, "sample *grid"]:
    """One function of mean 0 from each generator, on a grid with a length scale for each axis."""
    roots = [_root(tuple(axis / length)) for axis, length in zip(axes, lengths, strict=True)]

    def one(rng: np.random.Generator) -> np.ndarray:
        values = rng.standard_normal([len(axis) for axis in axes])
        for root in roots:  # the covariance is a product over axes; each turn moves one to the end
            values = values.reshape(len(root), -1).T @ root
        return values.reshape([len(axis) for axis in axes])

    return np.sqrt(variance) * np.array([one(rng) for rng in rngs])


@lru_cache(4)
def _root(points: tuple[float, ...]) -> Annotated[np.ndarray, "point point"]:
    # The covariance is singular to rounding, so Cholesky fails. Its symmetric root is unique,
    # whichever signs LAPACK gives the eigenvectors.
    values, vectors = np.linalg.eigh(np.exp(-0.5 * np.subtract.outer(points, points) ** 2))
    return vectors * np.sqrt(values.clip(0)) @ vectors.T
