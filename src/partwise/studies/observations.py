"""A table of observations, and the steps and cells of the outputs that each row stands for."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd

from partwise.data.eclipse.arrays import SPACE
from partwise.data.formats.numbers import Cell, decimal_mark, is_blank, is_numeral, numbers
from partwise.data.formats.tables import read_table
from partwise.data.grid import Grid
from partwise.data.tiles import Points
from partwise.errors import PartwiseError, listing, suggestion
from partwise.schema.dataset import Output
from partwise.surrogate.locating import OUTSIDE, located, locators, selected
from partwise.surrogate.model import Surrogate
from partwise.surrogate.places import as_coordinate

MOST_OBSERVATIONS = 5000
_DATES = ("ISO8601", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y")
_FROM_ONE = dict(zip(SPACE, "kji", strict=True))


@dataclass(frozen=True)
class Sites:
    """The observations of one output."""

    rows: np.ndarray
    cells: Points
    """The distinct ones."""
    cell_of: Annotated[np.ndarray, "row"]
    times: Annotated[np.ndarray, "row"]
    steps: Annotated[np.ndarray, "2 row"]
    shares: Annotated[np.ndarray, "row"]
    """Of the later of the two steps."""

    @property
    def needed_steps(self) -> list[int]:
        return np.unique(self.steps).tolist()

    def of(
        self, values: Annotated[np.ndarray, "run step cell"]
    ) -> Annotated[np.ndarray, "run row"]:
        """From values at the `needed_steps` and the `cells`."""
        before, after = (
            values[:, own, self.cell_of] for own in np.searchsorted(self.needed_steps, self.steps)
        )
        return before + self.shares * (after.astype(float) - before)


@dataclass(frozen=True)
class Observations:
    values: np.ndarray
    errors: np.ndarray
    sites: dict[str, Sites]
    series: np.ndarray
    """Each row's variable and place, in words."""

    def of(
        self, values: Callable[[str, list[int], Points], np.ndarray]
    ) -> Annotated[np.ndarray, "run row"]:
        """What is observed of runs, from their `values` of an output at steps and cells."""
        sites = self.sites.items()
        found = np.hstack(
            [own.of(values(name, own.needed_steps, own.cells)) for name, own in sites]
        )
        return found[:, np.hstack([own.rows for _, own in sites]).argsort()]


def read_observations(
    given: str | os.PathLike[str] | pd.DataFrame, surrogate: Surrogate
) -> Observations:
    table = _Table.of(given)
    lines = [cell.place for cell in table.column("variable")]
    if len(lines) > MOST_OBSERVATIONS:
        raise PartwiseError(
            f"{table.name} has {len(lines):,} rows, and the limit is {MOST_OBSERVATIONS:,}.\n"
            "Average the rows between report times."
        )
    everything = np.arange(len(lines))
    values, errors = (table.numbers(key, everything) for key in ("value", "error"))
    for row in np.flatnonzero(errors <= 0):
        raise PartwiseError(f"{lines[row]}: error is {errors[row]:g}.\nGive a standard deviation.")
    outputs = surrogate.dataset.outputs
    stored = [
        ((own.from_ or "").casefold(), name) for name, own in outputs.items() if not own.minus
    ]
    known = {key: name for key, name in stored if [own for own, _ in stored].count(key) == 1}
    known |= {name.casefold(): name for name in outputs} | {name: name for name in outputs}
    names = []
    for cell in table.column("variable"):
        names.append(cell.text and (known.get(cell.text) or known.get(cell.text.casefold())))
        if not names[-1]:
            hint = suggestion(cell.text, outputs)
            raise PartwiseError(f"{cell.place}: {cell.text or 'a blank'} is not an output.\n{hint}")
    sites, series = {}, np.array(names, object)
    for name in map(str, dict.fromkeys(names)):
        rows, grid = np.flatnonzero(np.array(names) == name), surrogate.grids[name]
        cells, series[rows] = _cells(table, rows, name, grid, outputs[name])
        distinct, cell_of = (
            np.unique(cells, axis=1, return_inverse=True) if len(cells) else (cells, 0 * rows)
        )
        sites[name] = own = Sites(
            rows, tuple(distinct), cell_of.ravel(), *_steps(table, rows, name, grid)
        )
        means = (
            g.outputs[name].basis.block(0).patch(0, own.cells).mean
            for g in surrogate.groups.values()
        )
        for row in rows[np.isnan([*means])[:, own.cell_of].all(axis=0)]:
            raise PartwiseError(f"{lines[row]}: {series[row]} is inactive.\nCorrect or remove it.")
    return Observations(values, errors, sites, series.astype(str))


@dataclass(frozen=True)
class _Table:
    name: str
    columns: Mapping[str, list[Cell]]
    """By their names in lower case."""
    mark: str | None

    @classmethod
    def of(cls, given: str | os.PathLike[str] | pd.DataFrame) -> _Table:
        if isinstance(given, pd.DataFrame):
            name = "observations"
            columns = {
                str(key): [
                    Cell("" if pd.isna(v) else str(v), f"{name}, row {n}") for n, v in own.items()
                ]
                for key, own in given.items()
            }
        else:
            columns = read_table(name := os.fspath(given))
        mark = decimal_mark(cell for column in columns.values() for cell in column)
        return cls(name, {key.casefold(): own for key, own in columns.items()}, mark)

    def column(self, key: str) -> list[Cell]:
        if not self.columns.get(key.casefold()):
            raise PartwiseError(
                f"{self.name} has no rows under {key}, only {listing(self.columns)}.\n"
                "Give the columns variable, the output's coordinates, value and error."
            )
        return self.columns[key.casefold()]

    def given(self, key: str, rows: np.ndarray) -> bool:
        own = self.columns.get(key.casefold())
        return own is not None and not all(is_blank(own[row].text) for row in rows)

    def cells(self, key: str, rows: np.ndarray) -> list[Cell]:
        found = [self.column(key)[row] for row in rows]
        for cell in (cell for cell in found if is_blank(cell.text)):
            raise PartwiseError(f"{cell.place} has no {key}.\nFill it in, or remove the row.")
        return found

    def numbers(self, key: str, rows: np.ndarray) -> np.ndarray:
        return numbers(key, self.cells(key, rows), self.mark, "Write a plain number.").astype(float)


