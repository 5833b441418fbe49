"""Making room in one data set for outputs that select different parts of a dimension."""

from collections.abc import Mapping
from dataclasses import replace

from partwise.data.grid import Coordinate, Grid
from partwise.schema.dataset import Output


def side_by_side(outputs: Mapping[str, Output], grids: Mapping[str, Grid]) -> dict[str, Grid]:
    """The outputs' grids, in which one name means one thing.

    A dimension keeps its name in the output that selects least. Another selection of it takes its
    output's name too, as `time_late`. A single position is a coordinate only if all share it.
    """
    dims: dict[str, dict[object, str]] = {}
    found: dict[str, Coordinate] = {}
    shared = {}
    for name in sorted(outputs, key=lambda name: len(outputs[name].select)):
        grid, select, new = grids[name], outputs[name].select, {}
        for dim in grid.sizes:
            taken = dims.setdefault(dim, {})
            new[dim] = taken.setdefault(select.get(dim), f"{dim}_{name}" if taken else dim)
        coords = {}
        for key, own in grid.coords.items():
            if own.dims or all(other.select.get(key) == select[key] for other in outputs.values()):
                coordinate = replace(own, dims=tuple(new[dim] for dim in own.dims))
                key = new.get(key, key)
                if not found.setdefault(key, coordinate).matches(coordinate):
                    key = f"{key}_{name}"
                coords[key] = coordinate
        shared[name] = replace(
            grid,
            dims=tuple(new[dim] for dim in grid.dims),
            time_dim=grid.time_dim and new[grid.time_dim],
            layout=tuple(new.get(dim, dim) for dim in grid.layout),
            coords=coords,
        )
    return {name: shared[name] for name in outputs}
