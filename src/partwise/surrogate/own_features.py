"""A user's own feature: a function from one run's inputs, as a Dataset, to a Dataset of fields."""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partwise.data.deriving import plain_grid, run_inputs
from partwise.data.ensemble import Ensemble
from partwise.data.grid import Grid
from partwise.errors import PartwiseError, listing
from partwise.own_code import fingerprint, own_function
from partwise.storage import stored

_ALLOWED: dict[tuple[str, str], Callable[..., Any]] = {}
"""The functions that the user has named in this process. A stored file cannot add one."""


def allow(function: str) -> tuple[str, str]:
    """Import `FILE.py:FUNCTION` or `MODULE:FUNCTION`, and return its name and fingerprint."""
    key = function.rpartition(":")[2], fingerprint(function)
    _ALLOWED[key] = own_function(function, "inputs")
    return key


@stored
@dataclass(frozen=True)
class OwnFeature:
    function: str
    fingerprint: str
    inputs: dict[str, Grid]
    grids: dict[str, Grid]

    @classmethod
    def of(cls, function: str, ensemble: Ensemble, run: int) -> OwnFeature:
        """With the fields that it gives for one run."""
        inputs = {name: field.grid for name, field in ensemble.inputs.items()}
        feature = cls(function, allow(function)[1], inputs, {})
        found = feature._called(run_inputs(ensemble, run, inputs))
        return replace(feature, grids={name: grid for name, (grid, _) in found.items()})

    @property
    def name(self) -> str:
        return self.function.rpartition(":")[2]

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(self.inputs)

    def fields(
        self, inputs: Mapping[str, np.ndarray], wanted: Container[str]
    ) -> Iterator[tuple[str, np.ndarray]]:
        found = self._called(inputs)
        if {name: grid for name, (grid, _) in found.items()} != self.grids:
            raise PartwiseError(
                f"{self.function} gives other fields or sizes than before ({listing(found)}).\n"
                "Return the same ones for every run."
            )
        return ((name, values) for name, (_, values) in found.items())

    def check_allowed(self) -> None:
        if (self.name, self.fingerprint) not in _ALLOWED:
            place = self.function.rpartition(":")[0]
            raise PartwiseError(
                f"This surrogate needs {self.function} as it was in training (fingerprint "
                f"{self.fingerprint[:16]}), and runs no code unless you name it.\nIf you trust "
                f"that code, add --code {place} or, in Python, load(..., code={place!r})."
            )

    def _called(self, inputs: Mapping[str, np.ndarray]) -> dict[str, tuple[Grid, np.ndarray]]:
        import xarray as xr  # not at the top: jobs that only load a surrogate do without

        self.check_allowed()
        given = xr.Dataset()
        for name, grid in self.inputs.items():
            given[name] = (grid.dims, inputs[name], grid.attrs)
            given.coords.update({k: (c.dims, c.values, c.attrs) for k, c in grid.coords.items()})
        found = _ALLOWED[self.name, self.fingerprint](given)
        found = {self.name: found} if isinstance(found, xr.DataArray) else found
        if not (isinstance(found, Mapping) and len(found)) or not all(
            isinstance(own, xr.DataArray) and own.dtype.kind in "biuf" for own in found.values()
        ):
            raise PartwiseError(
                f"{self.function} returned {type(found).__name__}.\n"
                "Return a DataArray of numbers, or a Dataset of them."
            )
        return {
            self.name + f".{key}" * (key != self.name): (
                plain_grid(tuple(map(str, own.dims)), own.shape),
                own.values,
            )
            for key, own in found.items()
        }
