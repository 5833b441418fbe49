"""What the rest of partwise knows of a feature: a function from a run's inputs to fields."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from partwise.data.grid import Grid
from partwise.storage import stored


class Feature(Protocol):
    """A stored dataclass, so that a surrogate can keep it."""

    @property
    def name(self) -> str: ...

    @property
    def needs(self) -> tuple[str, ...]:
        """The inputs that it reads."""

    @property
    def grids(self) -> dict[str, Grid]:
        """Of its fields, by name."""

    def fields(
        self, inputs: Mapping[str, np.ndarray], wanted: Container[str]
    ) -> Iterable[tuple[str, np.ndarray]]:
        """At least the wanted ones, from one run's untransformed inputs."""


@stored
@dataclass(frozen=True)
class Derived:
    features: dict[str, tuple[Feature, ...]] = field(default_factory=dict)
    """By group."""
    kept: tuple[str, ...] = ()
    """The fields that are further inputs."""
    left: dict[str, dict[str, float]] = field(default_factory=dict)
    """By field and output: the held-out MSE with the field, as a share of that without."""


NOTHING_DERIVED = Derived()
