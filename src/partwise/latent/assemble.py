"""Choosing the ranks that the config leaves open, by cross-validation on the training runs.

Kernel ridge regression stands in for the network. It has a closed form, so the choice is quick,
and no training setting can move a rank.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from partwise.data.ensemble import Group
from partwise.data.tiles import size_of, spread_evenly
from partwise.kle.expansions import InputKLE, OutputKLE
from partwise.kle.ranks import input_rank
from partwise.kle.spectrum import eigenpairs, modes_for_tolerance, principal_axes
from partwise.latent.dataset import Fold, Latent
from partwise.latent.ridge import PENALTIES, held_out_errors
from partwise.schema.model import InputBasis

_TOLERANCE = 0.003  # of the mean squared error: what smaller ranks may cost
_PREDICTABLE = 0.05  # an error below this share of the variance marks a smooth problem
_CHEAP_VALUES = 1 << 24  # modes that take less room than this cost nothing worth saving
_WHOLE_INPUT, _FEW_MODES = 1e-8, 64  # an input that so few modes describe is kept whole
_EXACT = 1e-6  # of the variance: a linear map that leaves less needs no kernel tried
_CURVED = 0.99  # of the linear kernel's error
_DRAWN_RTOL = 1e-3
_LANDMARKS = 256
_LENGTHS = (None, 4.0, 0.25)  # squared, in mean squared distances; None leaves the kernel linear
_VALIDATED_TARGETS = 48
_LADDER = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256)


@dataclass(frozen=True)
class _Trial:
    error: float
    ranks: tuple[int, ...]
    length: float | None
    penalty: float


def assemble_latent(
    where: str,
    group: Group,
    inputs: Sequence[InputKLE],
    basis: InputBasis,
    output: OutputKLE,
    ample: bool = False,
) -> Latent:
    """The reduced data set, with every rank fixed. `where` names the group in notices.

    `ample` keeps more modes of a smooth problem, for a map that can fit it all but exactly.
    """
    fixed = [input_rank(kle, basis, where) for kle in inputs]
    largest = tuple(rank or kle.scores.shape[1] for rank, kle in zip(fixed, inputs, strict=True))
    scores = tuple(kle.scores[: len(group.train)] for kle in inputs)
    drawn = tuple(
        0 if rank else modes_for_tolerance(kle.eigenvalues, _DRAWN_RTOL, kle.variance)
        for rank, kle in zip(fixed, inputs, strict=True)
    )
    latent = Latent(scores, largest, basis.regularization, output, group.folds, drawn)
    if not latent.eigenvalues.size or not (
        None in fixed or output.open_modes or output.open_time_modes
    ):
        return latent

    ladder = [
        tuple(rank or min(most, size) for rank, size in zip(fixed, largest, strict=True))
        for most in (*_LADDER, max(largest))
    ]
    folds, targets = latent.folds(), latent.targets * np.sqrt(latent.eigenvalues)
    held = [fold.held for fold in folds]
    leading = targets @ principal_axes(targets, _VALIDATED_TARGETS)
    rest = max(0.0, output.variance - leading.var(axis=0, ddof=1).sum())
    trials: list[_Trial] = []
    for length, ranks in itertools.product(_LENGTHS, dict.fromkeys(ladder)):
        if length and min(trial.error for trial in trials) < _EXACT * output.variance:
            break
        features = [_kernel_features(fold, ranks, length) for fold in folds]
        errors = held_out_errors(features, held, leading).sum(axis=1) + rest
        trials.append(_Trial(errors.min(), ranks, length, PENALTIES[errors.argmin()]))
    good = (1 + _TOLERANCE) * min(trial.error for trial in trials)
    best = min((t for t in trials if t.error <= good), key=lambda t: (sum(t.ranks), t.error))

    features = [_kernel_features(fold, best.ranks, best.length) for fold in folds]
    kept = held_out_errors(features, held, targets, best.penalty)
    dropped = held_out_errors(features, held, targets, np.inf)
    modes, time_modes = _output_ranks(output, kept, dropped, len(targets) > _LANDMARKS, ample)
    ranks = best.ranks
    if ample and best.error < _PREDICTABLE * output.variance:
        whole = [modes_for_tolerance(k.eigenvalues, _WHOLE_INPUT, k.variance) for k in inputs]
        ranks = tuple(
            own if given or needed > _FEW_MODES else max(own, needed)
            for own, given, needed in zip(ranks, fixed, whole, strict=True)
        )
    straight = min(trial.error for trial in trials if trial.length is None)
    curved = len(targets) > _LANDMARKS or best.error < _CURVED * straight
    output = output.truncated(modes, time_modes)
    return replace(latent, input_ranks=ranks, output=output, curved=bool(curved))


def _kernel_features(
    fold: Fold, ranks: tuple[int, ...], length: float | None
) -> Annotated[np.ndarray, "train feature"]:
    """Features of a linear kernel plus a Gaussian one: exact for few runs, else Nystrom's."""
    x = fold.features(ranks)
    if length is None:
        return x
    fitted = np.flatnonzero(~fold.held)
    landmarks = fitted[spread_evenly(len(fitted), _LANDMARKS)]
    norms = (x**2).sum(axis=1)
    distances = norms[:, None] + norms[landmarks] - 2 * x @ x[landmarks].T
    kernel = np.exp(-distances / (2 * len(ranks) * length))
    values, vectors = eigenpairs(kernel[landmarks])
    return np.concatenate([x, kernel @ (vectors / np.sqrt(values))], axis=1)


def _output_ranks(
    output: OutputKLE,
    kept: Annotated[np.ndarray, "target"],
    dropped: Annotated[np.ndarray, "target"],
    many_runs: bool,
    ample: bool,
) -> tuple[int, int]:
    """The fewest modes that predict as well as more, from each one's error if kept or dropped."""
    eigenvalues = output.eigenvalues
    gains = (dropped - kept).reshape(eigenvalues.shape).cumsum(axis=0).cumsum(axis=1)
    left_out = output.variance - eigenvalues.cumsum(axis=0).cumsum(axis=1)
    errors = dropped.sum() + max(left_out[-1, -1], 0.0) - gains
    allowed = np.ones(errors.shape, bool)
    allowed[:-1] &= output.open_modes
    allowed[:, :-1] &= output.open_time_modes
    least = max(errors[allowed].min(), 0.0) + 1e-14 * output.variance
    cheap = _CHEAP_VALUES / (len(output.duals) * max(size_of(output.box), 1))  # in modes
    tolerance = _TOLERANCE * np.clip(2 / cheap, 1, 10)  # a large mode must earn its room
    modes, time_modes = np.argwhere(allowed & (errors <= (1 + tolerance) * least))[0] + 1
    if many_runs or least < _PREDICTABLE * output.variance:
        # A network then does far better than its stand-in, and needs more modes to show it.
        spare = least * (0.01 if least > _PREDICTABLE * output.variance or not ample else 1e-4)
        enough = np.argwhere(allowed & (left_out <= left_out[-1, -1] + spare))[0] + 1
        modes = max(modes, min(enough[0], max(cheap, modes * (2 if many_runs else 1))))
        time_modes = max(time_modes, enough[1])
    return int(modes), int(time_modes)