def _cells(
    table: _Table, rows: np.ndarray, output: str, grid: Grid, recipe: Output
) -> tuple[np.ndarray, list[str]]:
    """Each row's position along each axis, and its place in words."""
    counted = {
        dim: table.numbers(key, rows)
        for dim, key in _FROM_ONE.items()
        if dim in (*grid.dims, *recipe.select) and key not in grid.dims and table.given(key, rows)
    }
    given = {}
    for key in (key for key in locators(grid) if key not in counted and table.given(key, rows)):
        labels = key in grid.dims and grid.coordinate(key).values.dtype.kind not in "iuf"
        given[key] = (
            np.array([c.text for c in table.cells(key, rows)])
            if labels
            else table.numbers(key, rows)
        )
    for dim in (dim for dim in grid.dims if dim in given and dim not in grid.coords):
        for row in np.flatnonzero(given[dim] % 1):
            raise PartwiseError(
                f"{table.column(dim)[rows[row]].place}: {dim} is {given[dim][row]:g}, and counts "
                f"cells from 0.\nGive whole numbers, or some of {listing(locators(grid))}."
            )
    found = {}
    for dim, own in counted.items():  # they are the simulator's, whatever the output selects
        if (kept := selected(recipe, grid, dim)) is None:
            raise PartwiseError(
                f"{table.name}: {output} selects from the end of {dim}, so {_FROM_ONE[dim]} is not "
                f"known.\nGive {listing(locators(grid))} instead."
            )
        found[dim] = np.array(
            [kept.index(n - 1) if n - 1 in kept else OUTSIDE for n in own.tolist()]
        )
    found = located(grid, given, found)
    given |= {_FROM_ONE[dim]: own for dim, own in counted.items()}
    for dim in (dim for dim in grid.dims if dim not in found):
        if grid.sizes[dim] > 1:
            raise PartwiseError(
                f"{table.column('variable')[rows[0]].place} does not say where along {dim} "
                f"{output} was observed.\nAdd columns from {listing(locators(grid))}."
            )
        found[dim] = 0 * rows
    words = [
        " at ".join(
            filter(None, [output, listing(f"{k} = {_text(own[n])}" for k, own in given.items())])
        )
        for n in range(len(rows))
    ]
    cells = np.array([found[dim] for dim in grid.dims], int).reshape(-1, len(rows))
    for row in np.flatnonzero(np.any([own == OUTSIDE for own in found.values()], axis=0)):
        place = table.column("variable")[rows[row]].place
        raise PartwiseError(f"{place}: {words[row]} is outside the grid.\nCorrect or remove it.")
    return cells, words


def _text(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _steps(table: _Table, rows: np.ndarray, output: str, grid: Grid) -> Iterator[np.ndarray]:
    """The times, the two steps around each, and the later one's share."""
    if not (dim := grid.time_dim):
        return iter((0.0 * rows, np.zeros((2, len(rows)), int), 0.0 * rows))
    known = grid.coordinate(dim)
    key = next((key for key in (dim, "time", "date") if table.given(key, rows)), "time")
    cells = table.cells(key, rows)
    if all(is_numeral(cell.text) and cell.text.count(".") < 2 for cell in cells) and key != "date":
        times = table.numbers(key, rows)
    elif " since " in str(known.attrs.get("units")):
        times = as_coordinate(dim, _dates(cells), dim, known).values
    else:
        raise PartwiseError(
            f"{cells[0].place}: {output} has no dates, and {key} is not a column of numbers.\n"
            f"Give {dim} as numbers, from {known.values.min():g} to {known.values.max():g}."
        )
    order = np.argsort(known.values)
    stored, slack = known.values[order].astype(float), 1e-6 * np.abs(known.values).max()
    for row in np.flatnonzero((times < stored[0] - slack) | (times > stored[-1] + slack)):
        raise PartwiseError(
            f"{cells[row].place}: {key} is {cells[row].text}, and {output} is known from "
            f"{stored[0]:g} to {stored[-1]:g} {known.attrs.get('units', '')}".rstrip()
            + ".\nCorrect or remove it."
        )
    places = np.interp(times, stored, np.arange(len(stored)))
    return iter((times, order[np.array([np.floor(places), np.ceil(places)], int)], places % 1))


def _dates(cells: list[Cell]) -> np.ndarray:
    """In the one spelling that fits the whole column."""
    texts = [cell.text.replace("'", "") for cell in cells]
    tried = [pd.to_datetime(texts, format=form, errors="coerce", utc=True) for form in _DATES]
    tried = [own.tz_localize(None).to_numpy("M8[s]") for own in tried]
    if not (fitting := [own for own in tried if not np.isnat(own).any()]):
        cell = cells[np.isnat(min(tried, key=lambda own: np.isnat(own).sum())).argmax()]
        raise PartwiseError(
            f"{cell.place}: {cell.text} is not a date like the others.\nWrite 2030-01-31."
        )
    for row in np.flatnonzero((fitting != fitting[0]).any(axis=0)):
        raise PartwiseError(
            f"{cells[row].place}: {cells[row].text} may have the day or the month first.\n"
            "Write dates as 2030-01-31."
        )
    return fitting[0]
