"""The corners, centres and volumes of cells that hang between pillars."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Protocol

import numpy as np

from partwise.data.eclipse.active import Shape
from partwise.data.tiles import pieces
from partwise.storage import stored

GEOMETRY = ("CELL_X", "CELL_Y", "CELL_DEPTH", "BULK_VOLUME")
Corners = Annotated[np.ndarray, "xyz k j i z y x"]
"""The three coordinates of each cell's 2 x 2 x 2 corners."""

LENGTHS = {"METRES": ("m", 1.0), "FEET": ("ft", 0.3048), "CM": ("cm", 0.01)}
_HASHED_VALUES = 1 << 23


class Values(Protocol):
    """A keyword's values in the order of the file."""

    @property
    def length(self) -> int: ...

    def read(self, steps: Sequence[int], start: int, stop: int) -> np.ndarray: ...


@stored
@dataclass(frozen=True)
class CornerPoints:
    shape: Shape
    coord: Values
    zcorn: Values
    unit: str
    to_map: tuple[float, ...]
    """The map's x and y of the grid's origin, of its unit x and of its unit y."""

    @cached_property
    def fingerprint(self) -> str:
        """The same for grids with the same corners. It takes a tenth of the time of one volume."""
        digest = hashlib.sha1(
            repr((self.shape, self.unit, self.to_map)).encode(), usedforsecurity=False
        )
        for values in (self.coord, self.zcorn):
            for part in pieces(values.length, _HASHED_VALUES):
                digest.update(np.ascontiguousarray(values.read([0], part.start, part.stop)).data)
        return digest.hexdigest()

    def pillars(self) -> Annotated[np.ndarray, "end xyz y x"]:
        _, ny, nx = self.shape
        values = self.coord.read([0], 0, 6 * (ny + 1) * (nx + 1)).astype(float)
        return values.reshape(ny + 1, nx + 1, 2, 3).transpose(2, 3, 0, 1)

    def depths(self, layers: slice) -> Annotated[np.ndarray, "k j i z y x"]:
        _, ny, nx = self.shape
        values = self.zcorn.read([0], layers.start * 8 * ny * nx, layers.stop * 8 * ny * nx)
        return values.reshape(-1, 2, ny, 2, nx, 2).transpose(1, 3, 5, 0, 2, 4)

    def on_map(self, corners: np.ndarray) -> np.ndarray:
        """Points, whose first axis is x, y and depth, in the map's coordinates."""
        (x, y, depth), (x0, y0, xx, xy, yx, yy) = corners, self.to_map
        return np.stack([x0 + xx * x + yx * y, y0 + xy * x + yy * y, depth])


def on_pillars(pillars: Annotated[np.ndarray, "end xyz ..."], depths: np.ndarray) -> np.ndarray:
    """The x and y of pillars at some depths. One without a height is vertical."""
    top, bottom = pillars
    height = bottom[2] - top[2]
    slope = np.divide(bottom[:2] - top[:2], height, np.zeros_like(top[:2]), where=height != 0)
    return top[:2] + slope * (depths - top[2])


def corners_of(pillars: np.ndarray, depths: np.ndarray) -> Corners:
    """The cells between pillars, of which there is one more row and column."""
    ny, nx = depths.shape[-2:]
    corners = np.empty((3, *depths.shape))
    corners[2] = depths
    for j, i in np.ndindex(2, 2):
        own = pillars[:, :, None, None, j : j + ny, i : i + nx]
        corners[:2, :, j, i] = on_pillars(own, corners[2, :, j, i])
    return corners


def volumes(corners: Corners) -> Annotated[np.ndarray, "z y x"]:
    """Exact for cells with bilinear faces, as a sum of three determinants."""
    p = corners.reshape(3, 8, *corners.shape[4:]).swapaxes(0, 1)
    a, b, c = p[7] - p[1], p[7] - p[2], p[7] - p[4]
    d, e, f = p[6] - p[0], p[5] - p[0], p[3] - p[0]
    return np.abs(_triple(a + d, b, f) + _triple(d, b + e, c) + _triple(a, e, c + f)) / 12


def placement(
    words: Mapping[Any, Sequence[str]], mapaxes: Sequence[float]
) -> tuple[str, tuple[float, ...]]:
    """A grid's unit and `to_map`, from its GRIDUNIT and MAPUNITS and from MAPAXES.

    MAPAXES is a point on the grid's y axis, its origin, and a point on its x axis.
    """
    own, relative_to = [*words.get("GRIDUNIT", ()), "", ""][:2]
    unit, metres = LENGTHS.get(own.upper(), ("", 1.0))
    if len(mapaxes) == 6 and relative_to.upper() != "MAP":
        on_y, origin, on_x = np.reshape(mapaxes, (3, 2))
        axes = np.array([on_x - origin, on_y - origin])
        if np.isfinite(axes).all() and np.linalg.det(axes):  # some write six zeros for no map
            axes /= np.linalg.norm(axes, axis=1, keepdims=True)
            _, of_map = LENGTHS.get([*words.get("MAPUNITS", ()), ""][0].upper(), ("", metres))
            return unit, (*(origin * of_map / metres).tolist(), *axes.ravel().tolist())
    return unit, (0.0, 0.0, 1.0, 0.0, 0.0, 1.0)


def _triple(u: np.ndarray, v: np.ndarray, w: np.ndarray) -> np.ndarray:
    return (
        u[0] * (v[1] * w[2] - v[2] * w[1])
        + u[1] * (v[2] * w[0] - v[0] * w[2])
        + u[2] * (v[0] * w[1] - v[1] * w[0])
    )
