"""Networks on what the linear term leaves, kept as far as they help on held-out runs."""

import math
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from partwise.kle.spectrum import principal_axes, reciprocal
from partwise.latent.dataset import Latent
from partwise.latent.effort import Effort
from partwise.latent.networks import Task, train_stack
from partwise.latent.rivals import process_share
from partwise.latent.search import choose_network
from partwise.schema.model import Training
from partwise.surrogate.network import LatentMap
from partwise.surrogate.validation import HeldOut, Trial
from partwise.training.checkpoints import Checkpoints
from partwise.training.layers import of_members
from partwise.training.loop import check_finite

_NETWORK_OUTPUTS = 128  # the most; the linear term has no such limit
_TRAININGS = 4  # at most


@dataclass(frozen=True)
class Left:
    """What the linear term leaves in each fold. The first fold has all runs."""

    features: Annotated[np.ndarray, "fold train feature"]
    residuals: Annotated[np.ndarray, "fold train target"]
    held: Annotated[np.ndarray, "fold train"]
    unweigh: Annotated[np.ndarray, "target"]
    """From residuals to coefficients."""
    held_out: HeldOut
    validated: bool
    """Whether the folds have anything to choose."""


def with_networks(
    latent: Latent,
    found: LatentMap,
    rival: LatentMap | None,
    left: Left,
    settings: Training,
    effort: Effort,
    rng: np.random.Generator,
    checkpoints: Checkpoints,
) -> LatentMap:
    """The linear map `found`, with networks unless they fail or the `rival` beats them."""
    residuals, held_out, validated = left.residuals, left.held_out, left.validated
    (folds, runs, targets), repeats = residuals.shape, found.repeats
    rotate = settings.linear or targets > _NETWORK_OUTPUTS
    axes = principal_axes(residuals[0], _NETWORK_OUTPUTS) if rotate else np.eye(targets)
    spread = np.sqrt(((residuals[0] @ axes) ** 2).sum(axis=0) / (runs - 1))
    # The first layer's initial weights suit features whose variances average 1.
    boost = 1.0 if settings.whiten else math.sqrt(len(found.scales) / len(latent.input_ranks))
    task = Task(left.features * boost, residuals @ axes * reciprocal(spread), left.held, spread**2)
    seconds = effort.seconds and effort.seconds / _TRAININGS
    searched = task if validated else task.of_folds([0])
    to_beat = rival.trials[0].left / found.trials[0].left if rival else math.inf
    choice, guess = choose_network(
        searched, settings, rng, checkpoints, seconds, effort.corrected, to_beat
    )
    rotation = choice.gain * (axes * spread).T * left.unweigh

    def judged(guess: np.ndarray | None) -> LatentMap:
        own = (
            held_out
            if guess is None
            else replace(held_out, coefficients=held_out.coefficients + guess @ rotation)
        )
        trials = (*found.trials, Trial("networks", latent.share_left(own), choice.gain))
        return replace(found, held_out=own, trials=trials)

    found = judged(guess) if validated else found
    if choice.gain and not (rival and process_share(latent, found, rival) == 1):
        # Where nothing was left to choose, the folds have yet to be trained.
        count, others = repeats * settings.members, [] if validated else [*range(1, folds)]
        decays = np.full(count + len(others), choice.weight_decay)
        stack = task.of_folds([0] * count + others)
        parameters, history = train_stack(
            stack, decays, choice.width, choice.epochs, settings, rng, None, checkpoints, seconds
        )
        check_finite(parameters, history)
        if others:
            found = judged(stack.held_out(parameters, settings.activation))
        parameters[0] = parameters[0] * np.float32(boost)
        losses = history.losses["training"][:, :count].reshape(-1, repeats, settings.members)
        found = replace(
            found,
            parameters=of_members(parameters, slice(count)),
            rotation=rotation,
            settings=found.settings | vars(choice),
            history=replace(history, losses={"training": losses.mean(axis=2)}),
        )
    return found
