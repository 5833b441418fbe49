"""The SVD of one step: exact, from a Gram matrix, or randomized.

A solver only finds a basis among the training runs. One more product with the data then gives
the eigenpairs and every run's scores (Rayleigh-Ritz), so the modes themselves, which are as large
as the grid, are never formed here.
"""

import math
from dataclasses import dataclass
from typing import Annotated

import dask
import numpy as np

from partwise.kle.spectrum import eigenpairs, signs
from partwise.kle.step_matrix import StepMatrix

_PCA_UP_TO = 1 << 23  # values; dask-ml's PCA keeps the whole matrix in memory
_OVERSAMPLES = 8
_POWER_ITERATIONS = 2
_FLOAT32_UNDERFLOW = 1e-32  # squares near 1e-38 lose their digits
_FLOAT32_RESOLVES = 2e-7  # of the variance: ten times the error of a float32 Gram matrix


@dataclass(frozen=True)
class StepSVD:
    scores: Annotated[np.ndarray, "run mode"]
    """Each run, less the training mean, in the step's orthonormal modes."""
    duals: Annotated[np.ndarray, "train mode"]
    """Each mode as a combination of training runs."""
    variance: float
    rounding: float
    """The variance that storing these values as float32 adds, at most."""
    varying: Annotated[np.ndarray, "cell"]
    complete: bool
    """Whether no mode was lost to the cap."""
    resolved: bool
    """Whether float32 products would do for this step."""


def chosen_solver(solver: str, train: int, cells: int) -> str:
    """What `auto` means for a step of this shape."""
    if solver != "auto":
        return solver
    # Costs for each value, fitted to benchmarks/solvers.py: the Gram matrix and its eigenvectors
    # grow with the shorter side, and the randomized solver's passes do not.
    short, long = sorted((train, cells))
    return "exact" if short <= 1000 or short + 14 * short**2 / long <= 2800 else "randomized"


def step_svd(
    matrix: StepMatrix, solver: str, cap: int, seed: int, precision: type[np.floating] = np.float64
) -> StepSVD:
    """At most `cap` modes of one step."""
    train, cells = matrix.train, matrix.cells
    basis: np.ndarray | None
    if solver == "randomized":
        basis = _sketch(matrix, min(cap + _OVERSAMPLES, train - 1, cells), seed, precision)
    else:
        basis = _from_covariance(matrix, cap) if cells < train else None

    products = matrix.products(basis, precision)
    gram = products.gram - products.gram[:train].mean(axis=0)
    if basis is None:
        gram = gram[:, :train] - gram[:, :train].mean(axis=1, keepdims=True)

    # Rounding to the stored type is noise, whose largest eigenvalue follows Marchenko and Pastur.
    energy = train * products.magnitude + products.variance
    varying = np.concatenate(products.varying)
    spread = (train**-0.5 + max(varying.sum(), 1) ** -0.5) ** 2
    noise = np.finfo(matrix.dtype).eps.item() ** 2 / 12 * energy * spread
    values, vectors = eigenpairs(gram[:train] if basis is None else basis.T @ gram[:train], noise)
    size = train - 1 if basis is None else basis.shape[1]
    least = max(_FLOAT32_RESOLVES * products.variance, _FLOAT32_UNDERFLOW * cells)
    resolved = len(values) >= size > 0 and values[size - 1] > least

    kept = min(cap, train - 1, len(values))
    vectors = vectors[:, :kept] / np.sqrt(values[:kept])
    duals = vectors if basis is None else basis @ vectors
    return StepSVD(
        scores=gram @ vectors * signs(duals),
        duals=(duals - duals.mean(axis=0)) * signs(duals),
        variance=products.variance / (train - 1),
        rounding=np.finfo(np.float32).eps.item() ** 2 * energy / (train - 1),
        varying=varying,
        complete=kept < cap or kept == min(train - 1, cells),
        resolved=bool(resolved or not varying.any()),
    )


def _from_covariance(matrix: StepMatrix, cap: int) -> Annotated[np.ndarray, "train basis"]:
    """With more runs than cells, the cells' Gram matrix (Eq 11) is the smaller one."""
    centred = np.hstack(dask.compute(*(tile for tile, _ in matrix.centred(np.float64))))
    return _orthonormal(centred @ eigenpairs(centred.T @ centred)[1][:, :cap])


def _sketch(
    matrix: StepMatrix, size: int, seed: int, precision: type[np.floating]
) -> Annotated[np.ndarray, "train basis"]:
    """A randomized SVD's left vectors, sharpened by subspace iteration.

    dask's own power iterations either skip orthogonalisation, which loses the small modes, or hold
    an array as long as the grid. Those here do neither.
    """
    import dask.array as da  # not at the top: it takes longer to import than most exact SVDs

    shaped = ((tile, (matrix.train, cells)) for tile, cells in matrix.centred(precision))
    centred = da.hstack([da.from_delayed(*own, precision) for own in shaped])
    if math.prod(centred.shape) <= _PCA_UP_TO:
        from dask_ml.decomposition import PCA  # not at the top: it takes a second to import

        pca = PCA(size, svd_solver="randomized", iterated_power=0, random_state=seed)
        with np.errstate(invalid="ignore", divide="ignore"):  # its shares of a variance of zero
            left = pca.fit_transform(centred.persist())
    else:  # fixing its signs would form the right vectors, which are as long as the grid
        left, _, _ = da.linalg.svd_compressed(
            centred, size, n_oversamples=0, seed=seed, compute=True, coerce_signs=False
        )
    basis = _orthonormal(left.compute())
    for _ in range(_POWER_ITERATIONS):
        basis = _orthonormal(matrix.products(basis, precision).gram[: matrix.train])
    return basis


def _orthonormal(columns: Annotated[np.ndarray, "train basis"]) -> np.ndarray:
    """An orthonormal basis for `columns` in which every vector sums to zero."""
    return np.linalg.qr(np.column_stack([np.ones(len(columns)), columns]))[0][:, 1:]
