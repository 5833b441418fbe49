"""Choosing the network settings that the config leaves open, by cross-validation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from partwise.latent.networks import Task, train_stack
from partwise.schema.model import Training
from partwise.training.checkpoints import NO_CHECKPOINTS, Checkpoints

_PENALTIES = (1e-4, 0.05, 1.0)  # on the sum over runs, as in Eq 7
_WORTH_KEEPING = 0.99  # a network that leaves more than this of its task has only been lucky
_WORTH_MORE = 0.8  # a network that leaves less than this of its task is tried wider and longer
_WITHIN_REACH = 5
_LONGER, _SHORT_STEPS = 5, 800


@dataclass(frozen=True)
class Choice:
    width: int
    epochs: int
    weight_decay: float
    gain: float = 1.0
    """The factor on the network's output; 0 if it did not help on held-out runs."""


def choose_network(
    task: Task,
    settings: Training,
    rng: np.random.Generator,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
    seconds: float | None = None,
    brief: bool = False,
    to_beat: float = math.inf,
) -> tuple[Choice, np.ndarray | None]:
    """The settings with the least held-out error, and their outputs for the held-out runs.

    The task's first member has all training runs, and the others are its folds. Settings are
    found one at a time, in up to three trainings of at most `seconds` each. Only a network whose
    error is within reach of `to_beat`, a share of its task, is tried wider and longer.
    """
    runs, folds = task.held.shape[1], list(range(1, len(task.held)))
    per_epoch = math.ceil(runs / settings.batch_size)
    steps = min(max(runs // 3 if brief else 2 * runs, 300), 10_000)  # more runs allow a finer fit
    width = settings.width or (32 if runs < 200 else 64)
    epochs = settings.epochs or math.ceil(steps / per_epoch)
    decays = [penalty / runs for penalty in _PENALTIES]
    decays = decays if settings.weight_decay is None else [settings.weight_decay]
    if not folds:
        return Choice(width, epochs, decays[0]), None

    truth = task.targets[1:][task.held[1:]]
    untouched = (truth**2 @ task.loss_weights).sum()
    errors = (
        {Choice(width, epochs, decays[0], 0.0): _WORTH_KEEPING * untouched}
        if settings.linear
        else {}
    )

    guesses: dict[Choice, np.ndarray] = {}

    def attempt(width: int, epochs: int, decays: Sequence[float]) -> Choice:
        """Try these decays as one stack, and return the best choice so far."""
        stack = task.of_folds(folds * len(decays))
        each = np.repeat(decays, len(folds))
        parameters, _ = train_stack(
            stack, each, width, epochs, settings, rng, checkpoints=checkpoints, seconds=seconds
        )
        outputs = stack.held_out(parameters, settings.activation)
        for decay, guess in zip(decays, np.split(outputs, len(decays)), strict=True):
            fit, size = (((guess * other) @ task.loss_weights).sum() for other in (truth, guess))
            gain = float(np.clip(fit / size, 0, 1)) if settings.linear and size else 1.0
            error = ((truth - gain * guess) ** 2 @ task.loss_weights).sum()
            choice = Choice(width, epochs, decay, gain)
            errors[choice], guesses[choice] = error, guess
        return min(errors, key=errors.__getitem__)

    best = attempt(width, epochs, decays)
    if errors[best] < min(_WORTH_MORE, _WITHIN_REACH * to_beat) * untouched:
        if settings.width is None:
            best = attempt(2 * width, epochs, [best.weight_decay])
        if settings.epochs is None and steps <= _SHORT_STEPS and not brief:
            best = attempt(best.width, _LONGER * epochs, [best.weight_decay])
    return best, guesses.get(best)
