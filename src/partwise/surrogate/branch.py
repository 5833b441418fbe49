"""A DeepONet's branch: from encoded inputs to the coefficients of the trunk's functions (Eq 4)."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Annotated, Any

import numpy as np

from partwise.data.tiles import CACHE_VALUES, pieces
from partwise.storage import stored
from partwise.surrogate.validation import HeldOut
from partwise.training.history import History
from partwise.training.layers import (
    NUMPY,
    Layers,
    Operations,
    convolutional,
    dense,
    hidden,
    of_members,
)

_FILTERS = 16  # about how many values a convolution holds for each one that it reads


@stored
@dataclass(frozen=True)
class Stem:
    """The layers that one input, or all scalars together, have to themselves."""

    scales: dict[str, float]
    """By the position of each of the encoder's arrays that it reads."""
    convolutions: Layers
    layers: Layers
    linear: Layers
    """A linear map that bypasses all other layers, if there is one."""

    def features(self, encoded: Sequence[np.ndarray]) -> Annotated[np.ndarray, "run *values"]:
        parts = [encoded[int(n)] * scale for n, scale in self.scales.items()]
        if not self.convolutions:
            parts = [part.reshape(len(part), -1) for part in parts]
        return np.concatenate(parts, axis=1, dtype=np.float32)


@stored
@dataclass(frozen=True)
class Branch:
    """With a head, the stems are added and go on through it. Without, they are multiplied."""

    stems: tuple[Stem, ...]
    head: Layers
    activation: str
    settings: dict[str, Any]
    """What was chosen, for the record."""
    history: History | None = None
    held_out: HeldOut | None = None

    @property
    def parameters(self) -> list[Any]:
        stems = (array for s in self.stems for array in (*s.convolutions, *s.layers, *s.linear))
        return [*stems, *self.head]

    @property
    def repeats(self) -> int:
        return len(self.parameters[0])

    @property
    def convolved(self) -> bool:
        return any(stem.convolutions for stem in self.stems)

    def holding(self, parameters: Layers) -> Branch:
        """The same branch with other parameters, in the order of `parameters`."""
        arrays = iter(parameters)

        def like(layers: Layers) -> Layers:
            return tuple(next(arrays) for _ in layers)

        stems = [
            Stem(s.scales, like(s.convolutions), like(s.layers), like(s.linear)) for s in self.stems
        ]
        return replace(self, stems=tuple(stems), head=like(self.head))

    def repeat(self, number: int) -> Branch:
        return self.holding(of_members(self.parameters, slice(number, number + 1)))

    def hidden(self, on: Operations, features: Sequence[Any]) -> Annotated[Any, "member run unit"]:
        """What the head's last layer reads or, without a head, the product of the stems."""
        name = self.activation
        stems = [
            dense(on, stem.layers, name, convolutional(on, stem.convolutions, name, x))
            for stem, x in zip(self.stems, features, strict=True)
        ]
        if not self.head:
            return reduce(operator.mul, stems)
        return hidden(on, self.head[:-2], name, on.activations[name](reduce(operator.add, stems)))

    def forward(
        self, on: Operations, features: Sequence[Annotated[Any, "member run *values"]]
    ) -> Annotated[Any, "member run latent"]:
        found = dense(on, self.head[-2:], self.activation, self.hidden(on, features))
        for stem, x in zip(self.stems, features, strict=True):
            for weights in stem.linear:
                found = found + x.reshape(*x.shape[:2], -1) @ weights
        return found

    def __call__(self, encoded: Sequence[np.ndarray]) -> Annotated[np.ndarray, "run latent"]:
        """The repeats' coefficients side by side, weighted so that their fields are averaged."""
        features = [stem.features(encoded) for stem in self.stems]
        size = _FILTERS * self.repeats * sum(math.prod(x.shape[1:]) for x in features)
        parts = [
            self.forward(NUMPY, [x[None, runs] for x in features])
            for runs in pieces(len(features[0]), CACHE_VALUES // size)
        ]
        return np.concatenate(np.concatenate(parts, axis=1), axis=1) / self.repeats
