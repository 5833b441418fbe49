"""Eigenpairs of small Gram matrices, and how many of them to keep."""

from typing import Annotated

import numpy as np

# A float64 Gram matrix holds no information below this share of its largest eigenvalue.
_GRAM_FLOOR = 1e-13


def eigenpairs(
    gram: Annotated[np.ndarray, "size size"], floor: float = 0.0
) -> tuple[Annotated[np.ndarray, "mode"], Annotated[np.ndarray, "size mode"]]:
    """The eigenpairs above `floor` and above rounding, largest first, with repeatable signs."""
    values, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > max(floor, _GRAM_FLOOR * values.max(initial=0.0)))[::-1]
    return values[kept], vectors[:, kept] * signs(vectors[:, kept])


def signs(vectors: Annotated[np.ndarray, "size mode"]) -> Annotated[np.ndarray, "mode"]:
    """The signs that make each column's largest entry positive."""
    if not vectors.size:
        return np.ones(vectors.shape[1])
    return np.sign(np.take_along_axis(vectors, np.abs(vectors).argmax(axis=0)[None], axis=0)[0])


def principal_axes(
    rows: Annotated[np.ndarray, "run column"], most: int | None = None
) -> Annotated[np.ndarray, "column mode"]:
    """The leading right singular vectors of `rows`, from the smaller of its Gram matrices."""
    if rows.shape[0] >= rows.shape[1]:
        axes = eigenpairs(rows.T @ rows)[1][:, :most]
    else:
        axes = np.linalg.qr(rows.T @ eigenpairs(rows @ rows.T)[1][:, :most])[0]
    return axes * signs(rows @ axes)


def modes_for_tolerance(
    eigenvalues: Annotated[np.ndarray, "mode"], rtol: float, variance: float
) -> int:
    """The fewest modes that leave at most `rtol` of `variance` unexplained (Eq 3), or all."""
    unexplained = variance - np.concatenate([[0.0], np.cumsum(eigenvalues)])
    return min(int((unexplained > rtol * variance).sum()), len(eigenvalues))


def shrinkage(eigenvalues: np.ndarray, regularization: float) -> np.ndarray:
    """What the penalty of Eq 9 (gamma) does to each coefficient of an orthogonal basis."""
    return eigenvalues * reciprocal(eigenvalues + regularization)


def reciprocal(values: np.ndarray) -> np.ndarray:
    """1 / values, and 0 for the modes that do not exist."""
    return np.divide(1.0, values, out=np.zeros(np.shape(values)), where=values > 0)
