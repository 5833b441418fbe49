"""The reservoir as cells and faces, whose pore volumes and transmissibilities follow the inputs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from partwise.storage import stored

Names = tuple[str, ...]
"""Of inputs, whose product a quantity is proportional to."""


@dataclass(frozen=True)
class Geology:
    """One run's inputs."""

    inputs: Mapping[str, np.ndarray]

    def product(self, names: Names, cells: Annotated[np.ndarray, "any"]) -> np.ndarray:
        """In cells, given by their numbers in the whole grid. Missing values count as 0."""
        factors = (np.fmax(self.inputs[name].reshape(-1)[cells], 0) for name in names)
        return np.asarray(math.prod(factors, start=np.ones(len(cells))))


@stored
@dataclass(frozen=True)
class Faces:
    """Pairs of cells between which fluid flows: neighbours along one axis, or across a fault."""

    cells: Annotated[np.ndarray, "2 face"]
    factors: Annotated[np.ndarray, "face"]
    shares: Annotated[np.ndarray, "face"]
    """Of the path between the cells' centres, that lie in the first."""
    permeability: Names
    multipliers: tuple[Names, Names] = ((), ())
    """Of the first cell, and of the second."""

    def transmissibilities(self, geology: Geology) -> Annotated[np.ndarray, "face"]:
        first, second = (geology.product(self.permeability, own) for own in self.cells)
        with np.errstate(divide="ignore"):
            found = self.factors / (self.shares / first + (1 - self.shares) / second)
        for names, cells in zip(self.multipliers, self.cells, strict=True):
            found *= geology.product(names, cells) if names else 1
        return found


@stored
@dataclass(frozen=True)
class Rock:
    """Transmissibilities are in cP times volume, per day and bar."""

    shape: tuple[int, ...]
    cells: Annotated[np.ndarray, "cell"]
    """The active ones' numbers in the whole grid, rising."""
    volumes: Annotated[np.ndarray, "cell"]
    porosity: Names
    depths: Annotated[np.ndarray, "cell"]
    thickness: float
    faces: tuple[Faces, ...]

    def pore_volumes(self, geology: Geology) -> Annotated[np.ndarray, "cell"]:
        """None is 0, so that every cell has a pressure."""
        found = self.volumes * geology.product(self.porosity, self.cells)
        return np.maximum(found, 1e-6 * self.volumes)

    def places(self) -> Annotated[np.ndarray, "any"]:
        """For each cell of the grid, its position among the active ones, or -1."""
        found = np.full(math.prod(self.shape), -1, np.int32)
        found[self.cells] = np.arange(len(self.cells))
        return found

    def links(self, geology: Geology) -> csr_array:
        """The symmetric matrix of the transmissibilities. Its diagonal is stored, as zeros."""
        places, own = self.places(), np.arange(len(self.cells), dtype=np.int32)
        pairs = [places[faces.cells] for faces in self.faces]
        values = [faces.transmissibilities(geology) for faces in self.faces]
        ends = np.hstack([*pairs, *(pair[::-1] for pair in pairs), [own, own]])
        return csr_array((np.hstack([*values, *values, 0.0 * own]), tuple(ends)))

    def on_grid(self, values: Annotated[np.ndarray, "cell"]) -> np.ndarray:
        found = np.full(math.prod(self.shape), np.nan, np.float32)
        found[self.cells] = values
        return found.reshape(self.shape)


def neighbours(active: np.ndarray, axis: int) -> Annotated[np.ndarray, "2 face"]:
    """The pairs of active cells that follow each other along an axis."""
    numbers = np.arange(active.size, dtype=np.int32).reshape(active.shape)
    first, second = (np.delete(numbers, end, axis).reshape(-1) for end in (-1, 0))
    return np.array([first, second])[:, active.flat[first] & active.flat[second]]
