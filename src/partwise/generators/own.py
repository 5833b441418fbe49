"""A user's own problem: a function from a random generator to one sample."""

from __future__ import annotations

import hashlib
import importlib.util
import runpy
import sys
import traceback
from collections.abc import Mapping, Sequence
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

import numpy as np

from partwise.errors import PartwiseError, listing, suggestion
from partwise.generators.samples import Samples, Simulate


def source_file(problem: str) -> Path:
    """The file of `FILE.py:FUNCTION` or `MODULE:FUNCTION`."""
    place = problem.rpartition(":")[0]
    if place.endswith(".py"):
        file = Path(place).expanduser()
    elif not (file := Path(*place.split(".")).with_suffix(".py")).is_file():
        try:
            file = Path(getattr(importlib.util.find_spec(place), "origin", None) or file)
        except (ImportError, ValueError):
            file = Path(place)
    if not file.is_file():
        raise PartwiseError(
            f"generate.problem is {problem}, and there is no {file} in {Path.cwd()}.\n"
            "Give FILE.py:FUNCTION, with the path from there."
        )
    return file


def fingerprint(problem: str) -> str:
    """A hash of the function's file, and of the modules beside it that it imports. Runs none."""
    file = source_file(problem)
    finder = ModuleFinder([str(file.parent), "."])
    try:
        finder.run_script(str(file))
    except SyntaxError as error:
        raise PartwiseError(
            f"{error.filename}, line {error.lineno}: {error.msg}.\nCorrect the file."
        ) from None
    paths = (vars(module)["__file__"] for _, module in sorted(finder.modules.items()))
    return hashlib.sha256(b"".join(Path(path).read_bytes() for path in paths if path)).hexdigest()


def simulator(problem: str, settings: Mapping[str, Any]) -> Simulate:
    """Import the function, and call it once for each generator."""
    import xarray as xr  # not at the top: planning a run needs only the fingerprint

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
                np.stack([sample.variables[key].values for sample in samples]),
                own.attrs,
            )
            for key, own in samples[0].data_vars.items()
        }
        return Samples(variables, {str(key): own for key, own in samples[0].coords.items()})

    return simulate


def _layout(sample: Any) -> dict[str, Any]:
    return {key: (own.dims, own.shape) for key, own in sample.variables.items()}
