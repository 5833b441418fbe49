"""Guessing which dimensions count runs and time, for `fit` and `partwise init`."""

import re
from collections.abc import Iterable, Sequence

import xarray as xr

_SAMPLE = re.compile(
    r"(n_?)?(reali[sz]ation|real|sample|member|run|ensemble|ens|sim(ulation)?|case)s?(_?id)?"
)
_TIME = re.compile(r"(n_?)?(t|time|(time|report)?_?step|date|day|month|year|lead(_?time)?)s?")
_START = re.compile(r"init(_?time)?|start(_?date)?")
_SPACE = re.compile(r"n?(r?(lat|lon)(itude|gitude)?|[xyzijk]|depth|height|level|layer|cell|node)s?")
_INPUT = re.compile(
    r"(log_?|ln_?)?(perm|poro|phi|ntg|cond|hk|coef|param|source|forc|input|init|rate|recharge).*"
    r"|[akfsx]|k[xyzhv]|x_?train.*|.*_init(ial)?"
)


def is_named_as_input(name: str) -> bool:
    return bool(_INPUT.fullmatch(name.lower()))


def is_named_as_time(dim: str) -> bool:
    return bool(_TIME.fullmatch(dim.lower()))


def named_sample_dim(dims: Iterable[str]) -> str | None:
    """A dimension whose name says that it counts runs."""
    return next((dim for dim in dims if _SAMPLE.fullmatch(dim.lower())), None)


def sample_dim(variables: Sequence[xr.DataArray]) -> str | None:
    """The dimension that counts runs: by its name, else the largest variable's first."""
    largest = max(variables, key=lambda variable: variable.size)
    others = (str(dim) for dim in largest.dims if dim != time_dim(variables, None))
    dims = (str(dim) for variable in variables for dim in variable.dims)
    marked = _marked(variables, "realization")
    unplaced = (dim for dim in others if not _SPACE.fullmatch(dim.lower()))
    return named_sample_dim(dims) or marked or next(unplaced, None)


def start_dim(variables: Sequence[xr.DataArray]) -> str | None:
    """A dimension of forecasts' starts, which counts runs too."""
    named = (
        str(dim) for own in variables for dim in own.dims if _START.fullmatch(str(dim).lower())
    )
    return next(named, None) or _marked(variables, "forecast_reference_time")


def _marked(variables: Sequence[xr.DataArray], standard_name: str) -> str | None:
    """The dimension whose coordinate has this name in the CF conventions."""
    dims = (own[dim] for own in variables for dim in own.dims)
    return next((str(d.name) for d in dims if d.attrs.get("standard_name") == standard_name), None)


def time_dim(variables: Sequence[xr.DataArray], sample_dim: str | None) -> str | None:
    """The dimension whose name, type or units say that it is time."""
    if lead := _marked(variables, "forecast_period"):
        return lead
    start = start_dim(variables)
    for variable in sorted(variables, key=lambda variable: -variable.size):
        for dim in (str(dim) for dim in variable.dims if dim not in (sample_dim, start)):
            axis = variable[dim]
            dated = axis.dtype.kind in "mM" or " since " in str(axis.attrs.get("units"))
            if is_named_as_time(dim) or dated or axis.attrs.get("axis") == "T":
                return dim
    return None
