"""From the steps' SVDs to an output's expansion: nested (Eq 16 to 20) or full (Eq 8)."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from partwise.kle.expansions import OutputKLE
from partwise.kle.joint import joint_kle
from partwise.kle.ranks import fixed_rank
from partwise.kle.scores import StepScores, padded
from partwise.kle.spectrum import principal_axes, reciprocal, shrinkage
from partwise.schema.model import OutputBasis

_OPEN_TIME_MODES = 32  # the most that validation chooses from
_OPEN_FULL_MODES = 256
_ALIGNMENT_SWEEPS = 300
_ALIGNMENT_WORK = 10_000_000  # scores times sweeps: about half a second


def output_kle(what: str, steps: StepScores, basis: OutputBasis) -> OutputKLE:
    """The expansion, cut to the ranks that `basis` fixes. `what` names it in notices."""
    kle = _full(what, steps, basis) if basis.kle == "full" else _nested(what, steps, basis)
    shrunk = kle.coefficients * shrinkage(kle.eigenvalues, basis.regularization)
    return replace(kle, coefficients=shrunk)


def _full(what: str, steps: StepScores, basis: OutputBasis) -> OutputKLE:
    most = max(_OPEN_FULL_MODES, basis.modes or 0)
    scores, duals = joint_kle(list(steps.scores), list(steps.duals), most)
    spectrum, variance = _variances(scores, steps.train), float(steps.variance.sum())
    complete = steps.complete and len(spectrum) < most
    rank = fixed_rank(what, spectrum, variance, basis.modes, basis.rtol, complete)
    spread = np.sqrt(spectrum[:rank])
    return OutputKLE(
        coefficients=(scores[:, :rank] / spread)[:, :, None],
        temporal=np.repeat(spread[:, None, None], len(duals), axis=1),
        duals=duals[:, :, :rank],
        eigenvalues=spectrum[:rank, None],
        spectrum=spectrum,
        variance=variance,
        rounding=steps.rounding,
        box=steps.box,
        full=True,
        open_modes=rank is None,
        open_time_modes=False,
    )


def _nested(what: str, steps: StepScores, basis: OutputBasis) -> OutputKLE:
    train, variance = steps.train, float(steps.variance.sum())
    spectrum = np.sum([_variances(step, train) for step in steps.scores], axis=0)
    rank = fixed_rank(what, spectrum, variance, basis.modes, basis.rtol, steps.complete)
    scores, duals = steps.scores[:, :, :rank], steps.duals[:, :, :rank]
    if basis.temporal == "aligned" and rank and len(scores) > 1:
        rotations = _alignment(scores[:, :train], basis.time_modes or 1)
        scores, duals = scores @ rotations, duals @ rotations

    most = basis.time_modes or (None if basis.rtol else _OPEN_TIME_MODES)
    parts = [
        _in_time(series.T, train, most, basis.temporal) for series in np.moveaxis(scores, 2, 0)
    ]
    if parts:
        coefficients = padded([part[0] for part in parts]).transpose(1, 0, 2)
        temporal = padded([part[1] for part in parts])
    else:
        coefficients, temporal = np.zeros((scores.shape[1], 0, 0)), np.zeros((0, len(scores), 0))
    eigenvalues = (temporal**2).sum(axis=1)
    time_rank = fixed_rank(
        f"{what}, in time", eigenvalues.sum(axis=0), variance, basis.time_modes, basis.rtol
    )
    kle = OutputKLE(
        coefficients=coefficients,
        temporal=temporal,
        duals=duals,
        eigenvalues=eigenvalues,
        spectrum=spectrum,
        variance=variance,
        rounding=steps.rounding,
        box=steps.box,
        full=False,
        open_modes=rank is None,
        open_time_modes=time_rank is None,
    )
    return kle if time_rank is None else kle.truncated(len(temporal), time_rank)


def _in_time(
    series: Annotated[np.ndarray, "run step"], train: int, most: int | None, kind: str
) -> tuple[Annotated[np.ndarray, "run time_mode"], Annotated[np.ndarray, "step time_mode"]]:
    """The KLE of one mode's scores in time (Eq 17): its coefficients and its scaled modes.

    The paper expands coefficients of unit variance, so a step in which nothing happens counts as
    much as any other. Expanding the scores themselves minimises the error of the field.
    """
    scale = np.sqrt(_variances(series, train)) if kind == "paper" else np.ones(series.shape[1])
    series = series * reciprocal(scale)
    axes = principal_axes(series[:train], most)
    scores = series @ axes
    spread = np.sqrt(_variances(scores, train))
    return scores / spread, scale[:, None] * axes * spread


def _alignment(
    scores: Annotated[np.ndarray, "step train mode"], time_modes: int
) -> Annotated[np.ndarray, "step mode mode"]:
    """Rotations of each step's kept modes under which few temporal modes describe each of them.

    Modes with close eigenvalues swap and mix from step to step, which a temporal KLE would spend
    its modes on. A rotation leaves each step's span, and so its own error, as it is. Each sweep
    turns the steps towards their own rank-`time_modes` approximation (orthogonal Procrustes), so
    the error never rises above that of the modes as they were.
    """
    steps, _, modes = scores.shape
    rotations = np.tile(np.eye(modes), (steps, 1, 1))
    energy, previous = (scores**2).sum(), np.inf
    for _ in range(min(max(_ALIGNMENT_WORK // scores.size, 10), _ALIGNMENT_SWEEPS)):
        target = scores @ rotations
        for series in np.moveaxis(target, 2, 0):
            axes = principal_axes(series.T, time_modes)
            series[...] = axes @ (axes.T @ series)
        error = energy - (target**2).sum()
        if error < 1e-13 * energy or error > 0.999 * previous:
            break
        previous = error
        left, _, right = np.linalg.svd(scores.mT @ target)
        rotations = left @ right
    return rotations


def _variances(scores: Annotated[np.ndarray, "run mode"], train: int) -> np.ndarray:
    return (scores[:train] ** 2).sum(axis=0) / (train - 1)
