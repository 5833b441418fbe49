"""Which variables are likely inputs, outputs and groups, from names, dimensions and some values."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partwise.data import guessing
from partwise.data.ensemble import Ensemble
from partwise.data.field import Field
from partwise.data.files import File, find_files
from partwise.data.formats.naming import Naming
from partwise.data.formats.opening import open_files
from partwise.data.gathering import BadRuns, gather
from partwise.data.labels import natural, text
from partwise.data.marks import find_mark
from partwise.data.survey.candidates import Candidates, find_candidates
from partwise.data.survey.discovery import discover
from partwise.data.tiles import spread_evenly, tile_shape
from partwise.errors import PartwiseError, listing
from partwise.schema.dataset import Dataset, Input

_FRACTION = re.compile(r"s(gas|wat|oil|[gwo])|.*(satur|fraction).*")
_SAMPLED_RUNS, _SAMPLED_VALUES = 8, 1 << 20
_LESS_SKEWED = 0.2
_MOST_GROUPS, _SMALLEST_GROUP = 4, 8


@dataclass(frozen=True)
class Finding:
    name: str
    role: str
    """`inputs`, `outputs`, `group_by`, or "" for a variable that is better left out."""
    settings: dict[str, Any]
    note: str


@dataclass(frozen=True)
class Survey:
    runs: int
    keys: dict[str, Any]
    """Those of the data set that describe its files and its dimensions."""
    findings: list[Finding]
    remarks: list[str]
    bad_runs: Sequence[tuple[str, str]]
    """The label and the fault of each run that cannot be used."""
    ensemble: Ensemble
    """With the proposed inputs and outputs."""


def survey(data: Sequence[str]) -> Survey:
    """What files, patterns or folders hold."""
    patterns, test_files = discover(data)
    files = find_files(patterns)
    found = find_candidates(files, test_files)
    ensemble, bad_runs = _gathered(files, found)
    if (runs := len(ensemble.labels)) < 2:
        raise PartwiseError(
            f"{files[0].path} holds one run.\nGive a pattern, such as 'runs/{{sample}}/out.nc'."
        )

    samples = {name: _sample(field, runs) for name, field in ensemble.inputs.items()}
    varied = {
        name: ensemble.inputs[name]
        for name, values in samples.items()
        if found.roles.get(name) == "inputs"
        or not all(np.array_equal(values[0], own, equal_nan=True) for own in values)
    }
    outputs = [name for name, role in found.roles.items() if role == "outputs"]
    outputs = outputs or _outputs(varied, found)
    findings = []
    if found.texts and (counts := _common(ensemble.groups)):
        findings.append(Finding(found.texts[0], "group_by", {}, counts))
    for name, field in ensemble.inputs.items():
        values, settings, grid = samples[name], found.settings[name], field.grid
        sizes = listing(f"{dim}: {size}" for dim, size in grid.sizes.items()) or "scalar"
        note = ", ".join(
            filter(None, [str(grid.attrs.get("long_name", "")), grid.units, f"({sizes})"])
        )
        if grid.dims and (mark := find_mark(values)) is not None:
            settings = settings | {"missing": [float(f"{mark:.8g}")]}
            values = np.where(values == mark, np.nan, values)
        whole = not grid.dims and np.dtype(field.pieces[0].values.dtype).kind in "biu"
        groups = whole and not any(each.role == "group_by" for each in findings)
        if name not in varied:
            role, note = "", f"{note}; the same in the {len(values)} runs looked at"
        elif name in outputs:
            role, settings = "outputs", settings | _output_settings(name, field, values)
        elif groups and (counts := _common([text(value) for value in values.flat])):
            role, note = "group_by", counts
        elif found.time_dim in grid.dims and not _is_input(name, found):
            role, note = "", f"{note}; a control is an input, a response an output"
        else:
            role, settings = "inputs", settings | _input_settings(name, values, runs)
        findings.append(Finding(name, role, settings, note))
    timed = any(found.time_dim in ensemble.inputs[name].grid.dims for name in outputs)
    keys = {
        "files": patterns[0] if len(patterns) == 1 else patterns,
        "test_files": test_files[0] if len(test_files) == 1 else test_files,
        "sample_dim": found.sample_dim,
        "time_dim": found.time_dim if timed else None,
        "coords": found.coords,
    }
    given, predicted = (
        {each.name: ensemble.inputs[each.name] for each in findings if each.role == role}
        for role in ("inputs", "outputs")
    )
    keys, proposed = (
        {k: v for k, v in keys.items() if v},
        replace(ensemble, inputs=given, outputs=predicted),
    )
    return Survey(runs, keys, findings, found.remarks, bad_runs, proposed)


def _gathered(files: list[File], found: Candidates) -> tuple[Ensemble, Sequence[tuple[str, str]]]:
    """All candidates, as if they were inputs."""
    inputs = {
        name: Input(own.get("from"), dims=tuple(own["dims"]) if "dims" in own else None)
        for name, own in found.settings.items()
    }
    dataset = Dataset(
        sample_dim=found.sample_dim, inputs=inputs, group_by=next(iter(found.texts), None)
    )
    try:
        return gather(open_files(files, Naming.of(dataset)), dataset), ()
    except BadRuns as error:
        return error.rest, error.faults


def _is_input(name: str, found: Candidates) -> bool:
    return found.roles.get(name) == "inputs" or guessing.is_named_as_input(name)


def _sample(field: Field, runs: int) -> np.ndarray:
    """All runs of a scalar; else a few runs, in a window at the middle of the grid."""
    shape = field.grid.shape
    count = min(runs, _SAMPLED_RUNS) if shape else runs
    sizes = tile_shape(shape, _SAMPLED_VALUES)
    window = tuple(
        slice((n - size) // 2, (n + size) // 2) for n, size in zip(shape, sizes, strict=True)
    )
    chosen = spread_evenly(runs, count)
    return field.read(chosen, slice(0, 1), window).reshape(len(chosen), -1)


def _outputs(fields: dict[str, Field], found: Candidates) -> list[str]:
    """Fields that change in time; else whatever does; else the last of the largest."""
    names = [name for name in fields if not _is_input(name, found)] or list(fields)[1:]
    timed = [name for name in names if found.time_dim in fields[name].grid.dims]
    in_space = [name for name in timed if len(fields[name].grid.dims) > 1]
    shaped = [name for name in names if fields[name].grid.dims] or names
    return in_space or timed or (shaped if len(shaped) < len(fields) else shaped[-1:])


def _common(values: Sequence[str]) -> str:
    """How many runs have each value, if there are few values and all are common."""
    counts = Counter(sorted(values, key=natural))
    if not 1 < len(counts) <= _MOST_GROUPS or min(counts.values()) < _SMALLEST_GROUP:
        return ""
    return listing(f"{count} runs have {value}" for value, count in counts.items())


def _input_settings(name: str, values: np.ndarray, runs: int) -> dict[str, Any]:
    """A logarithm for a positive variable with a long upper tail, such as permeability."""
    values = values[np.isfinite(values)]
    positive = values[values > 0]
    if not len(positive) or values.min() < 0:
        return {}
    low, middle, high = np.percentile(positive, [1, 50, 99])
    scalar = values.size == runs == len(positive)  # of which all runs are known
    evener = scalar and high > 4 * low and _skew(np.log(values)) < _skew(values) - _LESS_SKEWED
    if not evener and (high < 30 * low or high < 4 * middle):
        return {}
    if len(positive) == len(values):
        return {"transform": "log"}
    floor = float(f"{positive.min():.1g}")
    return {"transform": "log", "floor": floor} if name.lower().startswith("perm") else {}


def _skew(values: np.ndarray) -> float:
    return abs(float(np.mean(((values - values.mean()) / values.std()) ** 3)))


def _output_settings(name: str, field: Field, values: np.ndarray) -> dict[str, Any]:
    words = (name, str(field.grid.attrs.get("long_name", "")))
    fraction = any(_FRACTION.fullmatch(word.lower()) for word in words) and field.grid.units in (
        "",
        "1",
        "-",
    )
    return {"bounds": [0, 1]} if fraction and not ((values < 0) | (values > 1)).any() else {}
