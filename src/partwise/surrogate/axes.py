"""The coordinates that a trunk reads, and the features that it gets of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.data.grid import Grid
from partwise.storage import stored

_MOST_MESH_AXES = 3


@stored
@dataclass(frozen=True)
class Axis:
    name: str
    dim: str
    values: Annotated[np.ndarray, "position"]
    """The coordinate along `dim` in the training data or, lacking one, positions from 0."""
    scattered: bool
    """Whether it is one of the coordinates of a list of cells, and so in no order."""
    orders: Annotated[np.ndarray, "frequency"]
    """Half waves along the whole axis, for each Fourier feature."""

    def position(self, values: np.ndarray) -> np.ndarray:
        """Where values lie along an ordered axis, in cells from the first. Its ends go on."""
        sign, cells = np.sign(self.values[-1] - self.values[0]), np.arange(len(self.values))
        known, values = sign * self.values, sign * values
        left = np.clip(np.searchsorted(known, values) - 1, 0, len(cells) - 2)
        return left + (values - known[left]) / np.diff(known)[left]

    def features(self, values: np.ndarray) -> Annotated[np.ndarray, "*point feature"]:
        """The coordinate, from 0 to 1, and its Fourier features.

        Those follow the cells, not the coordinate: a grid is fine where its fields change fast.
        """
        share = (values - self.values.min()) / np.ptp(self.values)
        phase = share if self.scattered else self.position(values) / (len(self.values) - 1)
        angles = np.pi * phase[..., None] * self.orders
        # Damping the high orders keeps the trunk smooth between the points that it was trained at.
        waves = [wave(angles) / np.sqrt(self.orders) for wave in (np.cos, np.sin)]
        return np.concatenate([share[..., None], *waves], axis=-1, dtype=np.float32)


def axes_of(grid: Grid, frequencies: int) -> tuple[Axis, ...]:
    """An axis for each dimension that is longer than 1, or the coordinates of a list of cells."""
    axes, space = [], [dim for dim in grid.dims if grid.sizes[dim] > 1]
    for dim, size in grid.sizes.items():
        numeric = {
            name: own.values
            for name, own in grid.coords.items()
            if own.dims == (dim,) and own.values.dtype.kind in "iuf"
            if np.isfinite(own.values).all() and np.ptp(own.values.astype(float)) > 0
        }
        own = numeric.pop(dim, np.arange(size))
        mesh = [name for name, values in numeric.items() if values.dtype.kind == "f"]
        if space == [dim] and own.dtype.kind != "f" and mesh:
            names = sorted(mesh, key=lambda name: not _names_a_direction(grid, name))
            if _names_a_direction(grid, names[0]):
                names = [name for name in names if _names_a_direction(grid, name)]
            names = names[:_MOST_MESH_AXES]
            if len({*zip(*(numeric[name].tolist() for name in names), strict=True)}) == size:
                orders = _orders(size ** (1 / len(names)), frequencies)
                axes += [Axis(n, dim, numeric[n].astype(float), True, orders) for n in names]
                continue
        if size > 1:
            steps = np.diff(own.astype(float))
            own = own if (steps > 0).all() or (steps < 0).all() else np.arange(size)
            axes.append(Axis(dim, dim, own.astype(float), False, _orders(size, frequencies)))
    return tuple(axes)


def _orders(cells: float, frequencies: int) -> np.ndarray:
    """1, 2, 3 and so on, stretched on a long axis until a wave spans eight cells."""
    count = min(frequencies, int(cells // 2))
    return np.maximum(np.arange(1, count + 1), np.geomspace(1, max(cells / 4, 1), count))


def _names_a_direction(grid: Grid, name: str) -> bool:
    words = {"x", "y", "z", "lon", "lat", "longitude", "latitude", "depth", "easting", "northing"}
    return "axis" in grid.coords[name].attrs or bool(words & {*name.lower().split("_")})


def trunk_inputs(
    axes: tuple[Axis, ...], values: list[np.ndarray], shape: tuple[int, ...]
) -> Annotated[np.ndarray, "point feature"]:
    """The features at a block of points. Each axis's values broadcast to its `shape`."""
    parts = [axis.features(own) for axis, own in zip(axes, values, strict=True)]
    parts = parts or [np.zeros(1, np.float32)]  # a scalar output has one point
    spread = [np.broadcast_to(part, (*shape, part.shape[-1])) for part in parts]
    return np.concatenate(spread, axis=-1).reshape(-1, sum(part.shape[-1] for part in parts))


def along(grid: Grid, dim: str, values: np.ndarray) -> Annotated[np.ndarray, "step *grid"]:
    """Values along one dimension, shaped to broadcast over the others."""
    return values.reshape([-1 if own == dim else 1 for own in (grid.time_dim, *grid.dims)])
