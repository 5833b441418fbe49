"""Training a stack of fully connected networks, each on runs of its own (Eq 7)."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from partwise.config.schema import Training
from partwise.latent.loop import chosen_device, optimise
from partwise.surrogate.network import forward

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "tanh": torch.tanh,
    "silu": torch.nn.functional.silu,
}


@dataclass(frozen=True)
class Task:
    """What each network of a stack learns."""

    features: Annotated[np.ndarray, "member train feature"]
    targets: Annotated[np.ndarray, "member train target"]
    held: Annotated[np.ndarray, "member train"]
    loss_weights: Annotated[np.ndarray, "target"]

    def of_folds(self, folds: list[int]) -> Task:
        return Task(self.features[folds], self.targets[folds], self.held[folds], self.loss_weights)


def train_stack(
    task: Task,
    weight_decay: Annotated[np.ndarray, "member"],
    width: int,
    epochs: int,
    settings: Training,
    rng: np.random.Generator,
    capture: bool = True,
) -> list[np.ndarray]:
    """Each member's parameters, fitted to the runs that it does not hold out."""
    device = chosen_device(settings.device)
    members, runs, inputs = task.features.shape
    outputs = task.targets.shape[2]
    outer = ((inputs + width) // 2, (outputs + width) // 2) if settings.taper else (width, width)
    sizes = (inputs, outer[0], width, outer[1], outputs)
    initial = [
        rng.uniform(-1, 1, (members, rows, columns)) / math.sqrt(fan_in)  # as torch.nn.Linear
        for fan_in, columns in itertools.pairwise(sizes)
        for rows in (fan_in, 1)
    ]

    batch_size = min(settings.batch_size, runs)
    per_epoch = math.ceil(runs / batch_size)
    # One table holds each run's features, targets and weights. Its last row, of zeros, fills up
    # an epoch's last batch, so that every step has the same shape.
    share = ~task.held / (~task.held).mean(axis=1, keepdims=True) / batch_size
    weights = share[:, :, None] * task.loss_weights / task.loss_weights.sum()
    columns = [task.features, task.targets * ~task.held[:, :, None], weights]
    padded = np.pad(np.concatenate(columns, axis=2, dtype=np.float32), ((0, 0), (0, 1), (0, 0)))
    table = torch.from_numpy(padded).to(device)

    def loss(parameters: Sequence[Tensor], batch: Tensor) -> Tensor:
        x, y, weights = table.index_select(1, batch).split([inputs, outputs, outputs], dim=2)
        error = forward(parameters, _ACTIVATIONS[settings.activation], x) - y
        return (error.square() * weights).sum()

    def batches() -> Iterator[np.ndarray]:
        filler = np.full(per_epoch * batch_size - runs, runs)
        while True:
            yield from np.concatenate([rng.permutation(runs), filler]).reshape(per_epoch, -1)

    rates = np.full(epochs * per_epoch, settings.learning_rate)
    if settings.schedule == "cosine":
        done = (np.arange(len(rates)) + 0.5) / len(rates)
        rates *= np.minimum(done / 0.05, 1) * (1 + np.cos(np.pi * done)) / 2
    return optimise(
        initial, loss, batches(), rates, weight_decay, device, capture and device.type == "cuda"
    )
