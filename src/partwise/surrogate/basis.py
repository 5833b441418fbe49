"""The decoder: from an output's coefficients to its values in a window (Eq 20)."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.data.tiles import (
    Place,
    Window,
    at_points,
    is_window,
    overlap,
    shape_of,
    size_of,
    within,
)
from partwise.storage import release, stored


@dataclass(frozen=True)
class Patch:
    """The mean and the modes in one window of one step. The mean is NaN in inactive cells."""

    mean: Annotated[np.ndarray, "cell"]
    modes: Annotated[np.ndarray, "mode cell"]
    offset: float | None = None
    """What the modes add to, if not the mean."""

    def __getitem__(self, cells: slice | np.ndarray) -> Patch:
        return Patch(self.mean[cells], self.modes[:, cells], self.offset)

    def anomalies(
        self, scores: Annotated[np.ndarray, "run mode"]
    ) -> Annotated[np.ndarray, "run cell"]:
        """The departures from the mean that these scores stand for."""
        return scores[:, : len(self.modes)].astype(self.modes.dtype) @ self.modes


@stored
@dataclass(frozen=True)
class ModeBlock:
    """The mean and the modes at consecutive steps. Modes are zero outside `box`."""

    first_step: int
    box: Window
    mean: Annotated[np.ndarray, "step *grid"]
    modes: Annotated[np.ndarray, "step mode *box"]

    def patch(self, step: int, window: Place) -> Patch:
        """A view of the stored arrays. Call `release` when done with it."""
        step -= self.first_step
        mean = np.asarray(self.mean[step][window]).reshape(-1)
        if not is_window(window):
            return Patch(mean, at_points(self.modes[step], self.box, window, 1))
        if not size_of(inside := overlap(window, self.box)):
            return Patch(mean, np.empty((0, len(mean)), mean.dtype))
        modes = np.asarray(self.modes[step])[_of_all_modes(within(inside, self.box))]
        if inside != window:
            whole = np.zeros((len(modes), *shape_of(window)), modes.dtype)
            whole[_of_all_modes(within(inside, window))] = modes
            modes = whole
        return Patch(mean, modes.reshape(len(modes), len(mean)))

    def release(self) -> None:
        release(self.mean)
        release(self.modes)


@dataclass(frozen=True)
class Blocks:
    blocks: tuple[ModeBlock, ...]

    def block(self, step: int) -> ModeBlock:
        return self.blocks[bisect_right([block.first_step for block in self.blocks], step) - 1]

    def patch(self, step: int, window: Place) -> Patch:
        return self.block(step).patch(step, window)


@stored
@dataclass(frozen=True)
class ModalBasis(Blocks):
    temporal: Annotated[np.ndarray, "mode step time_mode"]
    coefficients: Annotated[np.ndarray, "train latent"]
    """Those of the training runs."""

    @property
    def modes(self) -> int:
        return len(self.temporal)

    def repeat(self, number: int) -> ModalBasis:
        """All seeds share the modes."""
        return self

    def scores(
        self, coefficients: Annotated[np.ndarray, "run latent"], step: int
    ) -> Annotated[np.ndarray, "run mode"]:
        """What multiplies each of the step's modes."""
        temporal = self.temporal[:, step]
        return np.vecdot(coefficients.reshape(len(coefficients), *temporal.shape), temporal)


def _of_all_modes(window: Window) -> Window:
    return (slice(None), *window)
