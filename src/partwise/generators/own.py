"""A user's own problem: a function from a random generator to one sample."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from partwise.data.sources import plain_attrs, plain_coordinate
from partwise.errors import PartwiseError, listing
from partwise.generators.samples import Samples, Simulate
from partwise.own_code import own_function, source_file


def simulator(problem: str, settings: Mapping[str, Any]) -> Simulate:
    """Import the function, and call it once for each generator."""
    file, name = source_file(problem), problem.rpartition(":")[2]
    function = own_function(problem, "rng, **settings")
    first: list[xr.Dataset] = []

    def one(rng: np.random.Generator) -> xr.Dataset:
        sample = function(rng, **settings)
        if not isinstance(sample, xr.Dataset) or "sample" in {*sample.dims, *sample.variables}:
            raise PartwiseError(
                f"{file}: {name} returned {type(sample).__name__}.\nReturn an xarray Dataset of "
                "one sample, with no dimension or variable named sample."
            )
        first[:] = first or [sample]
        if _layout(sample) != _layout(first[0]) or not sample.coords.equals(first[0].coords):
            raise PartwiseError(
                f"{file}: the samples of {name} differ in their variables, sizes or coordinates "
                f"({listing(sample.variables)}).\nReturn the same ones every time."
            )
        return sample.copy(deep=True)  # the function may fill the same arrays again

    def simulate(rngs: Sequence[np.random.Generator]) -> Samples:
        samples = [one(rng) for rng in rngs]
        variables = {
            str(key): (
                tuple(map(str, own.dims)),
                _storable(file, str(key), [sample.variables[key].values for sample in samples]),
                plain_attrs(own.attrs),
            )
            for key, own in samples[0].data_vars.items()
        }
        stacked = [
            dim for dim, own in samples[0].indexes.items() if own.name == dim and own.nlevels > 1
        ]
        coords = samples[0].reset_index(stacked).coords
        plain = {str(key): plain_coordinate(own.variable) for key, own in coords.items()}
        return Samples(variables, {key: (c.dims, c.values, c.attrs) for key, c in plain.items()})

    return simulate


def _storable(file: Path, name: str, samples: list[np.ndarray]) -> np.ndarray:
    values = np.stack(samples)
    if values.dtype.kind in "US" or all(isinstance(value, str) for value in values.flat):
        return values.astype(str)
    if values.dtype.kind not in "biuf":
        raise PartwiseError(f"{file}: {name} holds {values.dtype}.\nReturn real numbers or text.")
    # The first sample sets the file's type, and its 0 or True must not make integers of the others.
    return values if values.dtype == np.float32 else values.astype(np.float64)


def _layout(sample: xr.Dataset) -> dict[str, Any]:
    return {str(key): (own.dims, own.shape) for key, own in sample.variables.items()}
