"""The variables that a run's files offer, and why they offer no others, as a `Source`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from partwise.data.arrays import Array, ListedArray
from partwise.data.eclipse.active import ActiveCells, Shape
from partwise.data.eclipse.arrays import SPACE, ActnumArray, GeometryArray
from partwise.data.eclipse.corner_points import GEOMETRY, CornerPoints
from partwise.data.eclipse.series import shared
from partwise.data.sources import Source
from partwise.errors import PartwiseError


class Header(NamedTuple):
    dims: tuple[str, ...]
    shape: Shape
    dtype: str
    units: str = ""
    long_name: str = ""

    def array(self, kind: Callable[..., Array], *own: Any, chunks: Shape = ()) -> Array:
        return kind(self.dims, self.shape, self.dtype, (), chunks, *own)


class TimeAxis(NamedTuple):
    days: tuple[float, ...]
    start: str
    initial: bool


@dataclass(frozen=True)
class Case(Source):
    refusals: Mapping[str, str] = field(default_factory=dict)
    """The message for each variable that is there, and cannot be read rightly."""
    faults: Mapping[str, str] = field(default_factory=dict)
    """The message for each part (grid, init, restart, summary) whose variables are unknown."""

    def refusal(self, name: str) -> str | None:
        name = name.upper()
        if self.faults and name not in self.refusals:
            return self.faults.get(_likely_part(name), next(iter(self.faults.values())))
        return self.refusals.get(name)

    def variable(self, name: str) -> xr.DataArray:
        try:
            return super().variable(name)
        except PartwiseError as error:
            raise PartwiseError(self.refusal(name) or error) from None


@dataclass
class Catalogue:
    headers: dict[str, Header] = field(default_factory=dict)
    makers: dict[str, Callable[[Header], Array]] = field(default_factory=dict)
    axes: dict[str, TimeAxis] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, header: Header, make: Callable[[Header], Array]) -> None:
        """The first variable of a name keeps it."""
        if name not in self.headers and name not in self.refusals:
            self.headers[name], self.makers[name] = header, make

    def add_actnum(self, cells: ActiveCells) -> None:
        header = Header(SPACE, cells.shape, "float32", "1", "1 in active cells")
        self.add("ACTNUM", header, lambda own: own.array(ActnumArray, cells))

    def add_geometry(self, grid: CornerPoints, shape: Shape, text: bool) -> None:
        def make(name: str, header: Header) -> Array:
            return header.array(GeometryArray, grid, name, chunks=shape if text else ())

        unit = grid.unit
        meanings = (
            ("float64", unit, "x of the cell's centre"),  # float32 is too coarse for a map
            ("float64", unit, "y of the cell's centre"),
            ("float32", unit, "depth of the cell's centre"),
            ("float32", unit and f"{unit}3", "bulk volume"),
        )
        for name, meaning in zip(GEOMETRY, meanings, strict=True):
            self.add(name, Header(SPACE, shape, *meaning), partial(make, name))

    @contextmanager
    def part(self, name: str) -> Iterator[None]:
        """Keep a refusal until a variable is asked for that this part may have held."""
        try:
            yield
        except PartwiseError as error:
            self.faults[name] = str(error)

    def source(self, name: str, label: str | None, causes: Mapping[str, tuple[str, ...]]) -> Case:
        return Case(
            name,
            _dataset(tuple(self.headers.items()), tuple(self.axes.items())),
            label,
            reader=self.array,
            time_dims=tuple(self.axes),
            initial=tuple(dim for dim, axis in self.axes.items() if axis.initial),
            geometry=tuple(name for name in GEOMETRY if name in self.headers),
            causes=causes,
            refusals=self.refusals,
            faults=self.faults,
        )

    def array(self, name: str) -> Array:
        if name in self.axes:
            days = np.array(self.axes[name].days)
            return Header((name,), days.shape, "float64").array(ListedArray, shared(days))
        return self.makers[name](self.headers[name])


@lru_cache(4)
def _dataset(
    headers: tuple[tuple[str, Header], ...], axes: tuple[tuple[str, TimeAxis], ...]
) -> xr.Dataset:
    """Remembered, since most runs have the same headers, and a summary has thousands."""
    variables = {}
    for name, (dims, shape, dtype, units, long_name) in headers:
        attrs = {key: text for key, text in (("units", units), ("long_name", long_name)) if text}
        variables[name] = (dims, np.broadcast_to(np.array(np.nan, dtype), shape), attrs)
    times = {
        dim: (dim, np.array(axis.days), {"units": f"days since {axis.start}"}) for dim, axis in axes
    }
    return xr.Dataset(variables, times)


def _likely_part(name: str) -> str:
    if name.startswith(("CONNECTIONS:", "TARGETS:", "OPEN:")) or name.endswith("_INIT"):
        return "restart"
    if ":" in name or (name.startswith("F") and not name.startswith(("FIP", "FL"))):
        return "summary"
    return "restart" if name in ("PRESSURE", "SGAS", "SWAT", "SOIL", "RS", "RV", "TEMP") else "init"
