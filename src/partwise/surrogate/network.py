"""The map from input scores to output coefficients: a linear term and an average of networks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from partwise.storage import stored

_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "tanh": np.tanh,
    "silu": lambda x: x * (1 + np.tanh(x / 2)) / 2,
}


def forward(parameters: Sequence[Any], activation: Callable[[Any], Any], x: Any) -> Any:
    """Stacked fully connected networks: weights (member, in, out), then biases (member, 1, out).

    Training passes torch tensors. Prediction passes numpy arrays, and so never imports torch.
    """
    for layer in range(0, len(parameters), 2):
        x = (activation(x) if layer else x) @ parameters[layer] + parameters[layer + 1]
    return x


def network_outputs(
    parameters: Sequence[np.ndarray], activation: str, features: np.ndarray
) -> Annotated[np.ndarray, "member run output"]:
    return forward(parameters, _ACTIVATIONS[activation], features)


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

    def __call__(
        self, scores: Sequence[Annotated[np.ndarray, "run mode"]]
    ) -> Annotated[np.ndarray, "run target"]:
        kept = [kle[:, :rank] for kle, rank in zip(scores, self.ranks, strict=True)]
        features = np.concatenate(kept, axis=1) * self.scales
        coefficients = features @ self.linear
        if self.parameters:
            members = network_outputs(self.parameters, self.activation, features)
            coefficients += members.mean(axis=0) @ self.rotation
        return coefficients
