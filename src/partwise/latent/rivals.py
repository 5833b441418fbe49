"""A Gaussian process as a rival map, and the weighted average of two maps that validates best."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from partwise.data.tiles import spread_evenly
from partwise.kle.spectrum import reciprocal
from partwise.latent.dataset import Fold, Latent
from partwise.surrogate.network import LatentMap
from partwise.surrogate.validation import HeldOut, Trial

_WORTH_AVERAGING = 0.99  # of the better map's error
_CURVE_SHARES = (1 / 8, 1 / 4, 1 / 2)  # of a fold's runs
_FEWEST_RUNS = 3

View = tuple[tuple[int, ...], float, bool]


def process_map(
    latent: Latent, folds: list[Fold], view: View, like: LatentMap, most: int
) -> LatentMap:
    """A map that is a Gaussian process of at most `most` runs. The first fold has all runs."""
    # Not at the top: scipy's optimisers take longer to import than a small map to fit.
    from partwise.latent.gaussian_process import fit_process, tuned_kernel

    spread, known = np.sqrt(latent.eigenvalues), folds[0].features(*view)
    targets = latent.targets * spread
    kernel = tuned_kernel(known, targets, latent.input_ranks)

    def validated(tried: list[tuple[Fold, np.ndarray]], most: int) -> HeldOut:
        """Some of each fold's held runs."""
        guesses = []
        for fold, runs in tried:
            x, fitted = _aligned(fold, view, known), ~fold.held
            guesses.append(fit_process(kernel, x[fitted], targets[fitted], most)(x[runs]))
        runs = np.concatenate([runs for _, runs in tried])
        return HeldOut(runs, np.concatenate(guesses) * reciprocal(spread))

    tried = [(fold, np.flatnonzero(fold.held)) for fold in folds[1:]]
    size = min(int((~folds[1].held).sum()), most)
    curve = [
        (
            count,
            latent.share_left(
                validated([(_thinned(latent, f, count), r) for f, r in tried], count)
            ),
        )
        for count in (round(share * size) for share in _CURVE_SHARES)
        if count >= _FEWEST_RUNS
    ]
    left = latent.share_left(held_out := validated(tried, most))
    process = fit_process(kernel, known, targets, most)
    return replace(
        like,
        linear=0 * like.linear,
        settings={"process": len(process.known)},
        process=replace(process, weights=process.weights * reciprocal(spread)),
        held_out=held_out,
        trials=(Trial(f"Gaussian process ({kernel.shape})", left, 1, (*curve, (size, left))),),
    )


def _aligned(fold: Fold, view: View, known: np.ndarray) -> Annotated[np.ndarray, "train feature"]:
    """A fold's features along the modes of all runs, to which the kernel's lengths belong."""
    own, fitted = fold.features(*view), ~fold.held
    ends, centre = np.cumsum(view[0])[:-1], known[fitted].mean(axis=0)
    pairs = zip(np.split(own, ends, 1), np.split(known - centre, ends, 1), strict=True)
    return np.hstack([x @ np.linalg.lstsq(x[fitted], y[fitted])[0] for x, y in pairs]) + centre


def _thinned(latent: Latent, fold: Fold, count: int) -> Fold:
    fitted, held = np.flatnonzero(~fold.held), np.ones_like(fold.held)
    held[fitted[spread_evenly(len(fitted), count)]] = False
    return latent.without(held)


def _mixed(usual: LatentMap, rival: LatentMap, share: float) -> HeldOut:
    assert usual.held_out
    assert rival.held_out
    ours, theirs = usual.held_out.coefficients, rival.held_out.coefficients
    return HeldOut(usual.held_out.runs, ours + share * (theirs - ours))


def process_share(latent: Latent, usual: LatentMap, rival: LatentMap) -> float:
    """The Gaussian process's weight: 0 or 1, unless an average is clearly better than both."""

    def error(share: float) -> float:
        left = latent.share_left(_mixed(usual, rival, share))
        return left if share in (0, 1) else left / _WORTH_AVERAGING

    return min((tenths / 10 for tenths in range(11)), key=error)


def the_better(latent: Latent, usual: LatentMap, rival: LatentMap) -> LatentMap:
    """The usual map, the Gaussian process, or their average."""
    assert rival.process
    share = process_share(latent, usual, rival)
    held_out = _mixed(usual, rival, share)
    trials = [replace(trial, weight=trial.weight * (1 - share)) for trial in usual.trials]
    trials += [replace(rival.trials[0], weight=share)]
    trials += [Trial("their average", latent.share_left(held_out), 1)] * (0 < share < 1)
    if share == 1:
        return replace(rival, trials=tuple(trials))
    return replace(
        usual,
        linear=usual.linear * (1 - share),
        rotation=usual.rotation * (1 - share),
        process=replace(rival.process, weights=rival.process.weights * share) if share else None,
        settings=usual.settings | (rival.settings if share else {}),
        held_out=held_out,
        trials=tuple(trials),
    )
