"""What the first pass keeps of a variable: arrays of the ensemble's size, for any rank."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.schema.model import Basis, Solver
from partwise.storage import stored


@stored
@dataclass(frozen=True)
class Decomposition:
    """The settings of a basis that the first pass depends on."""

    solver: Solver = "auto"
    weights: str | None = None
    least_modes: int = 0
    """Set only by a rank beyond those that the solver would keep anyway."""

    @classmethod
    def of(cls, basis: Basis) -> Decomposition:
        modes = basis.modes or 0
        wanted, anyway = (2 * modes, 24) if basis.solver == "randomized" else (modes, 64)
        return cls(
            basis.solver, basis.weights, 1 << (wanted - 1).bit_length() if wanted > anyway else 0
        )

    def cap(self, solver: str, train: int, steps: int) -> int:
        """How many modes of each step to keep the scores of."""
        affordable = min(max((1 << 24) // (train * steps), 64), 512)
        own = affordable if solver == "exact" else min(max(train // 8, 24), 128, affordable)
        return max(own, self.least_modes)


@stored
@dataclass(frozen=True)
class StepScores:
    """The SVDs of consecutive steps. A step with fewer modes than others has zeros."""

    scores: Annotated[np.ndarray, "step run mode"]
    duals: Annotated[np.ndarray, "step train mode"]
    variance: Annotated[np.ndarray, "step"]
    rounding: float
    """The variance that float32 would add, at most, summed over the steps."""
    extent: Annotated[np.ndarray, "step axis 2"]
    """The start and stop of the box in which training runs differ."""
    complete: bool
    """Whether every step has all its modes."""

    @property
    def train(self) -> int:
        return self.duals.shape[1]

    @property
    def box(self) -> tuple[slice, ...]:
        """The smallest window outside which all training runs agree, at all times."""
        extent = self.extent[self.variance > 0]
        if not len(extent):
            return (slice(0, 0),) * self.extent.shape[1]
        starts, stops = extent[..., 0].min(axis=0), extent[..., 1].max(axis=0)
        return tuple(map(slice, starts.tolist(), stops.tolist(), strict=True))

    @classmethod
    def joined(cls, blocks: Sequence[StepScores]) -> StepScores:
        if len(blocks) == 1:
            return blocks[0]
        return cls(
            scores=padded([step for block in blocks for step in block.scores]),
            duals=padded([step for block in blocks for step in block.duals]),
            variance=np.concatenate([block.variance for block in blocks]),
            rounding=sum(block.rounding for block in blocks),
            extent=np.concatenate([block.extent for block in blocks]),
            complete=all(block.complete for block in blocks),
        )


def padded(matrices: Sequence[np.ndarray], columns: int = 0) -> np.ndarray:
    """Matrices stacked, with columns of zeros to make them equally wide."""
    columns = max(columns, *(matrix.shape[1] for matrix in matrices))
    stack = np.zeros((len(matrices), len(matrices[0]), columns))
    for target, matrix in zip(stack, matrices, strict=True):
        target[:, : matrix.shape[1]] = matrix
    return stack
