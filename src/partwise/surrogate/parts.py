"""Some steps and cells of an output that has modes on the training grid."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from partwise.data.grid import Coordinate, Grid
from partwise.data.sources import plain_coordinate
from partwise.data.tiles import Place, Window
from partwise.errors import PartwiseError, listing
from partwise.surrogate.locating import OUTSIDE, along, located, locators
from partwise.surrogate.places import as_coordinate, list_labels


@dataclass(frozen=True)
class Part:
    grid: Grid
    steps: np.ndarray
    cells: tuple[np.ndarray, ...] | None
    """Along each axis of the whole grid, the position of each of the part's cells. None is all."""

    def place(self, window: Window) -> Place:
        """A window of the part, in the whole grid."""
        return tuple(own[window].reshape(-1) for own in self.cells) if self.cells else window


def parts_of(grids: Mapping[str, Grid], at: Mapping[str, Any]) -> dict[str, Part]:
    """For each output that `at` has a coordinate of."""
    known = {name for grid in grids.values() for name in (*locators(grid), *grid.sizes)}
    labels = list_labels(at, known)
    return {
        name: _part(name, grid, own, labels)
        for name, grid in grids.items()
        if (own := {key: at[key] for key in (*locators(grid), grid.time_dim or "") if key in at})
    }


def in_range(grid: Grid, dim: str, wanted: slice) -> np.ndarray:
    """The positions whose coordinate lies between a slice's ends, both included."""
    own = grid.coordinate(dim) if dim in grid.sizes else None
    if own is None or own.values.dtype.kind not in "iuf":
        raise PartwiseError(f"at: {dim} is no axis of numbers, so it has no range.\nList values.")
    low, high = (
        default if end is None else as_coordinate(dim, end, dim, own).values[0]
        for end, default in ((wanted.start, -np.inf), (wanted.stop, np.inf))
    )
    slack = 1e-6 * np.ptp(own.values)
    inside = (own.values >= min(low, high) - slack) & (own.values <= max(low, high) + slack)
    if not inside.any():
        raise PartwiseError(
            f"at: no {dim} lies between {low:g} and {high:g}.\n"
            f"It runs from {own.values.min():g} to {own.values.max():g}."
        )
    return np.flatnonzero(inside)[:: wanted.step]


def _part(output: str, grid: Grid, at: Mapping[str, Any], labels: Mapping[str, Any]) -> Part:
    indexers = {
        dim: xr.Variable(dim, in_range(grid, dim, own))
        for dim, own in at.items()
        if isinstance(own, slice)
    }
    lists: dict[str, dict[str, np.ndarray]] = {}
    for name, own in ((name, own) for name, own in at.items() if name not in indexers):
        known = grid.coordinate(name) if name in grid.sizes else grid.coords[name]
        dim = (*getattr(own, "dims", ()), name if name in grid.sizes else "point")[0]
        numeric = known.values.dtype.kind in "iuf"
        values = as_coordinate(name, own, dim, known).values if numeric else np.atleast_1d(own)
        if name == grid.time_dim:
            indexers[name] = xr.Variable(name, _steps(output, name, known.values, values))
        else:
            lists.setdefault(dim, {})[name] = values
    for dim, given in lists.items():
        indexers |= {
            name: xr.Variable(dim, own) for name, own in _cells(output, grid, given).items()
        }

    coords = {key: (own.dims, own.values, own.attrs) for key, own in grid.coords.items()}
    positions = {f"\0{dim}": (dim, np.arange(size)) for dim, size in grid.sizes.items()}
    kept = xr.Dataset(positions, coords).isel(indexers)
    renamed = {dim: str(own.dims[0]) for dim, own in indexers.items()}
    dims = tuple(dict.fromkeys(renamed.get(dim, dim) for dim in grid.dims))
    shape = {dim: kept.sizes[dim] for dim in dims}
    found = {
        str(key): Coordinate(tuple(map(str, own.dims)), own.values, own.attrs)
        for key, own in kept.coords.items()
    }
    for dim in indexers.keys() - found.keys():  # so that the positions are not lost
        found[dim] = plain_coordinate(indexers[dim])
    for dim in labels.keys() & shape.keys():
        if np.shape(labels[dim]) != (shape[dim],):
            raise PartwiseError(f"at: {dim} must have one label for each of {shape[dim]} points.")
        found[dim] = plain_coordinate(xr.Variable(dim, np.asarray(labels[dim])))
    steps = kept[f"\0{grid.time_dim}"].values if grid.time_dim else np.zeros(1, int)
    layout = tuple(dict.fromkeys(renamed.get(dim, dim) for dim in grid.layout))
    cells = tuple(kept[f"\0{dim}"].variable.set_dims(shape).values for dim in grid.dims)
    new = replace(
        grid, dims=dims, shape=(*shape.values(),), steps=len(steps), layout=layout, coords=found
    )
    return Part(new, steps, cells if indexers.keys() & grid.dims else None)


def _steps(output: str, dim: str, known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    found = along(known, wanted)
    wrong = found == OUTSIDE
    if known.dtype.kind in "iuf":
        wrong |= ~np.isclose(known[found], wanted, 1e-6, 1e-6 * np.ptp(known))
    if wrong.any():
        raise PartwiseError(
            f"at: {output} has no step at {dim} {listing(wanted[wrong].tolist(), 4)}, only at "
            f"{listing(known.tolist())}.\nGive those or a range, or train kind: deeponet."
        )
    return found


def _cells(output: str, grid: Grid, given: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    if len({len(own) for own in given.values()}) > 1 or not (found := located(grid, given)):
        raise PartwiseError(
            f"at: {listing(given)} do not name cells of {output}.\n"
            f"Give as many values of each, of some of {listing(locators(grid))}."
        )
    if (outside := np.any([own == OUTSIDE for own in found.values()], axis=0)).any():
        point = listing(f"{name} = {own[outside.argmax()]}" for name, own in given.items())
        raise PartwiseError(f"at: {point} is outside the grid of {output}.\nCorrect it.")
    return found
