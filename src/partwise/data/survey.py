"""A look at unknown files: which variables are likely inputs, outputs and groups."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from partwise.config.data_schema import Dataset, Input
from partwise.data import guessing
from partwise.data.field import Field
from partwise.data.files import find_files
from partwise.data.indexing import gather
from partwise.data.labels import text
from partwise.data.sources import open_files
from partwise.data.tiles import tile_shape
from partwise.errors import PartwiseError, listing

_INPUT = re.compile(
    r"(log_?|ln_?)?(perm|poro|phi|ntg|cond|hk|coef|param|source|forc|input|init|rate|recharge).*|[akfsx]|k[xyzhv]|.*_init(ial)?"
)
_FRACTION = re.compile(r"s(gas|wat|oil|[gwo])|.*(satur|fraction).*")
_SAMPLED_RUNS, _SAMPLED_VALUES = 8, 1 << 20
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
    sample_dim: str | None
    time_dim: str | None
    findings: list[Finding]


def survey(patterns: Sequence[str]) -> Survey:
    """Guess from names, dimensions and a sample of the values."""
    files = find_files(patterns)
    with closing(open_files(files[:1])) as sources:
        first = next(sources).dataset
        bounds = {variable.attrs.get("bounds") for variable in first.variables.values()}
        variables = [v for name, v in first.data_vars.items() if name not in bounds]
        numeric = [variable for variable in variables if variable.dtype.kind in "biuf"]
        if not numeric:
            raise PartwiseError(f"{files[0].path} has no numeric variables.\nGive another file.")
        sample_dim = guessing.named_sample_dim(map(str, first.dims))
        if len(files) == 1:
            sample_dim = guessing.sample_dim(numeric)
        time_dim = guessing.time_dim(numeric, sample_dim)
        parameters = [  # those that are kept as coordinates of the runs
            v
            for v in first.coords.values()
            if v.dims == (sample_dim,) != (v.name,) and v.dtype.kind in "biuf"
        ]
        names = [
            str(v.name) for v in (*parameters, *numeric) if not sample_dim or sample_dim in v.dims
        ]
    dataset = Dataset(sample_dim=sample_dim, inputs={name: Input() for name in names})
    ensemble = gather(open_files(files), dataset)
    runs = len(ensemble.labels)
    if runs < 2:
        raise PartwiseError(
            f"{files[0].path} holds one run.\nGive a pattern, such as 'runs/{{sample}}/out.nc'."
        )

    samples = {name: _sample(field, runs) for name, field in ensemble.inputs.items()}
    varied = [
        n
        for n in names
        if not all(np.array_equal(samples[n][0], s, equal_nan=True) for s in samples[n])
    ]
    outputs = _outputs({name: ensemble.inputs[name] for name in varied}, time_dim)
    findings: list[Finding] = []
    for name, field in ensemble.inputs.items():
        note = (
            f"({listing(f'{dim}: {size}' for dim, size in field.grid.sizes.items()) or 'scalar'})"
        )
        note = ", ".join(
            filter(None, [str(field.grid.attrs.get("long_name", "")), field.grid.units, note])
        )
        values, grouped = samples[name], any(found.role == "group_by" for found in findings)
        if name not in varied:
            findings.append(
                Finding(name, "", {}, f"{note}; the same in the {len(values)} runs looked at")
            )
        elif name in outputs:
            findings.append(Finding(name, "outputs", _output_settings(name, field, values), note))
        elif not grouped and (counts := _groups(field, values)):
            findings.append(
                Finding(
                    name, "group_by", {}, listing(f"{n} runs have {v}" for v, n in counts.items())
                )
            )
        elif time_dim in field.grid.dims and not _INPUT.fullmatch(name.lower()):
            findings.append(
                Finding(name, "", {}, f"{note}; a control is an input, a response an output")
            )
        else:
            findings.append(Finding(name, "inputs", _input_settings(name, values), note))
    timed = any(time_dim in ensemble.inputs[name].grid.dims for name in outputs)
    return Survey(runs, sample_dim, time_dim if timed else None, findings)


def _sample(field: Field, runs: int) -> np.ndarray:
    """All runs of a scalar; else a few runs, in a window at the middle of the grid."""
    shape = field.grid.shape
    count = min(runs, _SAMPLED_RUNS) if shape else runs
    sizes = tile_shape(shape, _SAMPLED_VALUES)
    window = tuple(
        slice((n - size) // 2, (n + size) // 2) for n, size in zip(shape, sizes, strict=True)
    )
    chosen = np.unique(np.linspace(0, runs - 1, count, dtype=int))
    return field.read(chosen, slice(0, 1), window).reshape(len(chosen), -1)


def _outputs(fields: dict[str, Field], time_dim: str | None) -> list[str]:
    """Fields that change in time; else whatever does; else the last of the largest."""
    names = [name for name in fields if not _INPUT.fullmatch(name.lower())] or list(fields)[1:]
    timed = [name for name in names if time_dim in fields[name].grid.dims]
    in_space = [name for name in timed if len(fields[name].grid.dims) > 1]
    shaped = [name for name in names if fields[name].grid.dims] or names
    return in_space or timed or (shaped if len(shaped) < len(fields) else shaped[-1:])


def _groups(field: Field, values: np.ndarray) -> dict[str, int]:
    """The runs with each value of an integer scalar, if it has few values and all are common."""
    if field.grid.dims or np.dtype(field.pieces[0].values.dtype).kind not in "biu":
        return {}
    counts = Counter(map(text, np.sort(values.ravel())))
    return counts if len(counts) <= _MOST_GROUPS and min(counts.values()) >= _SMALLEST_GROUP else {}


def _input_settings(name: str, values: np.ndarray) -> dict[str, Any]:
    """A logarithm for a positive variable with a long upper tail, such as permeability."""
    values = values[np.isfinite(values)]
    positive = values[values > 0]
    if not len(positive) or values.min() < 0:
        return {}
    low, middle, high = np.percentile(positive, [1, 50, 99])
    if high < 30 * low or high < 4 * middle:
        return {}
    if len(positive) == len(values):
        return {"transform": "log"}
    floor = float(f"{positive.min():.1g}")
    return {"transform": "log", "floor": floor} if name.lower().startswith("perm") else {}


def _output_settings(name: str, field: Field, values: np.ndarray) -> dict[str, Any]:
    words = (name, str(field.grid.attrs.get("long_name", "")))
    fraction = any(_FRACTION.fullmatch(word.lower()) for word in words) and field.grid.units in (
        "",
        "1",
        "-",
    )
    return {"bounds": [0, 1]} if fraction and not ((values < 0) | (values > 1)).any() else {}
