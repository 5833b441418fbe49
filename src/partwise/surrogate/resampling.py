"""A DeepONet on other coordinates than those that it was trained at."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from partwise.data.grid import Coordinate, Grid
from partwise.data.shared_grids import side_by_side
from partwise.data.sources import plain_coordinate
from partwise.errors import PartwiseError, listing
from partwise.surrogate.axes import Axis, along
from partwise.surrogate.basis import Blocks
from partwise.surrogate.model import OutputModel, Surrogate
from partwise.surrogate.parts import in_range
from partwise.surrogate.places import as_coordinate, list_labels
from partwise.surrogate.stencils import Interpolated, Stencil, linear, scattered
from partwise.surrogate.trunk import TrunkBasis


def resampled(surrogate: Surrogate, at: Mapping[str, Any]) -> Surrogate:
    """The surrogate whose outputs lie `at` these coordinates. Its inputs stay as they are."""
    axes = {
        name: output.basis.axes
        for name, output in next(iter(surrogate.groups.values())).outputs.items()
        if isinstance(output.basis, TrunkBasis)
    }
    # Names are those of a prediction, in which each selection of a dimension has its own.
    shared = side_by_side(surrogate.dataset.outputs, surrogate.grids)
    names = {}
    for name, own in axes.items():
        dims = dict(zip(surrogate.grids[name].sizes, shared[name].sizes, strict=True))
        names[name] = {dims.get(axis.name, axis.name): axis.name for axis in own}
    labels = list_labels(at, {key for own in names.values() for key in own})

    grids, groups = dict(surrogate.grids), {k: dict(g.outputs) for k, g in surrogate.groups.items()}
    for name, own in axes.items():
        wanted = {axis: at[key] for key, axis in names[name].items() if key in at}
        for dim in (dim for dim, values in wanted.items() if isinstance(values, slice)):
            kept = in_range(grids[name], dim, wanted[dim])
            wanted[dim] = grids[name].coordinate(dim).values[kept]
        if places := _places(name, own, grids[name], wanted):
            new = _grid(grids[name], own, places, labels)
            for outputs in groups.values():
                outputs[name] = _moved(outputs[name], grids[name], new, places)
            grids[name] = new
    moved = {k: replace(group, outputs=groups[k]) for k, group in surrogate.groups.items()}
    return replace(surrogate, grids=grids, groups=moved)


def _places(
    output: str, axes: tuple[Axis, ...], grid: Grid, at: Mapping[str, Any]
) -> dict[str, Coordinate]:
    """The wanted values of this output's axes, checked."""
    places = {}
    for axis in axes:
        if axis.name not in at:
            continue
        trained = grid.coords.get(axis.name)
        if trained and not np.array_equal(trained.values, axis.values):
            raise PartwiseError(
                f"at: the values of {axis.name} are labels, with nothing between them.\n"
                "Select among them in the prediction, or train on floating-point coordinates."
            )
        place = as_coordinate(axis.name, at[axis.name], axis.dim, trained)
        units = f" {place.attrs['units']}" if "units" in place.attrs else ""
        ends = np.sort(axis.values)
        margins = np.diff(ends)[[0, -1]]  # cell centres stop short of the boundary
        margins = np.full(2, np.ptp(ends) / 20) if axis.scattered else margins * (1 + 1e-6)
        inside = (place.values >= ends[0] - margins[0]) & (place.values <= ends[-1] + margins[1])
        if not inside.all():
            raise PartwiseError(
                f"at: {axis.name} is {listing(f'{v:g}' for v in place.values[~inside][:4])}, and "
                f"{output} was trained from {ends[0]:g} to {ends[-1]:g}{units}.\n"
                "Stay in that range: the trunk knows nothing beyond it."
            )
        places[axis.name] = place
    mesh = [axis.name for axis in axes if axis.scattered]
    shapes = {(places[n].dims, len(places[n].values)) if n in places else None for n in mesh}
    if len(shapes) > 1:
        raise PartwiseError(
            f"at: the cells of {output} are a list of points.\n"
            f"Give {listing(mesh)} together, with one value of each for every point."
        )
    return places


def _grid(
    grid: Grid, axes: tuple[Axis, ...], places: dict[str, Coordinate], labels: dict[str, Any]
) -> Grid:
    """Each moved dimension becomes that of its new values. Several may become one list."""
    moved = {axis.dim: places[axis.name] for axis in axes if axis.name in places}
    renamed = {dim: place.dims[0] for dim, place in moved.items()}
    sizes = {dim: size for dim, size in grid.sizes.items() if dim not in moved}
    taken = {*grid.layout, *grid.coords} - moved.keys()
    for dim, place in moved.items():
        new, size = renamed[dim], len(place.values)
        if new in taken or (new in moved and new != dim) or sizes.setdefault(new, size) != size:
            raise PartwiseError(
                f"at: the values of {dim} lie along {new}, which is another dimension.\n"
                "Give a list of points a dimension of its own, and each coordinate its length."
            )
    order = list(dict.fromkeys(renamed.get(dim, dim) for dim in grid.sizes))
    time_dim = grid.time_dim if grid.time_dim in order else None
    dims = tuple(dim for dim in order if dim != time_dim)
    coords = {key: own for key, own in grid.coords.items() if not moved.keys() & own.dims}
    for dim in labels.keys() & set(order):  # the names of a list's points
        if np.shape(labels[dim]) != (sizes[dim],):
            raise PartwiseError(f"at: {dim} must have one label for each of {sizes[dim]} points.")
        coords[dim] = plain_coordinate(xr.Variable(dim, np.asarray(labels[dim])))
    return replace(
        grid,
        dims=dims,
        shape=tuple(sizes[dim] for dim in dims),
        time_dim=time_dim,
        steps=sizes[time_dim] if time_dim else 1,
        layout=tuple(dict.fromkeys(renamed.get(dim, dim) for dim in grid.layout)),
        coords=coords | places,
    )


def _moved(model: OutputModel, old: Grid, new: Grid, places: dict[str, Coordinate]) -> OutputModel:
    basis: Any = model.basis
    values = {
        axis.name: along(new, places[axis.name].dims[0], places[axis.name].values)
        if axis.name in places
        else along(new, axis.dim, axis.values)
        for axis in basis.axes
    }

    def stencil(dim: str | None, size: int) -> Stencil:
        own = [axis for axis in basis.axes if axis.dim == dim and axis.name in places]
        if not own:
            positions = along(new, dim or "", np.arange(size))[None]
            return Stencil(positions, np.ones(positions.shape))
        wanted = [values[axis.name] for axis in own]
        return scattered(own, wanted) if own[0].scattered else linear(own[0], wanted[0])

    in_time, *in_space = map(
        stencil, (old.time_dim, *old.dims), (old.steps, *old.shape), strict=True
    )
    blocks = (Interpolated(Blocks(basis.blocks), (in_time, *in_space)),)
    if errors := model.error_model:
        stretches = replace(in_time, positions=in_time.positions // errors.stride)
        maps: Any = Interpolated(Blocks((errors.maps,)), (stretches, *in_space))
        errors = replace(
            errors,
            maps=maps,
            stride=1,
            factors=np.full(new.steps, errors.factors[0]),
            samples=None,
            truncated=None,
        )
    model = replace(model, error_model=errors)
    return replace(model, basis=replace(basis, blocks=blocks, places=tuple(values.values())))
