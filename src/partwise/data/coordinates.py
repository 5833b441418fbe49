"""Coordinates that the config gives, or that a simulator's grid does."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from partwise.data.field import Field
from partwise.data.grid import Coordinate
from partwise.errors import PartwiseError, listing, suggestion
from partwise.schema.dataset import Dataset

_DIRECTIONS = ("x", "y", "z")


def coordinate_arrays(dataset: Dataset) -> list[str]:
    """The arrays of the files that `coords` names."""
    given = dataset.coords.values() if dataset.outputs else ()  # new runs need none
    return [name for own in given for name in own if isinstance(name, str)]


def given_coordinates(
    dataset: Dataset, fields: list[Field], arrays: Mapping[str, np.ndarray]
) -> dict[str, Coordinate]:
    """Those of `coords`, along the whole of each dimension."""
    sizes = {
        dim: size
        for field in fields
        for dim, size in zip(field.pieces[0].values.dims, field.pieces[0].values.shape, strict=True)
        if dim not in dataset.sample_dims
    }
    file = fields[0].pieces[0].file
    found: dict[str, Coordinate] = {}
    for dim, given in dataset.coords.items():
        if dim not in sizes:
            raise PartwiseError(f"{file}: coords.{dim} is no dimension.\n{suggestion(dim, sizes)}")
        if dataset.times is not None and any(field.grid.time_dim == dim for field in fields):
            continue  # those were the times to interpolate between
        size = sizes[dim]
        if names := [name for name in given if isinstance(name, str)]:
            rows = [row for name in names for row in _rows(file, name, arrays[name], dim, size)]
        elif len(given) in (2, size):
            rows = [np.array(given) if len(given) == size else np.linspace(*given, size)]  # type: ignore[call-overload]
        else:
            raise PartwiseError(
                f"{file}: coords.{dim} has {len(given)} values, and {dim} has {size} positions.\n"
                "Give them all, or [first, last]."
            )
        keys = [dim] if len(rows) == 1 else names
        if len(keys) != len(rows):  # one array of points
            taken = {*sizes, *dataset.variables} & set(_DIRECTIONS)
            keys = [f"{dim}_{name}" if taken else name for name in _DIRECTIONS]
        found |= {key: Coordinate((dim,), row, {}) for key, row in zip(keys, rows, strict=False)}
    return found


def _rows(file: str, name: str, values: np.ndarray, dim: str, size: int) -> list[np.ndarray]:
    """A plain axis, or up to three coordinates of each point, either way round."""
    table = np.atleast_2d(values.squeeze())
    table = table.T if len(table) == size else table
    if table.ndim > 2 or table.shape[1] != size or len(table) > len(_DIRECTIONS):
        raise PartwiseError(
            f"{file}: coords.{dim} is {name}, of the shape ({listing(values.shape)}), and {dim} "
            f"has {size} positions.\nGive an array of {size} values, or of {size} points."
        )
    return [np.array(row) for row in table]


def with_coordinates(field: Field, coordinates: Mapping[str, Coordinate]) -> Field:
    """The field with those coordinates that lie on its dimensions, selected as it is."""
    select, coords = field.pieces[0].select, dict(field.grid.coords)
    for name, own in coordinates.items():
        if not set(own.dims) <= {*field.grid.sizes, *select}:
            continue
        if select.keys() & own.dims:
            values = np.array(own.values[tuple(select.get(dim, slice(None)) for dim in own.dims)])
            dims = tuple(dim for dim in own.dims if dim in field.grid.sizes)
            own = Coordinate(dims, values, own.attrs)
        if own.dims or name in select:
            coords[name] = own
    return replace(field, grid=replace(field.grid, coords=coords))
