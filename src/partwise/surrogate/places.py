"""The coordinates at which a prediction is wanted, as numbers in the training data's units."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from typing import Any

import cftime
import numpy as np
import pandas as pd
import xarray as xr

from partwise.data.decoders import open_labelled
from partwise.data.formats.numbers import decimal_mark, is_numeral, numbers
from partwise.data.formats.tables import read_table
from partwise.data.grid import Coordinate
from partwise.errors import PartwiseError, suggestion

_MOST_VALUES = 10**8
_FORMS = (
    "Write NAME=VALUE,VALUE, NAME=LOW..HIGH or NAME=FIRST:LAST:COUNT, or give a file of points."
)


def typed_places(words: Sequence[str]) -> dict[str, Any]:
    """The places in the command's --at options."""
    places: dict[str, Any] = {}
    found: dict[str, Any]
    for word in words:
        name, _, values = (part.strip() for part in word.partition("="))
        if (is_file := os.path.isfile(word)) and word.lower().endswith(".csv"):  # noqa: PTH113
            found = _listed_points(word)
        elif is_file:  # pathlib would have failed on a long list of values
            with open_labelled(word) as file:
                found = {str(key): own.load() for key, own in file.variables.items()}
        elif not values:
            raise PartwiseError(f"--at {word} names no values and no file.\n{_FORMS}")
        else:
            found = {name: _typed_values(word, values)}
        if twice := found.keys() & places.keys():
            raise PartwiseError(f"--at gives {min(twice)} twice.\nList its values in one option.")
        places |= found
    return places


def _listed_points(path: str) -> dict[str, xr.Variable]:
    """A table with a row for each point or well. A column of text names them, and their list."""
    columns = read_table(path)
    mark = decimal_mark(cell for column in columns.values() for cell in column)
    dim = next((k for k, own in columns.items() if not is_numeral(own[0].text)), "point")
    return {
        key: xr.Variable(dim, [c.text for c in own] if key == dim else numbers(key, own, mark))
        for key, own in columns.items()
    }


def _typed_values(word: str, text: str) -> np.ndarray | slice:
    if ".." in text:
        return slice(*(end.strip() or None for end in text.split("..", 1)))
    try:
        first, last, count = map(float, text.split(":"))
    except ValueError:
        values = np.array([value.strip() for value in text.split(",") if value.strip()])
    else:
        if not 1 <= count <= _MOST_VALUES or count % 1:
            raise PartwiseError(f"--at {word}: {count:g} is not a count of values.\n{_FORMS}")
        values = np.linspace(first, last, int(count))
    return values


def list_labels(at: Mapping[str, Any], known: set[str]) -> dict[str, Any]:
    """The names of the points in each list. Any other key must be `known`."""
    lists = {dim for key in at.keys() & known for dim in getattr(at[key], "dims", ())} - known
    if unknown := sorted(at.keys() - known - lists):
        hint = suggestion(unknown[0], sorted(known))
        raise PartwiseError(f"at: {unknown[0]} is not a coordinate of an output.\n{hint}")
    labels = {dim: own[dim] for own in at.values() for dim in lists & {*getattr(own, "coords", ())}}
    return labels | {dim: at[dim] for dim in lists & at.keys()}


def as_coordinate(name: str, wanted: Any, dim: str, trained: Coordinate | None) -> Coordinate:
    """Numbers, dates or an xarray variable, in the units of the `trained` coordinate.

    Plain values lie along `dim`. A single one has no dimension in xarray, but keeps it here.
    """
    attrs = {k: v for k, v in (trained.attrs if trained else {}).items() if k != "actual_range"}
    dims, own = getattr(wanted, "dims", ()) or (dim,), getattr(wanted, "attrs", {})
    try:
        values = np.atleast_1d(wanted)
        if values.ndim != 1 or not values.size:
            raise ValueError
        given = Coordinate(dims, _numbers(values, attrs), own)
        return Coordinate(dims, given.converted(given.values, Coordinate((), values, attrs)), attrs)
    except ValueError, TypeError, KeyError:
        units, theirs = str(attrs.get("units", "")), own.get("units")
        raise PartwiseError(
            f"at: {name}{f', in {theirs},' if theirs else ''} cannot be read as a list "
            f"of numbers{f' in {units}' if units else ''}.\n"
            f"Give one or more{', or dates such as 2030-01-31' * (' since ' in units)}."
        ) from None


def _numbers(values: np.ndarray, attrs: dict[str, Any]) -> np.ndarray:
    """Numbers, spans of time, or dates in the coordinate's own calendar, or the text of those."""
    if values.dtype.kind == "m":
        return values / pd.Timedelta(1, attrs["units"]).to_timedelta64()
    if values.dtype.kind != "M":
        with contextlib.suppress(ValueError, TypeError):
            return values.astype(float)
    calendar = attrs.get("calendar", "standard")
    texts = values.astype("M8[s]").astype(str) if values.dtype.kind == "M" else map(str, values)
    moments = [cftime.num2date(0, f"days since {text}", calendar) for text in texts]
    return np.asarray(cftime.date2num(moments, attrs["units"], calendar), float)
