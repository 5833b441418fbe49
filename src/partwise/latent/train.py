"""Fitting the map between latent spaces: a ridge regression, its networks and its rival."""

from typing import Annotated

import numpy as np

from partwise.kle.spectrum import reciprocal
from partwise.latent.dataset import Fold, Latent
from partwise.latent.effort import PLAIN, Effort
from partwise.latent.ridge import PENALTIES, Ridge, held_out_errors
from partwise.latent.rivals import process_map, the_better
from partwise.schema.model import Training
from partwise.surrogate.network import LatentMap
from partwise.surrogate.validation import HeldOut, Trial
from partwise.training.checkpoints import NO_CHECKPOINTS, Checkpoints

_EXACT = 1e-11  # of the variance: a few roundings of float32
_OUT_OF_REACH = 1e-6  # of the variance; networks do not fit this closely


def train_map(
    latent: Latent,
    settings: Training,
    seed: int,
    repeats: int = 1,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
    effort: Effort = PLAIN,
) -> LatentMap:
    """The map from input scores to output coefficients. Test runs play no part."""
    validated = settings.linear or None in (settings.width, settings.weight_decay, settings.epochs)
    folds = [latent.all_runs(), *(latent.folds() if validated or effort.intervals else [])]
    view = (latent.input_ranks, latent.input_regularization, settings.whiten)
    scales, features = folds[0].scales(*view), np.array([fold.features(*view) for fold in folds])
    held = np.array([fold.held for fold in folds])
    weights = latent.eigenvalues if settings.loss == "eigenvalue" else np.sign(latent.eigenvalues)
    targets = latent.targets * np.sqrt(weights)  # so that the loss is a plain sum of squares
    unweigh = reciprocal(np.sqrt(weights))

    linear, penalty = np.zeros((len(scales), len(weights))), None
    residuals = np.broadcast_to(targets, (len(folds), *targets.shape))
    if settings.linear and weights.size:
        penalty, linear, residuals = _linear_term(folds, features, targets)
    runs = held.nonzero()[1]
    held_out = HeldOut(runs, (targets[runs] - residuals[held]) * unweigh)
    found = LatentMap(
        ranks=latent.input_ranks,
        scales=scales,
        linear=linear * unweigh,
        parameters=(),
        activation=settings.activation,
        rotation=linear[:0],
        settings={} if penalty is None else {"ridge_penalty": penalty},
        repeats=repeats,
        held_out=held_out if len(runs) else None,
        trials=() if penalty is None else (Trial("linear map", latent.share_left(held_out), 1),),
    )
    if not residuals[0].any():
        return found

    rival = None
    if effort.auto and settings.linear:
        if found.trials[0].left < _EXACT:
            return found
        rival = process_map(latent, folds, view, found, effort.process_runs)
        if rival.trials[0].left < _OUT_OF_REACH:
            return the_better(latent, found, rival)

    open_settings = (settings.width, settings.weight_decay, settings.epochs) == (None,) * 3
    if latent.curved or not (settings.linear and open_settings):
        from partwise.latent.residuals import (  # not at the top: it imports torch
            Left,
            with_networks,
        )

        left = Left(features, residuals, held, unweigh, held_out, validated)
        options = settings, effort, np.random.default_rng(seed), checkpoints
        found = with_networks(latent, found, rival, left, *options)
    return the_better(latent, found, rival) if rival else found


def _linear_term(
    folds: list[Fold], features: np.ndarray, targets: np.ndarray
) -> tuple[
    float, Annotated[np.ndarray, "feature target"], Annotated[np.ndarray, "fold train target"]
]:
    """The best ridge penalty, the weights on all runs, and what each fold's regression leaves."""
    errors = held_out_errors(list(features[1:]), [fold.held for fold in folds[1:]], targets)
    penalty = float(PENALTIES[errors.sum(axis=1).argmin()])
    ridges = [Ridge.fit(x[~f.held], targets[~f.held]) for x, f in zip(features, folds, strict=True)]
    residuals = [targets - r.predict(x, penalty) for r, x in zip(ridges, features, strict=True)]
    return penalty, ridges[0].weights(penalty), np.array(residuals)
