"""The variables of unknown files that may be inputs or outputs, and the files' dimensions."""

from dataclasses import dataclass, field
from typing import Any

import xarray as xr

from partwise.data import guessing
from partwise.data.files import File, find_files
from partwise.data.formats.naming import Naming, logical_shape
from partwise.data.formats.opening import bare_arrays, first_sources, open_files
from partwise.data.sources import Source
from partwise.data.survey.axes import guess_axes
from partwise.data.survey.discovery import test_name
from partwise.data.variations import differing, spread_out
from partwise.errors import PartwiseError, listing
from partwise.schema.dataset import Dataset

_RESULTS = ("PRESSURE", "SGAS", "SWAT", "TEMP")
_SHOWN_VECTORS = 12


@dataclass
class Candidates:
    sample_dim: str | tuple[str, ...] | None = None
    time_dim: str | None = None
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each numeric variable, with the keys that it needs to be read."""
    roles: dict[str, str] = field(default_factory=dict)
    """Those that the format makes certain."""
    texts: list[str] = field(default_factory=list)
    """Variables with a word for each run."""
    coords: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def find_candidates(files: list[File], test_files: list[str]) -> Candidates:
    found = Candidates()
    firsts = list({file.series: file for file in files[::-1] if file.format != "absent"}.values())
    bare = _add_bare(found, firsts[::-1], find_files(test_files))
    sources = first_sources([file for file in files if file.series not in bare], Naming())
    if failure := next((own.failure for own in sources if own.failure and not own.optional), None):
        raise failure
    if labelled := [source for source in sources if not source.caseless and not source.failure]:
        _add_labelled(found, labelled, all(file.alone for file in firsts))
    if simulated := [source for source in sources if source.caseless]:
        _add_causes(found, files, simulated)
    if not found.settings:
        raise PartwiseError(
            f"{files[0].path} has no numeric variables that differ between runs.\n"
            "Give all runs, with a pattern such as 'runs/{sample}/out.nc'."
        )
    return found


def _add_bare(found: Candidates, firsts: list[File], test_files: list[File]) -> set[str]:
    """Returns the series whose arrays are bare."""
    contents = {file: arrays[0] for file in firsts if (arrays := bare_arrays(file))}
    shapes = {
        name: logical_shape(array)
        for bare in contents.values()
        for name, array in bare.arrays.items()
        if array.dtype[1] in "biuf"
    }
    names = {*shapes, *(n for file in test_files for own in bare_arrays(file) for n in own.arrays)}
    tests = {name: other for name in shapes if (other := test_name(name)) in names}
    many = all(file.alone and bare.group is None for file, bare in contents.items())
    axes = guess_axes({n: shape for n, shape in shapes.items() if n not in tests.values()}, many)
    taken = {dim for dims in axes.dims.values() for dim in dims}
    for stored, dims in axes.dims.items():
        name = stored.rpartition("/")[2]
        if name in taken or name in found.settings:
            name = f"{'input' if guessing.is_named_as_input(name) else 'output'}_{name}"
        own = {"from": stored} if name != stored else {}
        own |= {"test_from": tests[stored]} if stored in tests else {}
        found.settings[name] = own | {"dims": dims}
    found.coords, found.time_dim = axes.coords, "time" if "time" in taken else None
    if left := shapes.keys() - {*axes.dims, *axes.coords.values(), *tests.values()}:
        found.remarks.append(f"{listing(sorted(left))}: not one for each run")
    return {file.series for file in contents}


def _add_labelled(found: Candidates, sources: list[Source], alone: bool) -> None:
    variables: dict[str, xr.DataArray] = {}
    for data in (source.dataset for source in sources):
        bounds = {variable.attrs.get("bounds") for variable in data.variables.values()}
        bounds |= {variable.attrs.get("grid_mapping") for variable in data.variables.values()}
        variables |= {str(name): own for name, own in data.data_vars.items() if name not in bounds}
    if not (numeric := [own for own in variables.values() if own.dtype.kind in "biuf"]):
        return
    dims = [str(dim) for source in sources for dim in source.dataset.dims]
    sample_dim = guessing.sample_dim(numeric) if alone else guessing.named_sample_dim(dims)
    start = guessing.start_dim(numeric)
    found.time_dim = guessing.time_dim(numeric, sample_dim)
    found.sample_dim = (
        (start, sample_dim) if start and sample_dim and start != sample_dim else sample_dim
    )
    for data in (source.dataset for source in sources):  # parameters may be kept as coordinates
        own = {str(k): v for k, v in data.coords.items() if v.dims == (sample_dim,) != (k,)}
        variables = own | variables
    for name, variable in variables.items():
        if sample_dim and sample_dim not in variable.dims:
            continue
        if variable.dtype.kind in "biuf":
            found.settings[name] = {}
        elif set(variable.dims) <= {sample_dim}:
            found.texts.append(name)


def _add_causes(found: Candidates, files: list[File], sources: list[Source]) -> None:
    """A simulator's files and tables say what defines a run. What differs of that is an input."""
    dataset = Dataset(sample_dim=found.sample_dim)
    series = {source.series for source in sources}
    own = spread_out([file for file in files if file.series in series])
    texts = {n for s in sources for n, v in s.dataset.variables.items() if v.dtype.kind == "U"}
    for name in differing(open_files(own, Naming.of(dataset)), dataset):
        if name in texts:
            found.texts.append(name)
        else:
            found.settings[name], found.roles[name] = {}, "inputs"
    for source in (source for source in sources if source.time_dims):
        timed = {
            dim: [
                str(n)
                for n, v in source.dataset.data_vars.items()
                if dim in v.dims and v.ndim == rank
            ]
            for dim, rank in (("time", 4), ("summary_time", 1))
        }
        fields, vectors = timed["time"], timed["summary_time"]
        chosen = [name for name in _RESULTS if name in fields and not source.refusal(name)]
        if {"SGAS", "SWAT"} <= {*chosen} and not {"SOIL", "RS", "RV"} & {*fields}:
            chosen.remove("SWAT")  # it is what the gas leaves
        chosen = (
            chosen or fields[:1] or [name for name in vectors if ":" in name or name[0] == "F"][:1]
        )
        found.settings |= {name: {} for name in chosen}
        found.roles |= dict.fromkeys(chosen, "outputs")
        for what, names in (("Other fields", fields), ("Summary vectors", vectors)):
            if others := [name for name in names if name not in chosen]:
                found.remarks.append(f"{what}: {listing(others, _SHOWN_VECTORS)}")
