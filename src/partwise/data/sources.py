"""The headers of a file of any format, or of an xarray data set, in one form."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr
from netCDF4 import default_fillvals

from partwise.data.arrays import Array, HeldArray
from partwise.data.grid import Coordinate
from partwise.data.labels import text
from partwise.errors import PartwiseError, suggestion


@dataclass(frozen=True)
class Source:
    """A file, or a data set in memory, with one run or several."""

    name: str
    dataset: xr.Dataset
    label: str | None = None
    reader: Callable[[str], Array] | None = None
    """Gives a variable's values, where `dataset` holds only dimensions and attributes."""
    time_dims: tuple[str, ...] = ()
    """The dimensions that the format says are time."""
    initial: tuple[str, ...] = ()
    """Those of them whose first position is the initial state."""
    geometry: tuple[str, ...] = ()
    """Variables that are coordinates of the fields on their grid, and may differ between runs."""
    causes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The variables that define a run, each with those of them that it is computed from."""
    series: str = ""
    """The same for sources that hold the same variables of different runs."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The names in `dataset` of variables that go by others."""
    caseless: bool = False
    optional: bool = False
    """Whether it may hold none of the variables without being a run that lacks them."""
    table: bool = False
    """Whether it is one table of all runs."""
    guessed: bool = False
    """Whether nothing says if its arrays have an axis for runs."""
    failure: PartwiseError | None = None
    """Why the file could not be opened."""

    @classmethod
    def held(cls, data: xr.Dataset | xr.DataArray, name: str) -> Source:
        """A caller's own data."""
        if isinstance(data, xr.DataArray) and data.name is not None:
            data = data.to_dataset()
        if not isinstance(data, xr.Dataset):
            raise PartwiseError(
                f"{name} must be an xarray Dataset or the paths of files, not "
                f"{type(data).__name__}.\nGive one of those."
            )
        return cls(name, data)

    @property
    def names(self) -> list[str]:
        return [*self.aliases] or [*map(str, self.dataset.variables)]

    def key(self, name: str) -> str | None:
        """The variable's name in `dataset`, if it is there."""
        if name in self.aliases or name in self.dataset.variables:
            return self.aliases.get(name, name)
        if not self.caseless:
            return None
        found = [str(key) for key in self.dataset.data_vars if _folded(key) == _folded(name)]
        return found[0] if len(found) == 1 else None

    def refusal(self, name: str) -> str | None:
        """Why a variable cannot be had that is, or may be, in the files."""
        return None

    def variable(self, name: str) -> xr.DataArray:
        if (key := self.key(name)) is None:
            hint = suggestion(name, self.names)
            raise PartwiseError(f"{self.name} has no variable {name}.\n{hint}")
        return self.dataset[key]

    def array(self, name: str) -> Array:
        """The fastest way to read a numeric variable."""
        named = self.variable(name)
        variable = named.variable
        array = self.reader(str(named.name)) if self.reader else None
        if variable.dtype.kind not in "biuf":
            raise PartwiseError(
                f"{self.name}: {name} holds {variable.dtype}, not real numbers.\n"
                "Leave it out or, if it names a kind of run, use it as group_by."
            )
        if array is not None:
            return array
        chunks = tuple(map(max, variable.chunks or ())) or stored_chunks(variable)
        dims, kind = tuple(map(str, variable.dims)), variable.dtype.str
        return HeldArray(dims, variable.shape, kind, unwritten(variable), chunks, variable)

    def values(self, name: str) -> np.ndarray:
        """A variable whole, with NaN where it has no value. Text stays text."""
        variable = self.variable(name)
        if variable.dtype.kind not in "biuf":
            return variable.values
        array = self.array(name)
        return masked(array.read({}, tuple(map(str, variable.dims))), array.missing)


def _folded(name: object) -> str:
    return str(name).casefold().replace(" ", "_")


def masked(values: np.ndarray, missing: tuple[float, ...]) -> np.ndarray:
    holes = np.isin(values, missing)
    return np.where(holes, np.nan, values) if holes.any() else values


def stored_chunks(variable: xr.Variable) -> tuple[int, ...]:
    chunks = variable.encoding.get("preferred_chunks")
    return tuple(int(chunks.get(dim, 1)) for dim in variable.dims) if chunks else ()


def unwritten(variable: xr.Variable) -> tuple[float, ...]:
    """What netCDF leaves where nothing was written, as xarray decodes it without masking it."""
    encoding = variable.encoding
    kind = np.dtype(encoding.get("dtype", variable.dtype))
    default = default_fillvals.get(kind.str[1:])
    if "_FillValue" in encoding or kind.kind not in "if" or kind.itemsize < 2 or default is None:
        return ()
    packing = {key: encoding[key] for key in ("scale_factor", "add_offset") if key in encoding}
    if not packing:
        return (float(kind.type(default)),)
    stored = xr.Variable("", np.array([default], kind), packing)
    return (float(xr.conventions.decode_cf_variable("", stored).values[0]),)


def plain_attrs(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    """The attributes that are text or numbers, as JSON can hold them."""
    arrays = {str(key): np.asarray(value) for key, value in attrs.items()}
    return {key: value.tolist() for key, value in arrays.items() if value.dtype.kind in "iufU"}


def plain_coordinate(variable: xr.Variable) -> Coordinate:
    """A coordinate in a form that needs no pickle: numbers or text."""
    if variable.dtype.kind in "mMO":
        variable = xr.conventions.encode_cf_variable(variable.to_base_variable())
    values = variable.values
    if values.dtype.kind == "f":
        values = masked(values, unwritten(variable))
    if values.dtype.kind in "OST":
        values = np.array([text(value) for value in values.flat]).reshape(values.shape)
    attrs = plain_attrs(variable.attrs)
    for key in ("bounds", "_FillValue"):  # bounds name a variable that a prediction does not have
        attrs.pop(key, None)
    return Coordinate(tuple(map(str, variable.dims)), values, attrs)
