"""Fitting the map between latent spaces: a ridge regression, and networks on what it leaves."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Annotated

import numpy as np

from partwise.kle.spectrum import principal_axes, reciprocal
from partwise.latent.dataset import Fold, Latent
from partwise.latent.effort import PLAIN, Effort
from partwise.latent.networks import Task, train_stack
from partwise.latent.ridge import PENALTIES, Ridge, held_out_errors
from partwise.latent.rivals import process_map, process_share, the_better
from partwise.latent.search import choose_network
from partwise.schema.model import Training
from partwise.surrogate.network import LatentMap
from partwise.surrogate.validation import HeldOut, Trial
from partwise.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from partwise.training.layers import of_members
from partwise.training.loop import check_finite

_NETWORK_OUTPUTS = 128  # the most; the linear term has no such limit
_EXACT = 1e-11  # of the variance: a few roundings of float32
_OUT_OF_REACH = 1e-6  # of the variance; networks do not fit this closely
_TRAININGS = 4  # of networks, at most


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

    rotate = settings.linear or len(weights) > _NETWORK_OUTPUTS
    axes = principal_axes(residuals[0], _NETWORK_OUTPUTS) if rotate else np.eye(len(weights))
    spread = np.sqrt(((residuals[0] @ axes) ** 2).sum(axis=0) / (len(targets) - 1))
    # The first layer's initial weights suit features whose variances average 1.
    boost = 1.0 if settings.whiten else math.sqrt(len(scales) / len(latent.input_ranks))
    task = Task(features * boost, residuals @ axes * reciprocal(spread), held, spread**2)
    seconds = effort.seconds and effort.seconds / _TRAININGS
    rng = np.random.default_rng(seed)
    searched = task if validated else task.of_folds([0])
    to_beat = rival.trials[0].left / found.trials[0].left if rival else math.inf
    choice, guess = choose_network(
        searched, settings, rng, checkpoints, seconds, effort.corrected, to_beat
    )
    rotation = choice.gain * (axes * spread).T * unweigh

    def with_networks(guess: np.ndarray | None) -> LatentMap:
        own = held_out if guess is None else HeldOut(runs, held_out.coefficients + guess @ rotation)
        trials = (*found.trials, Trial("networks", latent.share_left(own), choice.gain))
        return replace(found, held_out=own, trials=trials)

    found = with_networks(guess) if validated else found
    if choice.gain and not (rival and process_share(latent, found, rival) == 1):
        # Where nothing was left to choose, the folds have yet to be trained.
        count, others = repeats * settings.members, [] if validated else [*range(1, len(folds))]
        decays = np.full(count + len(others), choice.weight_decay)
        stack = task.of_folds([0] * count + others)
        parameters, history = train_stack(
            stack, decays, choice.width, choice.epochs, settings, rng, None, checkpoints, seconds
        )
        check_finite(parameters, history)
        if others:
            found = with_networks(stack.held_out(parameters, settings.activation))
        parameters[0] = parameters[0] * np.float32(boost)
        losses = history.losses["training"][:, :count].reshape(-1, repeats, settings.members)
        found = replace(
            found,
            parameters=of_members(parameters, slice(count)),
            rotation=rotation,
            settings=found.settings | vars(choice),
            history=replace(history, losses={"training": losses.mean(axis=2)}),
        )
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
