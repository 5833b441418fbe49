"""A user's own problem: a function from a random generator to one sample."""

from __future__ import annotations

import importlib
import runpy
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from partwise.data.sources import plain_attrs, plain_coordinate
from partwise.errors import PartwiseError, listing, suggestion
from partwise.generators.own_code import source_file
from partwise.generators.samples import Samples, Simulate


def simulator(problem: str, settings: Mapping[str, Any]) -> Simulate:
    """Import the function, and call it once for each generator."""
    file, (place, _, name) = source_file(problem), problem.rpartition(":")
    script = place.endswith(".py")
    sys.path[:0] = [str(file.parent.resolve()), str(Path.cwd())] if script else [str(Path.cwd())]

    def guarded(call: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            return call(*arguments, **keywords)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f.lineno for f in frames if Path(f.filename).resolve() == file.resolve()]
            raise PartwiseError(
                f"{file}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}"
                f"\nCorrect {name}, which is called as {name}(rng, **settings)."
            ) from None

    found = (
        guarded(runpy.run_path, str(file))
        if script
        else vars(guarded(importlib.import_module, place))
    )
    if not callable(found.get(name)):
        functions = [key for key, value in found.items() if callable(value)]
        raise PartwiseError(f"{file} has no function {name}.\n{suggestion(name, functions)}")
    first: list[xr.Dataset] = []

    def one(rng: np.random.Generator) -> xr.Dataset:
        sample = guarded(found[name], rng, **settings)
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
