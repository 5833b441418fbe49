"""From the values of coordinates to the cells that hold them."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np

from partwise.data.eclipse.arrays import SPACE
from partwise.data.eclipse.corner_points import GEOMETRY
from partwise.data.grid import Grid
from partwise.schema.dataset import Variable

OUTSIDE = -1
_WITHIN = 0.6  # of a side, as the spacing of the centres gives that
_MAP, _DEPTH = GEOMETRY[:2], GEOMETRY[2]

Positions = Annotated[np.ndarray, "point"]


def selected(recipe: Variable, grid: Grid, dim: str) -> range | None:
    """The positions in the files that a variable has along a dimension, if they can be told."""
    start, _, step = [*str(recipe.select.get(dim, "")).split(":"), "", ""][:3]
    first, stride = int(start.strip() or 0), int(step.strip() or 1)
    return range(first, first + stride * grid.sizes.get(dim, 1), stride) if first >= 0 else None


def along(known: np.ndarray, wanted: np.ndarray) -> Positions:
    """The nearest of these values. The end cells reach half their spacing, and labels nowhere."""
    if known.dtype.kind not in "iuf":
        positions = {str(label): number for number, label in enumerate(known)}
        return np.array([positions.get(str(label), OUTSIDE) for label in wanted], int)
    order = np.argsort(known)
    rising = known[order].astype(float)
    ends = np.diff(rising)[[0, -1]] * 0.501 if len(known) > 1 else 1e-6 * abs(rising[[0, 0]])
    found = order[np.searchsorted((rising[1:] + rising[:-1]) / 2, wanted)]
    return np.where(
        (wanted >= rising[0] - ends[0]) & (wanted <= rising[-1] + ends[1]), found, OUTSIDE
    )


def locators(grid: Grid) -> list[str]:
    """The names by which cells can be asked for: dimensions, and further coordinates."""
    others = (
        name
        for name, own in grid.coords.items()
        if own.values.dtype.kind in "iuf" and name not in (*grid.sizes, GEOMETRY[-1])
        if (name in GEOMETRY and own.dims == SPACE)
        or (own.dims and own.dims == grid.dims[-1:] == grid.dims)
    )
    return [*grid.dims, *others]


def located(
    grid: Grid, given: Mapping[str, np.ndarray], known: Mapping[str, Positions] | None = None
) -> dict[str, Positions]:
    """The points' positions along each dimension that these of the `locators` fix."""
    found = {d: along(grid.coordinate(d).values, given[d]) for d in grid.dims if d in given}
    found |= known or {}
    if not (others := [name for name in given if name not in grid.dims]):
        return found
    if grid.coords[others[0]].dims != SPACE:  # a list of cells
        cells = np.column_stack([grid.coords[name].values for name in others])
        return {grid.dims[0]: _nearest(cells, np.column_stack([given[n] for n in others]))} | found
    if set(_MAP) <= given.keys():
        centres = np.stack([grid.coords[name].values.mean(axis=0) for name in _MAP], axis=-1)
        y, x = _columns(centres, np.column_stack([given[name] for name in _MAP])).T
        found = {"y": y, "x": x} | found
    if _DEPTH in given and {"y", "x"} <= found.keys():
        depths = grid.coords[_DEPTH].values[:, found["y"], found["x"]].T
        found["z"] = np.concatenate([*map(along, depths, given[_DEPTH][:, None], strict=True)])
    return found


def _columns(
    centres: Annotated[np.ndarray, "y x 2"], points: np.ndarray
) -> Annotated[np.ndarray, "point 2"]:
    """A point's column is that with the nearest centre, measured in the column's own sides."""
    shape = centres.shape[:2]
    sides = [np.gradient(centres, axis=n) if size > 1 else None for n, size in enumerate(shape)]
    known = next((own for own in sides if own is not None), np.ones_like(centres))
    across = known[..., ::-1] * [1, -1]  # a lone row is taken to be as wide as its cells are long
    rows, columns = (
        own if own is not None else [across, known][n * (sides[0] is None)]
        for n, own in enumerate(sides)
    )
    inverse = np.linalg.pinv(np.stack([rows, columns], axis=-1))
    found = np.full((len(points), 2), OUTSIDE)
    distinct, of_point = np.unique(points, axis=0, return_inverse=True)
    for number, point in enumerate(distinct):
        offsets = np.abs(np.einsum("yxab,yxb->yxa", inverse, point - centres)).max(axis=-1)
        if offsets.min() <= _WITHIN:
            found[of_point.ravel() == number] = np.unravel_index(offsets.argmin(), shape)
    return found


def _nearest(cells: np.ndarray, points: np.ndarray) -> Positions:
    """A point is outside if it is farther from its nearest cell than that is from the next."""
    from scipy.spatial import KDTree  # not at the top: few predictions need it

    tree = KDTree(cells)
    distances, found = tree.query(np.nan_to_num(points))
    reach = tree.query(cells[found], [min(2 * cells.shape[1] + 1, len(cells))])[0][:, 0]
    return np.where((distances <= reach) & np.isfinite(points).all(axis=1), found, OUTSIDE)
