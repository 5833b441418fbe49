"""One variable's headers, collected from file after file into a field."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from partwise.config.data_schema import Variable
from partwise.data.field import Field, Piece
from partwise.data.grid import Grid
from partwise.data.sources import Source, plain_attrs, plain_coordinate
from partwise.errors import PartwiseError, listing, suggestion

MOST_CELLS = 1 << 30  # in one step of one run
MOST_STEPS = 100_000
_COMPARED_GRIDS = 16  # past this many kinds, a file is simply one more odd one


class Collector:
    def __init__(
        self, name: str, recipe: Variable, sample_dim: str, time_dim: str | None = None
    ) -> None:
        self.name, self.recipe, self.sample_dim, self.time_dim = name, recipe, sample_dim, time_dim
        self.pieces: list[Piece] = []
        self.kinds: list[tuple[Grid, list[int]]] = []
        self.dtype = np.dtype(np.float32)

    def add(self, source: Source) -> None:
        piece, grid = _piece(source, self.name, self.recipe, self.sample_dim, self.time_dim)
        alike = (found for kind, found in self.kinds[:_COMPARED_GRIDS] if not kind.difference(grid))
        if (members := next(alike, None)) is None:
            self.kinds.append((grid, members := []))
        members.append(len(self.pieces))
        self.pieces.append(piece)
        self.dtype = np.result_type(self.dtype, grid.dtype)

    def mismatches(self) -> Iterator[tuple[int, str]]:
        """The pieces whose grid is not the commonest one, and how each differs."""
        usual, _ = max(self.kinds, key=lambda kind: len(kind[1]))
        for grid, members in self.kinds:
            if difference := usual.difference(grid):
                yield from ((piece, f"{self.name} {difference} of the others") for piece in members)

    def field(self, places: np.ndarray) -> Field:
        grid = replace(self.kinds[0][0], dtype=self.dtype.name)
        return Field(self.name, self.recipe, grid, self.sample_dim, tuple(self.pieces), places)


def _piece(
    source: Source, name: str, recipe: Variable, sample_dim: str, time_dim: str | None
) -> tuple[Piece, Grid]:
    variable = source.variable(recipe.from_ or name)
    values = source.array(recipe.from_ or name)
    minus = source.array(recipe.minus) if recipe.minus else None
    select = {
        dim: _positions(source, name, variable, dim, wanted)
        for dim, wanted in recipe.select.items()
    }
    if sample_dim in select:
        raise PartwiseError(f"{source.name}: {name} selects runs.\nUse exclude or train_runs.")
    if recipe.minus:
        _check_subtrahend(source, variable, source.variable(recipe.minus))

    selected = variable.isel(select)
    sizes = {str(dim): size for dim, size in selected.sizes.items() if dim != sample_dim}
    layout = tuple(map(str, selected.dims))
    time_dim = time_dim if time_dim in sizes else None
    steps = sizes.pop(time_dim) if time_dim else 1
    cells = math.prod(sizes.values())
    if not (0 < cells <= MOST_CELLS and 0 < steps <= MOST_STEPS):
        raise PartwiseError(
            f"{source.name}: {name} has {steps:,} steps of {cells:,} cells. The limits are 1 to "
            f"{MOST_STEPS:,} and 1 to {MOST_CELLS:,}.\nCheck sample_dim, time_dim and select."
        )
    grid = Grid(
        dims=tuple(sizes),
        shape=tuple(sizes.values()),
        time_dim=time_dim,
        steps=steps,
        layout=layout if sample_dim in layout else (sample_dim, *layout),
        coords={
            str(key): plain_coordinate(coordinate.variable)
            for key, coordinate in selected.coords.items()
            if sample_dim not in (key, *coordinate.dims) and (coordinate.dims or key in select)
        },
        attrs=_attributes(variable, recipe),
        dtype=np.result_type(np.float32, *(a.dtype for a in (values, minus) if a)).name,
    )
    return Piece(values, minus, select), grid


def _attributes(variable: xr.DataArray, recipe: Variable) -> dict[str, object]:
    """The attributes that stay true of a prediction."""
    attrs = plain_attrs(variable.attrs)
    kept = ["units"] if recipe.minus else ["units", "long_name", "standard_name"]
    return {key: attrs[key] for key in kept if key in attrs}


def _positions(
    source: Source, name: str, variable: xr.DataArray, dim: str, wanted: int | str
) -> int | slice:
    if dim not in variable.dims:
        hint = suggestion(dim, variable.dims)
        raise PartwiseError(f"{source.name}: {name} has no dimension {dim} to select.\n{hint}")
    size = variable.sizes[dim]
    try:
        parts = [int(part) if part.strip() else None for part in str(wanted).split(":")]
        if len(parts) == 1:
            return range(size)[int(wanted)]
        if (kept := range(size)[slice(*parts)]) and kept.step > 0:
            return slice(kept.start, kept.stop, kept.step)
    except (IndexError, TypeError, ValueError):
        pass
    raise PartwiseError(
        f"{source.name}: {name} cannot select {wanted} along {dim}, which has {size} positions.\n"
        f'Give a position from 0 to {size - 1}, or a rising slice such as "0:{size}:2".'
    )


def _check_subtrahend(source: Source, variable: xr.DataArray, minus: xr.DataArray) -> None:
    cannot = f"{source.name}: {minus.name} cannot be subtracted from {variable.name}"
    if extra := [dim for dim in minus.dims if dim not in variable.dims]:
        raise PartwiseError(f"{cannot}, which lacks {listing(extra)}.\nCheck minus.")
    units = {str(v.attrs["units"]).lower() for v in (variable, minus) if "units" in v.attrs}
    if len(units) > 1:
        raise PartwiseError(f"{cannot}: their units differ.\nConvert one of them.")
