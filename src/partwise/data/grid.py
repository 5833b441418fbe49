"""What a variable looks like in one run: its dimensions, coordinates and units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partwise.storage import stored


@stored
@dataclass(frozen=True)
class Coordinate:
    """A coordinate as a netCDF file holds it: dates are numbers with `units` and a `calendar`."""

    dims: tuple[str, ...]
    values: np.ndarray
    attrs: dict[str, Any]

    def matches(self, other: Coordinate) -> bool:
        """Whether both name the same places, to the rounding of float32 or of a written number."""
        if self.values is other.values and (self.dims, self.attrs) == (other.dims, other.attrs):
            return True
        if dict(zip(self.dims, self.values.shape, strict=True)) != dict(
            zip(other.dims, other.values.shape, strict=True)
        ):
            return False
        ours, theirs = self.values, other.values.transpose([other.dims.index(d) for d in self.dims])
        if {ours.dtype.kind, theirs.dtype.kind} - set("biuf"):
            return np.array_equal(ours, theirs)
        try:
            ours, theirs = self.converted(ours, other), theirs.astype(float)
        except ValueError:
            return False
        rtol = 1e-7 if np.float32 in (self.values.dtype, other.values.dtype) else 0
        spread = np.ptp(theirs[np.isfinite(theirs)]) if np.isfinite(theirs).any() else 0
        return np.allclose(ours, theirs, rtol, 1e-6 * spread, equal_nan=True)

    def converted(self, values: np.ndarray, other: Coordinate) -> np.ndarray:
        """The values in the other coordinate's units. Only dates can be converted."""
        ours, theirs = (str(c.attrs.get("units", "")) for c in (self, other))
        if not ours or not theirs or ours.lower().rstrip("s") == theirs.lower().rstrip("s"):
            return values.astype(float)
        import cftime  # not at the top: few runs need it, and every job loads this module

        calendar = self.attrs.get("calendar", "standard")
        dates = cftime.num2date(values, ours, calendar)
        return np.asarray(cftime.date2num(dates, theirs, calendar), float)


@stored
@dataclass(frozen=True)
class Grid:
    dims: tuple[str, ...]
    """The dimensions of one step. An input is a single step, whatever its dimensions."""
    shape: tuple[int, ...]
    time_dim: str | None
    steps: int
    layout: tuple[str, ...]
    """All dimensions, those of runs and time too, in the order of the user's data."""
    coords: dict[str, Coordinate]
    attrs: dict[str, Any]
    dtype: str
    screened: bool = False
    """Whether the training runs were found free of marks for no value, such as -99."""

    @property
    def sizes(self) -> dict[str, int]:
        time = {self.time_dim: self.steps} if self.time_dim else {}
        return time | dict(zip(self.dims, self.shape, strict=True))

    @property
    def units(self) -> str:
        return str(self.attrs.get("units", "")).strip()

    def coordinate(self, dim: str) -> Coordinate:
        """A dimension's own or, without one, its positions from 0."""
        own = self.coords.get(dim)
        return own if own and own.dims == (dim,) else self._counted(dim)

    def positions(self, dim: str) -> Coordinate:
        """The same, with positions in place of labels that are not numbers."""
        own = self.coordinate(dim)
        return own if own.values.dtype.kind in "iuf" else self._counted(dim)

    def _counted(self, dim: str) -> Coordinate:
        return Coordinate((dim,), np.arange(self.sizes.get(dim, 1)), {})

    def difference(self, other: Grid) -> str | None:
        """How `other` departs from this grid, as the middle of a sentence, if it does."""
        if other.steps < self.steps and replace(other, steps=self.steps).sizes == self.sizes:
            return (
                f"is cut short or has other report times: {other.steps} steps, not the {self.steps}"
            )
        if other.sizes != self.sizes:
            return f"has the sizes {_sizes(other)}, not the {_sizes(self)}"
        if self.units and other.units and self.units.lower() != other.units.lower():
            return f"is in {other.units}, not the {self.units}"
        for name in sorted(self.coords.keys() & other.coords.keys()):
            if not self.coords[name].matches(other.coords[name]):
                return f"has other values or units of {name} than those"
        return None


def _sizes(grid: Grid) -> str:
    return "(" + ", ".join(f"{dim}: {size}" for dim, size in grid.sizes.items()) + ")"
