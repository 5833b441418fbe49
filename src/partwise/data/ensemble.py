"""Runs, their labels and their fields, and which of them train and test each group's model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.data import times  # noqa: F401  (a stored index may hold its arrays)
from partwise.data.derived import NOTHING_DERIVED, Derived
from partwise.data.eclipse import arrays  # noqa: F401  (the same)
from partwise.data.field import Field
from partwise.data.grid import Coordinate, Grid
from partwise.errors import PartwiseError, listing
from partwise.schema.dataset import Dataset
from partwise.storage import stored

_MOST_PARAMETERS = 256


@stored
@dataclass(frozen=True)
class Ensemble:
    sample_dim: str
    samples: Coordinate | None
    """The runs' coordinate, if they have one. It has no dimension for a lone run."""
    labels: tuple[str, ...]
    files: tuple[str, ...]
    groups: tuple[str, ...]
    """Each run's value of `group_by`, or "" without it."""
    inputs: dict[str, Field]
    outputs: dict[str, Field]
    weights: dict[str, Field]
    """Further fields: the cells' weights or, of runs to predict, their own grids."""
    tested: tuple[str, ...] = ()
    """The labels of the runs that came from test files."""

    def is_parameter_vector(self, grid: Grid) -> bool:
        """Whether an input is a short list along an axis of no output: likely in mixed units."""
        others = {dim for field in self.outputs.values() for dim in field.pieces[0].values.dims}
        return (
            len(grid.dims) == 1 and grid.dims[0] not in others and grid.shape[0] <= _MOST_PARAMETERS
        )

    def describe(self, run: int) -> str:
        return f"{self.sample_dim} {self.labels[run]}"


@stored
@dataclass(frozen=True)
class Group:
    """The runs of one value of `group_by`, as positions in the ensemble."""

    train: Annotated[np.ndarray, "train"]
    test: Annotated[np.ndarray, "test"]
    folds: Annotated[np.ndarray, "train"]
    """Each training run's fold of cross-validation."""

    @property
    def runs(self) -> Annotated[np.ndarray, "run"]:
        """Training runs, then test runs: the order of rows in all scores and coefficients."""
        return np.concatenate([self.train, self.test])


@stored
@dataclass(frozen=True)
class Index:
    """All that later steps know of a data set."""

    dataset: Dataset
    ensemble: Ensemble
    groups: dict[str, Group]
    derived: Derived = NOTHING_DERIVED

    def where(self, label: str) -> str:
        """A group's name, to follow a variable's in a message or a title."""
        return f" ({self.dataset.group_by} = {label})" if self.dataset.group_by else ""

    def check_groups(self, labels: Iterable[str]) -> None:
        """Refuse settings for a group that no run belongs to."""
        if unknown := [label for label in labels if label not in self.groups]:
            raise PartwiseError(
                f"{self.ensemble.files[0]}: groups has settings for {listing(unknown)}, but "
                f"{self.dataset.group_by} is {listing(self.groups)}.\nUse those values."
            )
