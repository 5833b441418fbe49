"""The coordinates that a trunk reads, and the features that it gets of them."""

import re
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.data.grid import Grid
from partwise.storage import stored

_DIRECTION = re.compile(
    r"(?<![a-z])(c?[xyz]c?|lon(gitude)?|lat(itude)?|depth|easting|northing|time)(?![a-z])"
)


@stored
@dataclass(frozen=True)
class Axis:
    name: str
    dim: str
    values: Annotated[np.ndarray, "position"]
    """The coordinate along `dim` in the training data or, lacking one, positions from 0."""
    scattered: bool
    """Whether it is one of the coordinates of a list of cells."""
    orders: Annotated[np.ndarray, "frequency"]
    """Half waves along the whole axis, for each Fourier feature."""

    def position(self, values: np.ndarray) -> np.ndarray:
        """Where values lie among the axis's own, in cells from the least. Its ends go on."""
        known = np.sort(self.values)
        left = np.clip(np.searchsorted(known, values) - 1, 0, len(known) - 2)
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
            if name == dim or "axis" in own.attrs or _DIRECTION.search(name.lower())
            if np.isfinite(own.values).all() and own.values.min() < own.values.max()
        }
        mesh = {name: own.astype(float) for name, own in numeric.items() if name != dim}
        measured = dim in numeric and numeric[dim].dtype.kind == "f"  # or else cells' numbers
        if space == [dim] and len(mesh) > 1 and not measured and _distinct(*mesh.values()):
            orders = _orders(size ** (1 / len(mesh)), frequencies)
            axes += [Axis(name, dim, values, True, orders) for name, values in mesh.items()]
        elif size > 1:
            usable = sorted(
                (name for name in numeric if _is_a_scale(numeric[name])), key=dim.__ne__
            )
            name, values = (usable[0], numeric[usable[0]]) if usable else (dim, np.arange(size))
            axes.append(Axis(name, dim, values.astype(float), False, _orders(size, frequencies)))
    return tuple(axes)


def _distinct(*coordinates: np.ndarray) -> bool:
    return len(np.unique(np.column_stack(coordinates), axis=0)) == len(coordinates[0])


def _is_a_scale(values: np.ndarray) -> bool:
    """Whole numbers in no order are labels, whose neighbours have nothing in common."""
    steps = np.diff(values.astype(float))
    ordered = bool((steps > 0).all() or (steps < 0).all())
    return _distinct(values) if values.dtype.kind == "f" else ordered


def _orders(cells: float, frequencies: int) -> np.ndarray:
    """1, 2, 3 and so on, stretched on a long axis. The shortest wave spans eight cells."""
    count = min(frequencies, int(cells // 4))
    return np.maximum(np.arange(1, count + 1), np.geomspace(1, max(cells / 4, 1), count))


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
