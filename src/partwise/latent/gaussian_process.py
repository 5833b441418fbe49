"""Fitting a Gaussian process, with one kernel for all targets."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from partwise.data.tiles import spread_evenly
from partwise.kle.spectrum import principal_axes
from partwise.surrogate.kernel import SHAPES, GaussianProcess, Kernel, squared_distances

_TUNING_RUNS = 300
_TUNED_TARGETS = 32
_RUNS_PER_LENGTH = 5  # with fewer, lengths of their own would fit the runs' chance features
_LENGTH_VARIANCE = 4.0  # of the prior on the logarithms of those lengths
_NOISES = 10.0 ** np.arange(-14, 0.1, 0.5)  # of the kernel matrix's largest eigenvalue
_USUAL_SHAPE, _CLEARLY = "Matern 5/2", 1.1  # another must be this much better
_START, _LIMITS = (-0.5, -1.0, -5.0), ((-5, 5), (-12, 7), (-20, 3))  # scale, linear term, noise


def tuned_kernel(
    features: Annotated[np.ndarray, "run feature"],
    targets: Annotated[np.ndarray, "run target"],
    ranks: Sequence[int],
) -> Kernel:
    """Each shape gets its likeliest parameters, and the least leave-one-out error wins.

    Each feature has a length of its own if the runs allow, or else each of the `ranks`' KLEs.
    """
    chosen = spread_evenly(len(features), _TUNING_RUNS)
    x, y = features[chosen], targets[chosen] @ principal_axes(targets[chosen], _TUNED_TARGETS)
    by_kle = np.repeat(np.eye(len(ranks)), ranks, axis=0)
    options = (np.eye(sum(ranks)), by_kle)
    ties = next((t for t in options if 1 < t.shape[1] <= len(x) / _RUNS_PER_LENGTH), by_kle[:, :0])
    x = x * (norm := len(ranks) ** -0.5)
    found, start = [], np.concatenate([_START, np.zeros(ties.shape[1])])
    for shape in SHAPES:
        best = minimize(
            _unlikelihood,
            start,
            args=(shape, x, y, ties),
            jac=True,
            method="L-BFGS-B",
            bounds=[*_LIMITS, *[(-6, 3)] * ties.shape[1]],
            options={"maxfun": 40, "ftol": 1e-4},
        ).x
        kernel = Kernel(shape, np.exp(best[0] + ties @ best[3:]), float(np.exp(best[1])))
        error = _left_out(*np.linalg.eigh(kernel(x, x)), y).min()
        error *= 1 if shape == _USUAL_SHAPE else _CLEARLY
        found.append((error, Kernel(shape, kernel.scales * norm, kernel.linear)))
        if error > 1.3 * min(own for own, _ in found):  # a rougher shape would do worse still
            break
    return min(found, key=lambda own: own[0])[1]


def _left_out(
    eigenvalues: np.ndarray, vectors: np.ndarray, y: np.ndarray
) -> Annotated[np.ndarray, "noise"]:
    """The typical leave-one-out error. Roots keep the few runs at the edges from deciding it."""
    inverses = 1 / (eigenvalues.clip(0) + _NOISES[:, None] * eigenvalues[-1])
    rotated, diagonals = vectors.T @ y, inverses @ np.square(vectors).T
    norms = [np.linalg.norm(vectors @ (own[:, None] * rotated), axis=1) for own in inverses]
    return np.sqrt(norms / diagonals).mean(axis=1) ** 2


def _unlikelihood(
    logs: np.ndarray, shape: str, x: np.ndarray, y: np.ndarray, ties: np.ndarray
) -> tuple[float, np.ndarray]:
    """Minus twice the log posterior for each run, at the best amplitude, and its gradient."""
    runs, own, (linear, noise) = len(x), logs[3:], np.exp(logs[1:3])
    z = x * np.exp(logs[0] + ties @ own)
    value, slope = SHAPES[shape](squared_distances(z, z))
    gram = linear * z @ z.T
    rounding = 1e-13 * gram.trace()
    factor = cho_factor(1 + value + gram + (noise + rounding) * np.eye(runs), check_finite=False)
    inverse = cho_solve(factor, np.eye(runs), check_finite=False)
    solved = inverse @ y
    misfit, prior = np.sum(solved * y), own / (_LENGTH_VARIANCE * runs)
    total = np.log(misfit) + 2 * np.log(factor[0].diagonal()).mean() + prior @ own

    by_entry = inverse / runs - solved @ solved.T / misfit
    pull = by_entry * slope
    np.fill_diagonal(pull, 0)
    by_scale = 4 * (pull.sum(axis=1) @ z**2 - np.sum(z * (pull @ z), axis=0))
    by_scale += 2 * linear * np.sum(z * (by_entry @ z), axis=0)
    common = by_scale.sum(), np.sum(by_entry * gram), noise * by_entry.trace()
    return float(total), np.concatenate([common, by_scale @ ties + 2 * prior])


def fit_process(
    kernel: Kernel,
    features: Annotated[np.ndarray, "run feature"],
    targets: Annotated[np.ndarray, "run target"],
    most: int,
) -> GaussianProcess:
    """The posterior mean given at most `most` of the runs, at the noise that validates best."""
    chosen = spread_evenly(len(features), most)
    known, y = features[chosen], targets[chosen]
    eigenvalues, vectors = np.linalg.eigh(kernel(known, known))
    leading = y[:, np.argsort(-np.square(y).sum(axis=0))[:_TUNED_TARGETS]]
    noise = _NOISES[_left_out(eigenvalues, vectors, leading).argmin()] * eigenvalues[-1]
    return GaussianProcess(kernel, known, vectors / (eigenvalues.clip(0) + noise) @ (vectors.T @ y))
