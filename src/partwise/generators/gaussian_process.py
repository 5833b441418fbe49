"""Random functions with a squared-exponential covariance."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import numpy as np


def draw(
    points: Annotated[np.ndarray, "point"], length: float, rngs: Sequence[np.random.Generator]
) -> Annotated[np.ndarray, "sample point"]:
    """One function of mean 0 and variance 1 from each generator."""
    covariance = np.exp(-0.5 * ((points[:, None] - points) / length) ** 2)
    # The covariance is singular to rounding, so Cholesky fails. Its symmetric root is unique,
    # whichever signs LAPACK gives the eigenvectors.
    values, vectors = np.linalg.eigh(covariance)
    root = vectors * np.sqrt(values.clip(0)) @ vectors.T
    return np.array([root @ rng.standard_normal(len(points)) for rng in rngs])
