"""One variable's headers, collected from file after file into a field."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated

import numpy as np
import xarray as xr

from partwise.data.arrays import Array, MappedArray
from partwise.data.field import Field, Piece
from partwise.data.grid import Coordinate, Grid
from partwise.data.report_times import with_report_times
from partwise.data.sources import Source, plain_attrs, plain_coordinate
from partwise.data.tiles import tile_shape
from partwise.data.times import InterpolatedArray, positions_of
from partwise.errors import PartwiseError, listing, suggestion
from partwise.schema.dataset import MOST_STEPS, Dataset, Output, Selection, Variable

MOST_CELLS = 1 << 30  # in one step of one run
_COMPARED_GRIDS = 16  # past this many kinds, a file is simply one more odd one
_STRETCH_VALUES = 1 << 12  # what a read takes in a row, at least, across a file's own order


class Collector:
    def __init__(self, name: str, recipe: Variable, dataset: Dataset) -> None:
        self.name, self.recipe, self.dataset = name, recipe, dataset
        self.sample_dim = dataset.sample_dims[-1]
        self.pieces: list[Piece] = []
        self.dtypes: list[str] = []
        self.kinds: list[tuple[Grid, list[int]]] = []

    def name_in_files(self, test: bool) -> str:
        return (self.recipe.test_from if test else None) or self.recipe.from_ or self.name

    def add(self, source: Source, test: bool, outer: Mapping[str, int]) -> int:
        """The new piece's number. `outer` has its place along all but the last sample dimension."""
        piece, grid = self._piece(source, self.name_in_files(test), outer)
        for number, (kind, members) in enumerate(self.kinds[:_COMPARED_GRIDS]):
            if not kind.difference(grid):  # it takes on what it lacked, for the next to meet
                known = {"coords": grid.coords | kind.coords, "attrs": grid.attrs | kind.attrs}
                self.kinds[number] = replace(kind, **known), members  # type: ignore[arg-type]
                break
        else:
            self.kinds.append((grid, members := []))
        members.append(len(self.pieces))
        self.pieces.append(piece)
        self.dtypes.append(grid.dtype)
        return members[-1]

    def mismatches(self, runs: Counter[int]) -> Iterator[tuple[int, PartwiseError]]:
        """The pieces with runs whose grid is not the commonest one, and how it differs."""
        usual = self._usual(runs)
        for grid, members in self.kinds:
            if difference := usual.difference(grid):
                timed = not replace(usual, steps=grid.steps, coords={}).difference(grid)
                timed &= grid.time_dim is not None
                remedy = "Set times to those that all runs reach" if timed else "Correct the data"
                for piece in filter(runs.get, members):
                    what = f"{self.pieces[piece].file}: {self.name} {difference} of the others"
                    yield piece, PartwiseError(f"{what}.\n{remedy}.")

    def field(self, places: Annotated[np.ndarray, "run 2"]) -> Field:
        """The field of the runs at these pieces and rows."""
        used, numbers = np.unique(places[:, 0], return_inverse=True)
        dtype = np.result_type(*{self.dtypes[piece] for piece in used}).name
        usual = self._usual(Counter(places[:, 0].tolist()))
        grid = replace(usual, dtype=dtype, screened=self.recipe.missing is None)
        pieces = tuple(_in_stretches(self.pieces[piece], grid, self.sample_dim) for piece in used)
        places = np.column_stack([numbers, places[:, 1]])
        field = Field(self.name, self.recipe, grid, self.sample_dim, pieces, places)
        return field.filled() if field.has_own_cells else field

    def _usual(self, runs: Counter[int]) -> Grid:
        return max(self.kinds, key=lambda kind: (sum(runs[n] for n in kind[1]), kind[0].steps))[0]

    def _piece(self, source: Source, stored: str, outer: Mapping[str, int]) -> tuple[Piece, Grid]:
        name, recipe, sample_dim = self.name, self.recipe, self.sample_dim
        variable = source.variable(stored)
        _check_dims(source, name, recipe, variable, sample_dim)
        variable = variable.isel(outer, drop=True, missing_dims="ignore") if outer else variable
        values, time_dim = source.array(stored).at(outer), self._time_dim(source, variable)
        if time_dim:
            variable = with_report_times(source, name, variable, time_dim, self.dataset)
        part = recipe.subtrahend
        minus = _subtrahend(source, stored, variable, part, outer) if part else None
        if time_dim and self.dataset.times is not None:
            variable, values, minus = self._at_times(source, time_dim, variable, values, minus)
        select = _selection(source, name, variable, recipe.select)
        if sample_dim in select:
            raise PartwiseError(f"{source.name}: {name} selects runs.\nUse exclude or train_runs.")
        if time_dim in source.initial and self.dataset.times is None:
            select |= _after_start(source, name, time_dim, variable, select.get(time_dim))

        selected = variable.isel(select) if select else variable
        sizes = {str(dim): size for dim, size in selected.sizes.items() if dim != sample_dim}
        layout = tuple(map(str, selected.dims))
        time_dim = time_dim if time_dim in sizes else None
        steps = sizes.pop(time_dim) if time_dim else 1
        cells = math.prod(sizes.values())
        if not (0 < cells <= MOST_CELLS and 0 < steps <= MOST_STEPS):
            raise PartwiseError(
                f"{source.name}: {name} has {steps:,} steps of {cells:,} cells. The limits are 1 to"
                f" {MOST_STEPS:,} and 1 to {MOST_CELLS:,}.\nCheck sample_dim, time_dim and select."
            )
        grid = Grid(
            dims=tuple(sizes),
            shape=tuple(sizes.values()),
            time_dim=time_dim,
            steps=steps,
            layout=layout if sample_dim in layout else (sample_dim, *layout),
            coords={
                str(key): plain_coordinate(own)
                for key, own in selected.coords.variables.items()
                if sample_dim not in (key, *own.dims) and (own.dims or key in select)
            }
            | (_counted_back(recipe, variable, select) if isinstance(recipe, Output) else {}),
            attrs=_attributes(variable, recipe),
            dtype=np.result_type(np.float32, *(a.dtype for a in (values, minus) if a)).name,
        )
        return Piece(values, minus, select, source.name), grid

    def _time_dim(self, source: Source, variable: xr.DataArray) -> str | None:
        """None for an input, which is one step whatever its dimensions."""
        if not isinstance(self.recipe, Output):
            return None
        if (own := self.recipe.time_dim) and own not in variable.dims:
            hint = suggestion(own, variable.dims)
            raise PartwiseError(f"{source.name}: {self.name} has no time_dim {own}.\n{hint}")
        choices = (own, self.dataset.time_dim, *source.time_dims)
        return next((dim for dim in choices if dim in variable.dims), None)

    def _at_times(
        self, source: Source, dim: str, variable: xr.DataArray, values: Array, minus: Array | None
    ) -> tuple[xr.DataArray, Array, Array | None]:
        wanted = np.array(self.dataset.time_values)
        if dim not in variable.coords:
            raise PartwiseError(
                f"{source.name}: {self.name} has no coordinate along {dim} to interpolate in.\n"
                f"Give one with coords.{dim}, or remove times."
            )
        reported = plain_coordinate(variable[dim].variable)
        positions = positions_of(f"{source.name}: {self.name}", reported.values, wanted)
        if minus and dim in minus.dims and dim not in dict(minus.fixed):
            minus = InterpolatedArray.of(minus, dim, positions, self.recipe.missing)
        sizes = {**variable.sizes, dim: len(wanted)}
        coords = {key: own for key, own in variable.coords.variables.items() if dim not in own.dims}
        header = xr.DataArray(
            np.broadcast_to(np.float32(0), tuple(sizes.values())),
            coords | {dim: xr.Variable(dim, wanted, reported.attrs)},
            tuple(sizes),
            attrs=variable.attrs,
        )
        return header, InterpolatedArray.of(values, dim, positions, self.recipe.missing), minus


