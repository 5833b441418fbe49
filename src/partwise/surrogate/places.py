"""The coordinates at which a prediction is wanted, as numbers in the training data's units."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cftime
import numpy as np
import xarray as xr

from partwise.data.arrays import open_netcdf
from partwise.data.grid import Coordinate
from partwise.data.sources import plain_coordinate
from partwise.errors import PartwiseError

_MOST_VALUES = 10**8
_FORMS = "Write NAME=VALUE,VALUE or NAME=FIRST:LAST:COUNT, or give a netCDF file of coordinates."


def typed_places(words: Sequence[str]) -> dict[str, Any]:
    """The places in the command's --at options."""
    places: dict[str, Any] = {}
    found: dict[str, Any]
    for word in words:
        name, _, values = (part.strip() for part in word.partition("="))
        if Path(word).is_file():
            with open_netcdf(word) as file:
                found = {str(key): own.load() for key, own in file.variables.items()}
        elif not values:
            raise PartwiseError(f"--at {word} names no values and no file.\n{_FORMS}")
        else:
            found = {name: _typed_values(word, values)}
        if twice := found.keys() & places.keys():
            raise PartwiseError(f"--at gives {min(twice)} twice.\nList its values in one option.")
        places |= found
    return places


def _typed_values(word: str, text: str) -> np.ndarray:
    try:
        first, last, count = map(float, text.split(":"))
    except ValueError:
        values = np.array([value.strip() for value in text.split(",") if value.strip()])
    else:
        if not 1 <= count <= _MOST_VALUES or count % 1:
            raise PartwiseError(f"--at {word}: {count:g} is not a count of values.\n{_FORMS}")
        values = np.linspace(first, last, int(count))
    return values


def as_coordinate(name: str, wanted: Any, dim: str, trained: Coordinate | None) -> Coordinate:
    """Numbers, dates or an xarray variable, in the units of the `trained` coordinate.

    Plain values lie along `dim`. A single one has no dimension in xarray, but keeps it here.
    """
    variable = wanted.variable if isinstance(wanted, xr.DataArray) else wanted
    attrs = {k: v for k, v in (trained.attrs if trained else {}).items() if k != "actual_range"}
    dates = " since " in str(attrs.get("units", ""))
    try:
        if not isinstance(variable, xr.Variable) or not variable.dims:
            own = variable.attrs if isinstance(variable, xr.Variable) else {}
            variable = xr.Variable(dim, _parsed(np.atleast_1d(variable), attrs, dates), own)
        if variable.ndim != 1 or not variable.size or (variable.dtype.kind in "MO" and not dates):
            raise ValueError
        given = plain_coordinate(variable)
        values = given.converted(given.values, Coordinate((), given.values, attrs))
    except (ValueError, TypeError):
        kinds = f"numbers in {attrs['units']}" if "units" in attrs else "numbers"
        raise PartwiseError(
            f"at: {name} cannot be read as a list of {kinds}.\n"
            f"Give one or more{', or dates such as 2030-01-31' * dates}."
        ) from None
    return Coordinate(given.dims, values, attrs)


def _parsed(values: np.ndarray, attrs: dict[str, Any], dates: bool) -> np.ndarray:
    """Text as numbers or, failing that, as dates in the coordinate's own calendar."""
    if values.dtype.kind != "U":
        return values
    try:
        return values.astype(float)
    except ValueError:
        if not dates:
            raise
    calendar = attrs.get("calendar", "standard")
    moments = [cftime.num2date(0, f"days since {text}", calendar) for text in values]
    return np.asarray(cftime.date2num(moments, attrs["units"], calendar), float)
