"""Fitting the map between latent spaces, with its open settings chosen by cross-validation."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.config.schema import Training
from partwise.errors import PartwiseError
from partwise.kle.spectrum import principal_axes, reciprocal
from partwise.latent.dataset import Fold, Latent
from partwise.latent.networks import train_stack
from partwise.latent.ridge import PENALTIES, Ridge, held_out_errors
from partwise.surrogate.network import LatentMap, network_outputs

_DECAYS = (1e-5, 1e-3, 1e-2)
_NETWORK_OUTPUTS = 128  # the most; the linear term has no such limit


@dataclass(frozen=True)
class _Task:
    """What the networks learn: the linear term's residuals, in the frame of their loss."""

    features: Annotated[np.ndarray, "fold train feature"]
    targets: Annotated[np.ndarray, "fold train output"]
    held: Annotated[np.ndarray, "fold train"]
    loss_weights: Annotated[np.ndarray, "output"]


@dataclass(frozen=True)
class _Choice:
    width: int
    weight_decay: float
    gain: float = 1.0
    """The factor on the network's output; 0 if it did not help on held-out runs."""


def train_map(latent: Latent, settings: Training, seed: int) -> LatentMap:
    """The map from input scores to output coefficients. Test runs play no part."""
    rng, runs = np.random.default_rng(seed), len(latent.targets)
    validated = settings.linear or None in (settings.width, settings.weight_decay)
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
        latent.input_ranks, scales, linear * unweigh, (), settings.activation, linear[:0], chosen
    )
    if not residuals[0].any():
        return plain

    rotate = settings.linear or len(weights) > _NETWORK_OUTPUTS
    axes = principal_axes(residuals[0], _NETWORK_OUTPUTS) if rotate else np.eye(len(weights))
    spread = np.sqrt(((residuals[0] @ axes) ** 2).sum(axis=0) / (runs - 1))
    # The first layer's initial weights suit features whose variances average 1.
    boost = 1.0 if settings.whiten else math.sqrt(len(scales) / len(latent.input_ranks))
    task = _Task(
        features * boost,
        residuals @ axes * reciprocal(spread),
        np.array([fold.held for fold in folds]),
        spread**2,
    )
    epochs = settings.epochs or _epochs(runs, settings.batch_size)
    choice = _choose(task, epochs, settings, rng)
    if not choice.gain:
        return plain

    members = [0] * settings.members
    decays = np.full(len(members), choice.weight_decay)
    parameters = _train(task, members, decays, choice.width, epochs, settings, rng)
    if not all(np.isfinite(parameter).all() for parameter in parameters):
        raise PartwiseError("Training diverged.\nLower training.learning_rate.")
    parameters[0] = parameters[0] * np.float32(boost)
    return LatentMap(
        ranks=latent.input_ranks,
        scales=scales,
        linear=linear * unweigh,
        parameters=tuple(parameters),
        activation=settings.activation,
        rotation=choice.gain * (axes * spread).T * unweigh,
        settings=chosen | {"epochs": epochs, **vars(choice)},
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


def _epochs(runs: int, batch_size: int) -> int:
    """More runs can pin down a finer fit, so they get more steps."""
    steps = min(max(3 * runs, 300), 12_000)
    return math.ceil(steps / math.ceil(runs / batch_size))


def _choose(task: _Task, epochs: int, settings: Training, rng: np.random.Generator) -> _Choice:
    """The width and the decay with the least error on held-out runs."""
    runs, folds = task.held.shape[1], range(1, len(task.held))
    widths = (settings.width,) if settings.width else (32,) if runs < 200 else (64, 128)
    decays = _DECAYS if settings.weight_decay is None else (settings.weight_decay,)
    if not folds:
        return _Choice(widths[0], decays[0])

    members, truth = list(folds) * len(decays), task.targets[1:][task.held[1:]]
    errors = {_Choice(widths[0], decays[0], 0.0): (truth**2 @ task.loss_weights).sum()}
    if not settings.linear:  # the network is then all that there is
        errors = {_Choice(widths[0], decays[0]): np.inf}
    for width in widths:
        parameters = _train(
            task, members, np.repeat(decays, len(folds)), width, epochs, settings, rng
        )
        outputs = network_outputs(parameters, settings.activation, task.features[members])
        for decay, found in zip(decays, np.split(outputs, len(decays)), strict=True):
            guess = np.nan_to_num(found[task.held[1:]], posinf=0, neginf=0)
            fit, size = (((guess * other) @ task.loss_weights).sum() for other in (truth, guess))
            gain = float(np.clip(fit / size, 0, 1)) if settings.linear and size else 1.0
            errors[_Choice(width, decay, gain)] = (
                (truth - gain * guess) ** 2 @ task.loss_weights
            ).sum()
    return min(errors, key=errors.__getitem__)


def _train(
    task: _Task,
    folds: list[int],
    decays: np.ndarray,
    width: int,
    epochs: int,
    settings: Training,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    data = (task.features[folds], task.targets[folds], task.held[folds], task.loss_weights)
    return train_stack(*data, decays, width, epochs, settings, rng)