def _in_stretches(piece: Piece, grid: Grid, sample_dim: str) -> Piece:
    """A mapped array in whose file a step's cells lie far apart is read as if it had chunks."""
    array = piece.values
    kept = {*grid.sizes, sample_dim}
    stored = [d for d, size in zip(array.dims, array.shape, strict=True) if size > 1 and d in kept]
    space = [dim for dim in grid.dims if dim in stored]
    if not isinstance(array, MappedArray) or stored[len(stored) - len(space) :] == space:
        return piece
    return replace(piece, values=replace(array, chunks=tile_shape(array.shape, _STRETCH_VALUES)))


def _check_dims(
    source: Source, name: str, recipe: Variable, variable: xr.DataArray, sample_dim: str
) -> None:
    if len(set(variable.dims)) < variable.ndim:
        raise PartwiseError(
            f"{source.name}: {name} has a dimension twice: ({listing(variable.dims)}).\n"
            "Give each axis a name of its own."
        )
    if recipe.dims is not None and set(variable.dims) - {*recipe.dims, sample_dim}:
        raise PartwiseError(
            f"{source.name}: {name} already has the dimensions ({listing(variable.dims)}).\n"
            "Remove its dims, which are for arrays whose axes have no names."
        )


def _counted_back(
    recipe: Variable, variable: xr.DataArray, select: Mapping[str, int | slice]
) -> dict[str, Coordinate]:
    """Positions from the end, as coordinates: a shorter run's last step is another one."""
    return {
        dim: Coordinate((), np.array(place), {})
        for dim, place in select.items()
        if isinstance(place, int) and dim not in variable.coords and "-" in str(recipe.select[dim])
    }


