"""Training a stack of fully connected networks, each on runs of its own (Eq 7)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from partwise.schema.model import Training
from partwise.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from partwise.training.history import History
from partwise.training.layers import NUMPY, dense
from partwise.training.loop import chosen_device, optimise
from partwise.training.operations import TORCH
from partwise.training.schedule import Schedule, dense_layers

_LEARNING_RATE = 0.01


@dataclass(frozen=True)
class Task:
    """What each network of a stack learns."""

    features: Annotated[np.ndarray, "member train feature"]
    targets: Annotated[np.ndarray, "member train target"]
    held: Annotated[np.ndarray, "member train"]
    loss_weights: Annotated[np.ndarray, "target"]

    def of_folds(self, folds: list[int]) -> Task:
        return Task(self.features[folds], self.targets[folds], self.held[folds], self.loss_weights)

    def held_out(
        self, parameters: Sequence[np.ndarray], activation: str
    ) -> Annotated[np.ndarray, "held target"]:
        """What each member makes of the runs that it held out, one member after another."""
        found = dense(NUMPY, parameters, activation, self.features)[self.held]
        return np.nan_to_num(found, posinf=0, neginf=0)


def train_stack(
    task: Task,
    weight_decay: Annotated[np.ndarray, "member"],
    width: int,
    epochs: int,
    settings: Training,
    rng: np.random.Generator,
    capture: bool | None = None,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
    seconds: float | None = None,
) -> tuple[list[np.ndarray], History]:
    """Each member's parameters, fitted to the runs that it does not hold out."""
    device = chosen_device(settings.device)
    members, runs, inputs = task.features.shape
    outputs = task.targets.shape[2]
    outer = ((inputs + width) // 2, (outputs + width) // 2) if settings.taper else (width, width)
    sizes = (inputs, outer[0], width, outer[1], outputs)
    initial = dense_layers(sizes, members, rng)

    rate = settings.learning_rate or _LEARNING_RATE
    schedule = Schedule(runs, settings.batch_size, epochs, rate, settings.schedule, seconds)
    # One table holds each run's features, targets and weights. Its last row, of zeros, fills up
    # an epoch's last batch, so that every step has the same shape.
    share = ~task.held / (~task.held).mean(axis=1, keepdims=True) / schedule.batch
    weights = share[:, :, None] * task.loss_weights / task.loss_weights.sum()
    columns = [task.features, task.targets * ~task.held[:, :, None], weights]
    padded = np.pad(np.concatenate(columns, axis=2, dtype=np.float32), ((0, 0), (0, 1), (0, 0)))
    table = torch.from_numpy(padded).to(device)

    def loss(parameters: Sequence[Tensor], batch: Tensor) -> Tensor:
        x, y, weights = table.index_select(1, batch[0]).split([inputs, outputs, outputs], dim=2)
        error = dense(TORCH, parameters, settings.activation, x) - y
        return (error.square() * weights).sum(dim=(1, 2))

    batches = schedule.batches(1, rng)
    parameters, history = optimise(
        initial, loss, schedule, batches, weight_decay, device, capture, checkpoints=checkpoints
    )
    return parameters, history.scaled(schedule.per_epoch * schedule.batch / runs)
