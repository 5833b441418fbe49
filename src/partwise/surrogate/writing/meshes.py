"""A run's cells as VTK describes them: points, and each cell's points."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

from partwise.data.eclipse.corner_points import CornerPoints, on_pillars
from partwise.data.orientation import in_zyx_order, points_down
from partwise.surrogate.writing.frames import Frames
from partwise.surrogate.writing.run_grids import RunGrid, edges

# By number of axes: VTK's code of a vertex, a line, a quadrilateral and a hexahedron.
_CELL_TYPES = (1, 3, 9, 12)
_ROUND = [0, 1, 3, 2, 4, 5, 7, 6]  # VTK goes round a face, where C order goes row by row


@dataclass(frozen=True)
class Mesh:
    points: Annotated[np.ndarray, "point xyz"]
    cells: Annotated[np.ndarray, "cell corner"]
    active: Annotated[np.ndarray, "z y x"]
    labels: dict[str, np.ndarray] = field(default_factory=dict)
    """Values of the cells that are no output."""

    @property
    def types(self) -> np.ndarray:
        return np.full(len(self.cells), _CELL_TYPES[self.cells.shape[1].bit_length() - 1], "u1")

    @property
    def offsets(self) -> np.ndarray:
        return np.arange(len(self.cells) + 1) * self.cells.shape[1]


def mesh_of(frames: Frames, grid: RunGrid, active: np.ndarray) -> Mesh:
    if grid.corner_points:
        numbers = [own.astype(np.int32) + 1 for own in np.nonzero(active)]
        labels = dict(zip("KJI", numbers, strict=True))
        return Mesh(*_corner_point_cells(grid.corner_points, active), active, labels)
    if (points := _listed_points(frames)) is not None:
        points = points[active.ravel()]
        return Mesh(points, np.arange(len(points))[:, None], active)
    return Mesh(*_rectilinear_cells(frames, active), active)


def _corner_point_cells(grid: CornerPoints, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cells share a point where they meet a pillar at one depth, and so not across a fault."""
    nz, _, nx = grid.shape
    z, y, x = np.nonzero(active)
    places = np.empty((len(z), 8), [("depth", "f4"), ("pillar", "i4")])
    depths = grid.depths(slice(0, nz))
    for corner, (k, j, i) in enumerate(np.ndindex(2, 2, 2)):
        places["depth"][:, corner] = depths[k, j, i][z % nz, y, x]
        places["pillar"][:, corner] = (y + j) * (nx + 1) + x + i
    keys, cells = np.unique(places.view(np.int64), return_inverse=True)
    depth, pillar = (keys.view(places.dtype)[name] for name in ("depth", "pillar"))
    plan = on_pillars(grid.pillars().reshape(2, 3, -1)[..., pillar], depth)
    points = np.ascontiguousarray(grid.on_map(np.vstack([plan, depth])).T) * [1, 1, -1]
    return points, _right_handed(points, cells.reshape(-1, 8)[:, _ROUND])


def _rectilinear_cells(frames: Frames, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    z, y, x = edges(frames)
    if points_down(frames.grid, frames.axes[0]):
        z = -z
    points = np.stack(np.meshgrid(z, y, x, indexing="ij")[::-1], axis=-1)
    sizes = points.shape[:3]
    corners = [np.ravel_multi_index(own, sizes) for own in np.ndindex(*np.minimum(sizes, 2))]
    first = np.asarray(np.ravel_multi_index(np.nonzero(active), sizes))
    cells = first[:, None] + np.array(corners)[_ROUND[: len(corners)]]
    points = points.reshape(-1, 3)
    return points, _right_handed(points, cells) if len(corners) == 8 else cells


def _listed_points(frames: Frames) -> np.ndarray | None:
    """The places of a flat list of cells, if it has coordinates other than its own numbers."""
    dims = frames.grid.dims
    found = {
        name: own.values
        for name, own in frames.grid.coords.items()
        if len(dims) == 1 and own.dims == dims != (name,) and own.values.dtype.kind in "iuf"
    }
    if not found:
        return None
    names = sorted(found, key=lambda name: name.lower() not in ("x", "y", "z"))[:3]
    zeros = np.zeros(frames.grid.shape)
    axes = in_zyx_order(tuple(names[::-1]))[::-1]
    return np.column_stack([found.get(name, zeros) for name in axes]).astype(float)


def _right_handed(points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """VTK gives a hexahedron whose faces are in the other order a negative volume."""
    some = points[cells[:: len(cells) // 1000 + 1]]
    if np.linalg.det(some[:, [1, 3, 4]] - some[:, :1]).sum() < 0:
        return np.roll(cells, 4, axis=1)
    return cells