def _after_start(
    source: Source, name: str, dim: str, variable: xr.DataArray, kept: int | slice | None
) -> dict[str, slice]:
    """An output's selection of steps, less the initial state, unless that alone is asked for."""
    if isinstance(kept, int):
        return {}
    steps = range(variable.sizes[dim])[kept or slice(None)]
    if not (steps := steps[steps.start == 0 :]):
        raise PartwiseError(
            f"{source.name}: {name} has only its initial state.\nSimulate the run to its end."
        )
    return {dim: slice(steps.start, steps.stop, steps.step)}


def _attributes(variable: xr.DataArray, recipe: Variable) -> dict[str, object]:
    """The attributes that stay true of a prediction."""
    attrs = plain_attrs(variable.attrs)
    kept = ["units"] if recipe.minus else ["units", "long_name", "standard_name"]
    given = {"units": recipe.units} if recipe.units else {}
    return given | {key: attrs[key] for key in kept if key in attrs}


def _selection(
    source: Source, name: str, variable: xr.DataArray, select: Mapping[str, int | str]
) -> dict[str, int | slice]:
    return {dim: _positions(source, name, variable, dim, own) for dim, own in select.items()}


def _positions(
    source: Source, name: str, variable: xr.DataArray, dim: str, wanted: int | str
) -> int | slice:
    if dim not in variable.dims:
        hint = suggestion(dim, variable.dims)
        raise PartwiseError(f"{source.name}: {name} has no dimension {dim} to select.\n{hint}")
    return positions(f"{source.name}: {name}", dim, variable.sizes[dim], wanted)


def positions(subject: str, dim: str, size: int, wanted: int | str) -> int | slice:
    """A position or a slice, as the config writes them."""
    try:
        parts = [int(part) if part.strip() else None for part in str(wanted).split(":")]
        if len(parts) == 1:
            return range(size)[int(wanted)]
        if (kept := range(size)[slice(*parts)]) and kept.step > 0:
            return slice(kept.start, kept.stop, kept.step)
    except IndexError, TypeError, ValueError:
        pass
    raise PartwiseError(
        f"{subject} cannot select {wanted} along {dim}, which has {size} positions.\n"
        f'Give a position from 0 to {size - 1}, or a rising slice such as "0:{size}:2".'
    )


def _subtrahend(
    source: Source, stored: str, variable: xr.DataArray, part: Selection, outer: Mapping[str, int]
) -> Array:
    """Another variable, or a part of it or of the variable itself."""
    name = part.from_ or stored
    minus = source.variable(name)
    select = _selection(source, name, minus, part.select)
    positions = {dim: own for dim, own in select.items() if isinstance(own, int)}
    cannot = f"{source.name}: {name} cannot be subtracted from {stored}"
    if len(positions) < len(select) or not (select or part.from_):
        raise PartwiseError(f"{cannot} in this way.\nName a variable, or select single positions.")
    if extra := [dim for dim in minus.dims if dim not in (*variable.dims, *positions, *outer)]:
        raise PartwiseError(f"{cannot}, which lacks {listing(extra)}.\nCheck minus.")
    units = {str(v.attrs["units"]).lower() for v in (variable, minus) if "units" in v.attrs}
    if len(units) > 1:
        raise PartwiseError(f"{cannot}: their units differ.\nConvert one of them.")
    return source.array(name).at({**outer, **positions})
