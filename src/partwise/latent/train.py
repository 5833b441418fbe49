"""Fitting the map between latent spaces: a ridge regression, and networks on what it leaves."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Annotated

import numpy as np

from partwise.config.schema import Training
from partwise.kle.spectrum import principal_axes, reciprocal
from partwise.latent.dataset import Fold, Latent
from partwise.latent.networks import Task, train_stack
from partwise.latent.ridge import PENALTIES, Ridge, held_out_errors
from partwise.latent.search import choose_network
from partwise.surrogate.network import LatentMap
from partwise.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from partwise.training.loop import check_finite

_NETWORK_OUTPUTS = 128  # the most; the linear term has no such limit


def train_map(
    latent: Latent,
    settings: Training,
    seed: int,
    repeats: int = 1,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
) -> LatentMap:
    """The map from input scores to output coefficients. Test runs play no part."""
    rng, runs = np.random.default_rng(seed), len(latent.targets)
    validated = settings.linear or None in (settings.width, settings.weight_decay, settings.epochs)
    folds = [latent.all_runs(), *(latent.folds() if validated else [])]
    view = (latent.input_ranks, latent.input_regularization, settings.whiten)
    scales, features = folds[0].scales(*view), np.array([fold.features(*view) for fold in folds])
    weights = latent.eigenvalues if settings.loss == "eigenvalue" else np.sign(latent.eigenvalues)
    targets = latent.targets * np.sqrt(weights)  # so that the loss is a plain sum of squares
    unweigh = reciprocal(np.sqrt(weights))

    linear, penalty = np.zeros((len(scales), len(weights))), None
    residuals = np.broadcast_to(targets, (len(folds), *targets.shape))
    if settings.linear and weights.size:
        penalty, linear, residuals = _linear_term(folds, features, targets)
    chosen: dict[str, float] = {} if penalty is None else {"ridge_penalty": penalty}
    plain = LatentMap(
        latent.input_ranks,
        scales,
        linear * unweigh,
        (),
        settings.activation,
        linear[:0],
        chosen,
        repeats,
    )
    if not residuals[0].any():
        return plain

    rotate = settings.linear or len(weights) > _NETWORK_OUTPUTS
    axes = principal_axes(residuals[0], _NETWORK_OUTPUTS) if rotate else np.eye(len(weights))
    spread = np.sqrt(((residuals[0] @ axes) ** 2).sum(axis=0) / (runs - 1))
    # The first layer's initial weights suit features whose variances average 1.
    boost = 1.0 if settings.whiten else math.sqrt(len(scales) / len(latent.input_ranks))
    task = Task(
        features * boost,
        residuals @ axes * reciprocal(spread),
        np.array([fold.held for fold in folds]),
        spread**2,
    )
    choice = choose_network(task, settings, rng, checkpoints)
    if not choice.gain:
        return plain

    decays = np.full(repeats * settings.members, choice.weight_decay)
    members = task.of_folds([0] * len(decays))
    parameters, history = train_stack(
        members, decays, choice.width, choice.epochs, settings, rng, checkpoints=checkpoints
    )
    check_finite(parameters, history)
    by_repeat = history.losses["training"].reshape(-1, repeats, settings.members).mean(axis=2)
    parameters[0] = parameters[0] * np.float32(boost)
    return LatentMap(
        ranks=latent.input_ranks,
        scales=scales,
        linear=linear * unweigh,
        parameters=tuple(parameters),
        activation=settings.activation,
        rotation=choice.gain * (axes * spread).T * unweigh,
        settings=chosen | vars(choice),
        repeats=repeats,
        history=replace(history, losses={"training": by_repeat}),
    )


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
