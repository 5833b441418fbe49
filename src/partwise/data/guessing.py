"""Guessing which dimensions count runs and time, for `fit` and `partwise init`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import xarray as xr

_SAMPLE = re.compile(
    r"(n_?)?(reali[sz]ation|real|sample|member|run|ensemble|ens|sim(ulation)?|case)s?(_?id)?"
)
_TIME = re.compile(r"(n_?)?(t|time|(time|report)?_?step|date|day|month|year|lead(_?time)?)s?")


def named_sample_dim(dims: Iterable[str]) -> str | None:
    """A dimension whose name says that it counts runs."""
    return next((dim for dim in dims if _SAMPLE.fullmatch(dim.lower())), None)


def sample_dim(variables: Sequence[xr.DataArray]) -> str | None:
    """The dimension that counts runs: by its name, else the largest variable's first."""
    largest = max(variables, key=lambda variable: variable.size)
    others = (str(dim) for dim in largest.dims if dim != time_dim(variables, None))
    dims = (str(dim) for variable in variables for dim in variable.dims)
    return named_sample_dim(dims) or next(others, None)


def time_dim(variables: Sequence[xr.DataArray], sample_dim: str | None) -> str | None:
    """The dimension whose name, type or units say that it is time."""
    for variable in sorted(variables, key=lambda variable: -variable.size):
        for dim in (str(dim) for dim in variable.dims if dim != sample_dim):
            axis = variable[dim]
            dated = axis.dtype.kind in "mM" or " since " in str(axis.attrs.get("units"))
            if _TIME.fullmatch(dim.lower()) or dated or axis.attrs.get("axis") == "T":
                return dim
    return None
