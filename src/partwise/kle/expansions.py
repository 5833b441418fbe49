"""The expansions of inputs and outputs, before their modes are written out.

A mode is held as its dual: the weights that combine the training runs into it.
"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from partwise.data.tiles import Window
from partwise.kle.scores import Decomposition
from partwise.schema.model import InputBasis
from partwise.storage import stored


@stored
@dataclass(frozen=True)
class InputSettings:
    """The settings of the inputs' KLEs that do not depend on a rank."""

    decomposition: Decomposition
    joint: bool | tuple[tuple[str, ...], ...]
    scale: bool
    focus: bool

    @classmethod
    def of(cls, basis: InputBasis) -> InputSettings:
        return cls(Decomposition.of(basis), basis.joint, basis.scale, basis.focus)


@stored
@dataclass(frozen=True)
class InputKLE:
    names: tuple[str, ...]
    weights: tuple[Annotated[np.ndarray, "*grid"] | None, ...]
    scales: Annotated[np.ndarray, "field"]
    scores: Annotated[np.ndarray, "run mode"]
    """Coefficients (xi) times the square roots of their eigenvalues (beta)."""
    duals: Annotated[np.ndarray, "field train mode"]
    variance: float
    rounding: float
    """The variance that float32 would add, at most."""
    complete: bool

    @property
    def eigenvalues(self) -> Annotated[np.ndarray, "mode"]:
        train = self.duals.shape[1]
        return (self.scores[:train] ** 2).sum(axis=0) / (train - 1)


@stored
@dataclass(frozen=True)
class OutputKLE:
    """u(x, t) = mean(x, t) + sum over i, j of coefficients[i, j] temporal[i, t, j] mode[i](x, t).

    That is Eq 20, with both eigenvalues in `temporal`. In a full KLE (Eq 8) j takes one value and
    `temporal` is constant in time.
    """

    coefficients: Annotated[np.ndarray, "run mode time_mode"]
    """Of unit variance over training runs (gamma, or eta), unless regularised."""
    temporal: Annotated[np.ndarray, "mode step time_mode"]
    duals: Annotated[np.ndarray, "step train mode"]
    eigenvalues: Annotated[np.ndarray, "mode time_mode"]
    """The variance of the field that each coefficient carries: its weight in Eq 7."""
    spectrum: Annotated[np.ndarray, "any_mode"]
    """The variance in each mode that was computed, kept or not."""
    variance: float
    rounding: float
    box: Window
    full: bool
    open_modes: bool
    open_time_modes: bool

    def truncated(self, modes: int, time_modes: int) -> OutputKLE:
        return replace(
            self,
            coefficients=self.coefficients[:, :modes, :time_modes],
            temporal=self.temporal[:modes, :, :time_modes],
            duals=self.duals[:, :, :modes],
            eigenvalues=self.eigenvalues[:modes, :time_modes],
        )
