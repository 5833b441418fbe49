"""The map from input scores to output coefficients: a sum of up to three terms.

They are a linear one, an average of networks, and a Gaussian process.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from partwise.storage import stored
from partwise.surrogate.kernel import GaussianProcess
from partwise.surrogate.validation import HeldOut, Trial
from partwise.training.history import History
from partwise.training.layers import NUMPY, dense, of_members


@stored
@dataclass(frozen=True)
class LatentMap:
    ranks: tuple[int, ...]
    """How many modes of each input KLE it reads."""
    scales: Annotated[np.ndarray, "feature"]
    linear: Annotated[np.ndarray, "feature target"]
    parameters: tuple[np.ndarray, ...]
    """Empty if validation found that a network adds nothing."""
    activation: str
    rotation: Annotated[np.ndarray, "network_output target"]
    settings: dict[str, float]
    """What validation chose, for the record."""
    repeats: int = 1
    history: History | None = None
    process: GaussianProcess | None = None
    held_out: HeldOut | None = None
    trials: tuple[Trial, ...] = ()

    def repeat(self, number: int) -> LatentMap:
        size = len(self.parameters[0]) // self.repeats if self.parameters else 0
        members = slice(number * size, (number + 1) * size)
        return replace(self, parameters=of_members(self.parameters, members), repeats=1)

    def __call__(
        self, scores: Sequence[Annotated[np.ndarray, "run mode"]]
    ) -> Annotated[np.ndarray, "run target"]:
        kept = [kle[:, :rank] for kle, rank in zip(scores, self.ranks, strict=True)]
        features = np.concatenate(kept, axis=1) * self.scales
        coefficients = features @ self.linear
        if self.parameters:
            members = dense(NUMPY, self.parameters, self.activation, features)
            coefficients += members.mean(axis=0) @ self.rotation
        return coefficients + self.process(features) if self.process else coefficients
