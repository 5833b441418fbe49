"""Where training starts, and the batch and the step size of each of its steps."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

_WARM_UP = 0.05  # of the steps


def dense_layers(sizes: Sequence[int], members: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Weights (member, in, out) and biases (member, 1, out), drawn as `torch.nn.Linear` does."""
    return [
        rng.uniform(-1, 1, (members, rows, columns)) / math.sqrt(fan_in)
        for fan_in, columns in itertools.pairwise(sizes)
        for rows in (fan_in, 1)
    ]


@dataclass(frozen=True)
class Schedule:
    runs: int
    batch_size: int
    epochs: int
    learning_rate: float
    shape: str
    """`cosine` or `constant`."""
    seconds: float | None = None
    """A limit. Training that would pass it skips ahead in the schedule, and so ends in time."""

    @property
    def batch(self) -> int:
        return min(self.batch_size, self.runs)

    @property
    def per_epoch(self) -> int:
        return math.ceil(self.runs / self.batch)

    @property
    def steps(self) -> int:
        return self.epochs * self.per_epoch

    def rates(self, steps: Annotated[np.ndarray, "step"]) -> Annotated[np.ndarray, "step"]:
        """The step sizes of these steps, counted from 0."""
        if self.shape == "constant":
            return np.full(len(steps), self.learning_rate)
        done = (steps + 0.5) / self.steps
        return self.learning_rate * np.minimum(done / _WARM_UP, 1) * (1 + np.cos(np.pi * done)) / 2

    def skipped(self, done: int, elapsed: float) -> int:
        """The steps by which the clock is ahead of the `done` ones."""
        return max(0, int(self.steps * elapsed / self.seconds) - done) if self.seconds else 0

    def batches(
        self, orders: int, rng: np.random.Generator
    ) -> Iterator[Annotated[np.ndarray, "order batch"]]:
        """Batches of runs, shuffled anew for each epoch.

        The number `runs` fills up an epoch's last batch, so that every step has the same shape.
        """
        while True:
            epoch = np.full((orders, self.per_epoch * self.batch), self.runs)
            for order in epoch:
                order[: self.runs] = rng.permutation(self.runs)
            yield from epoch.reshape(orders, self.per_epoch, -1).swapaxes(0, 1)
