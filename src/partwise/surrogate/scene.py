"""What the corrector reads of a run, and in which functions of time it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.data.field import Field
from partwise.data.grid import Grid
from partwise.data.tiles import TILE_VALUES, Window, shape_of, tiles, within
from partwise.storage import stored
from partwise.surrogate.basis import ModalBasis

MAPPED_CHANNELS = 4  # the most time modes of the map's prediction that the network reads


@stored
@dataclass(frozen=True)
class Cellwise:
    """A first guess of the output: an input's departure from its mean, times factors."""

    name: str
    factors: Annotated[np.ndarray, "z y x time_mode"]


@stored
@dataclass(frozen=True)
class Scene:
    """Arrays over the box have its three longest axes, after axes of length 1 if it has fewer."""

    box: Window
    dims: tuple[str, ...]
    temporal: Annotated[np.ndarray, "step time_mode"]
    """Orthonormal. Each cell's series is held as its coefficients in these."""
    unit: float
    """Of those coefficients."""
    means: dict[str, Annotated[np.ndarray, "z y x"]]
    """Of the inputs on the output's grid. They are NaN in inactive cells."""
    spreads: dict[str, float | Annotated[np.ndarray, "z y x"]]
    context: tuple[Annotated[np.ndarray, "mode"], ...]
    """Factors on each input KLE's leading scores, through which it reads the other inputs."""
    fixed: Annotated[np.ndarray, "z y x channel"]
    """What all runs share: the inputs' means, the active cells, the output's mean and spread."""
    scale: Annotated[np.ndarray, "z y x 1"]
    spectrum: Annotated[np.ndarray, "time_mode"]
    """These two multiply the network's outputs."""
    residual: bool
    """Whether the network reads the map's prediction, and learns what that leaves."""
    mapped_scale: float
    """The usual size of that prediction."""
    cellwise: Cellwise | None = None
    """What the network adds to in place of the mean."""

    @property
    def shape(self) -> tuple[int, ...]:
        return three_axes(self.box)

    @property
    def channels(self) -> int:
        """Those of a run's own."""
        return len(self.means) + self.residual * min(MAPPED_CHANNELS, len(self.spectrum))

    def cells(
        self, inputs: dict[str, Field], run: int, mapped: Annotated[np.ndarray, "z y x time_mode"]
    ) -> Annotated[np.ndarray, "z y x channel"]:
        """A run's own channels."""
        found = np.empty((*self.shape, self.channels), np.float32)
        for channel, (name, mean) in enumerate(self.means.items()):
            values = read_box(inputs[name], np.array([run]), self.dims, self.box)[0]
            found[..., channel] = np.nan_to_num((values - mean) / self.spreads[name])
        if rest := self.channels - len(self.means):
            found[..., -rest:] = np.arcsinh(mapped[..., :rest] / self.mapped_scale)
        return found

    def first_guess(self, cells: Annotated[np.ndarray, "z y x channel"]) -> np.ndarray | float:
        if not (own := self.cellwise):
            return 0.0
        departures = cells[..., [*self.means].index(own.name)] * self.spreads[own.name]
        return departures[..., None] * own.factors

    def features(self, scores: Sequence[np.ndarray]) -> Annotated[np.ndarray, "run feature"]:
        """The context of these runs, and a 1 so that there always is one."""
        pairs = zip(scores, self.context, strict=True)
        kept = [kle[:, : len(factors)] * factors for kle, factors in pairs]
        return np.hstack([np.ones((len(scores[0]), 1)), *kept], dtype=np.float32)


def three_axes(box: Window) -> tuple[int, ...]:
    long = [size for size in shape_of(box) if size > 1]
    return (*[1] * (3 - len(long)), *long)


def lies_on(field: Field, grid: Grid) -> bool:
    """Whether an input has one value in each cell of an output."""
    return field.grid.sizes == dict(zip(grid.dims, grid.shape, strict=True))


def read_box(
    field: Field, runs: np.ndarray, dims: tuple[str, ...], box: Window
) -> Annotated[np.ndarray, "run z y x"]:
    """An input's values in the box of an output, whose axes may come in another order."""
    own = field.grid.dims
    values = field.read(runs, slice(0, 1), tuple(box[dims.index(dim)] for dim in own))[:, 0]
    values = values.transpose(0, *(1 + own.index(dim) for dim in dims))
    return values.reshape(len(runs), *three_axes(box))


def mapped_series(
    basis: ModalBasis, coefficients: np.ndarray, steps: range, window: Window
) -> Annotated[np.ndarray, "run step cell"]:
    """The departures from the mean that the map predicts."""
    found = [
        basis.patch(step, window).anomalies(basis.scores(coefficients, step)) for step in steps
    ]
    for block in basis.blocks:
        block.release()
    return np.stack(found, axis=1)


def mapped_in_time_modes(
    basis: ModalBasis, coefficients: np.ndarray, temporal: np.ndarray, box: Window
) -> Annotated[np.ndarray, "run z y x time_mode"]:
    runs, (steps, modes) = len(coefficients), temporal.shape
    found = np.empty((runs, *shape_of(box), modes), np.float32)
    for window in tiles(box, TILE_VALUES // (runs * steps)):
        series = mapped_series(basis, coefficients, range(steps), window)
        own = series.mT @ temporal.astype(series.dtype)
        found[:, *within(window, box)] = own.reshape(runs, *shape_of(window), modes)
    return found.reshape(runs, *three_axes(box), modes)
