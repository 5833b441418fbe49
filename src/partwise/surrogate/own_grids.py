"""A new run's own grid: its active cells, which mask its prediction, and its cells' geometry."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from partwise.data.eclipse.arrays import SPACE
from partwise.data.eclipse.corner_points import GEOMETRY
from partwise.data.ensemble import Ensemble
from partwise.data.field import Field
from partwise.data.grid import Coordinate, Grid
from partwise.data.sources import Source
from partwise.data.tiles import (
    TILE_VALUES,
    Place,
    at_points,
    everything,
    is_window,
    pieces,
    size_of,
    tiles,
)
from partwise.errors import PartwiseError
from partwise.schema.dataset import Variable
from partwise.surrogate.model import Surrogate

logger = logging.getLogger("partwise")

ACTIVE = "ACTNUM"


def grid_variables(surrogate: Surrogate, sources: Sequence[Source]) -> dict[str, Variable]:
    """What to read of new runs besides their inputs: the geometry, and a mask for each output."""
    wanted = {}
    for name, output in surrogate.dataset.outputs.items():
        grid = surrogate.grids[name]
        select = {dim: own for dim, own in output.select.items() if dim in SPACE}
        if {*grid.dims, *select} != {*SPACE} or not grid.dims:
            continue
        placed = [key for key in GEOMETRY if key in grid.coords]
        for source in sources:
            if source.key(ACTIVE) and (placed or source.caseless):
                wanted[_mask_key(name)] = Variable(ACTIVE, select)
            wanted |= {key: Variable() for key in placed if source.key(key)}
    return wanted


def _mask_key(output: str) -> str:
    return f"{ACTIVE} for {output}"


def masks_of(trained: Surrogate, surrogate: Surrogate, ensemble: Ensemble) -> dict[str, Field]:
    """By output, 1 in each run's active cells. Outputs that were moved off the grid have none."""
    masks, inputs = {}, surrogate.dataset.inputs
    given = [
        ensemble.inputs[key].untransformed()
        for key, own in inputs.items()
        if (own.from_ or key) == ACTIVE and not own.select
    ]
    for name in surrogate.dataset.outputs:
        grid, mask = trained.grids[name], ensemble.weights.get(_mask_key(name))
        mask = mask or next(
            (own for own in given if (own.grid.dims, own.grid.shape) == (grid.dims, grid.shape)),
            None,
        )
        now = surrogate.grids[name].coords
        if mask is None or any(now.get(dim) is not grid.coords.get(dim) for dim in grid.dims):
            continue
        if mask.grid.sizes != dict(zip(grid.dims, grid.shape, strict=True)):
            raise PartwiseError(
                f"{mask.file(0)} has a grid of {mask.grid.shape}, and {name} was trained on "
                f"{grid.shape}.\nGive runs with the same numbers of cells."
            )
        masks[name] = replace(mask, grid=replace(mask.grid, dims=grid.dims, shape=grid.shape))
        _note_unknown_cells(trained, ensemble, name, masks[name])
    return masks


def active_cells(mask: Field, runs: np.ndarray, place: Place) -> Annotated[np.ndarray, "run cell"]:
    if is_window(place):
        return mask.read(runs, slice(0, 1), place).reshape(len(runs), -1) > 0
    points: Any = place
    box = tuple(slice(int(own.min()), int(own.max()) + 1) for own in points)
    found = (
        mask.read(runs[some], slice(0, 1), box)[:, 0]
        for some in pieces(len(runs), TILE_VALUES // size_of(box))
    )
    return np.concatenate([at_points(own, box, points, 1) > 0 for own in found])


def _note_unknown_cells(surrogate: Surrogate, ensemble: Ensemble, name: str, mask: Field) -> None:
    footprints = (mask.pieces[piece].values.footprint for piece in mask.places[:, 0])
    distinct = {own: run for run, own in enumerate(zip(footprints, ensemble.groups, strict=True))}
    for (_, label), run in distinct.items():
        block, count = surrogate.groups[label].outputs[name].basis.block(0), 0
        for window in tiles(everything(mask.grid.shape), TILE_VALUES):
            active = mask.read(np.array([run]), slice(0, 1), window).ravel() > 0
            count += int((active & np.isnan(block.patch(0, window).mean)).sum())
        if count:
            logger.warning(
                f"{mask.file(run)}: {count:,} active cells were inactive in every training run, so "
                f"{name} is NaN there."
            )


def with_own_geometry(
    grids: dict[str, Grid], ensemble: Ensemble
) -> tuple[dict[str, Grid], dict[str, Field]]:
    """The grids with the new runs' geometry, and that part of it which differs between them."""
    own = {name: field for name, field in ensemble.weights.items() if name in GEOMETRY}
    varying = {name: field for name, field in own.items() if field.varies}
    shared = {}
    for name, field in own.items():
        if name not in varying:
            grid = field.grid
            values = field.read(np.zeros(1, int), slice(0, 1), everything(grid.shape))[0, 0]
            shared[name] = Coordinate(grid.dims, values, grid.attrs)
    replaced = {}
    for output, grid in grids.items():
        coords = {k: c for k, c in grid.coords.items() if not k.startswith(tuple(own))}
        coords |= {k: c for k, c in shared.items() if grid.dims == c.dims and k in grid.coords}
        replaced[output] = replace(grid, coords=coords)
    whole = {grid.dims for grid in grids.values() if own.keys() & grid.coords.keys()}
    return replaced, {name: field for name, field in varying.items() if field.grid.dims in whole}
