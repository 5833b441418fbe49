"""From headers to an ensemble: names are looked up, and every file must agree with the first."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import xarray as xr

from partwise.config.schema import MOST_RUNS, Dataset, Variable
from partwise.data.checks import check_inputs
from partwise.data.ensemble import Ensemble, Index
from partwise.data.field import Field, Piece
from partwise.data.grid import Coordinate, Grid
from partwise.data.sources import Source, plain_attrs, plain_coordinate, text
from partwise.data.split import split_runs
from partwise.errors import PartwiseError, listing, suggestion

MOST_CELLS = 1 << 30  # in one step of one run
MOST_STEPS = 100_000


def index_dataset(
    sources: Iterable[Source],
    dataset: Dataset,
    seed: int,
    train_runs: int | None = None,
    weights: Iterable[str] = (),
) -> Index:
    """Read the headers, split the runs and check the inputs."""
    ensemble = gather(sources, dataset, weights)
    for field in (*ensemble.inputs.values(), *ensemble.outputs.values()):
        if len(field.pieces) == 1 and ensemble.sample_dim not in field.pieces[0].values.dims:
            counted = len(ensemble.labels) > 1
            remedy = (
                "Leave it out" if counted else "Set sample_dim to one of them, or give more files"
            )
            raise PartwiseError(
                f"{ensemble.files[0]}: {field.name} has no dimension that counts runs, only "
                f"({listing(field.grid.sizes)}).\n{remedy}."
            )
    dims = {dim for field in ensemble.outputs.values() for dim in field.pieces[0].values.dims}
    if dataset.time_dim and dataset.time_dim not in (others := dims - {ensemble.sample_dim}):
        hint = suggestion(dataset.time_dim, sorted(others))
        raise PartwiseError(
            f"{ensemble.files[0]}: no output has the time_dim {dataset.time_dim}.\n{hint}"
        )
    index = Index(dataset, ensemble, split_runs(ensemble, dataset, seed, train_runs))
    check_inputs(index)
    return index


def gather(sources: Iterable[Source], dataset: Dataset, weights: Iterable[str] = ()) -> Ensemble:
    """The runs of all sources, less the excluded ones."""
    sample_dim = dataset.sample_dim or "sample"
    roles: dict[str, Mapping[str, Variable]] = {
        "inputs": dataset.inputs,
        "outputs": dataset.outputs,
        "weights": {name: Variable() for name in weights},
    }
    recipes = {(role, name): recipe for role in roles for name, recipe in roles[role].items()}
    grids: dict[tuple[str, str], Grid] = {}
    pieces: dict[tuple[str, str], list[Piece]] = {key: [] for key in recipes}
    samples: list[Coordinate] = []
    files: list[str] = []
    groups: list[str] = []
    places: list[tuple[int, int]] = []
    excluded: set[str] = set()
    mismatches: list[str] = []
    seen = 0

    for source in sources:
        own = _samples(source, sample_dim, seen)
        labels = [text(value) for value in own.values.flat]
        rows = [row for row, label in enumerate(labels) if label not in dataset.exclude]
        excluded |= set(labels) & set(dataset.exclude)
        seen += len(labels)
        if not rows:
            continue
        for (role, name), recipe in recipes.items():
            time_dim = dataset.time_dim if role == "outputs" else None
            piece, grid = _piece(source, name, recipe, sample_dim, time_dim)
            first = grids.setdefault((role, name), grid)
            if difference := first.difference(grid):
                mismatches.append(f"{source.name}: {name} {difference} of {files[0]}.")
            elif np.dtype(grid.dtype).itemsize > np.dtype(first.dtype).itemsize:
                grids[role, name] = replace(first, dtype=grid.dtype)
            pieces[role, name].append(piece)
        values = _group_values(source, dataset.group_by, sample_dim, len(labels))
        groups += [values[row] for row in rows]
        places += [(len(samples), row) for row in rows]
        files += [source.name] * len(rows)
        samples.append(replace(own, values=own.values.reshape(-1)[rows]))

    if mismatches:
        lines = listing(mismatches, 20, "\n")
        raise PartwiseError(f"{lines}\nCorrect those runs, or leave them out with exclude.")
    if not places:
        raise PartwiseError("There are no runs.\nCheck files, sample_dim and exclude.")
    joined = np.concatenate([own.values for own in samples])
    labels = [text(value) for value in joined]
    if unknown := [label for label in dataset.exclude if label not in excluded]:
        raise PartwiseError(
            f"{files[0]}: exclude names {listing(unknown)}, which no run is labelled.\n"
            f"The labels are {listing(labels)}."
        )

    def fields(role: str) -> dict[str, Field]:
        return {
            name: Field(
                name,
                recipe,
                grids[role, name],
                sample_dim,
                tuple(pieces[role, name]),
                np.array(places),
            )
            for name, recipe in roles[role].items()
        }

    lone = len(labels) == 1 and not samples[0].dims
    coordinate = None if lone else Coordinate((sample_dim,), joined, samples[0].attrs)
    return Ensemble(
        sample_dim, coordinate, tuple(labels), tuple(files), tuple(groups), *map(fields, roles)
    )


def _samples(source: Source, sample_dim: str, earlier: int) -> Coordinate:
    """A source's labels: its coordinate, else what {sample} matched, else positions from 0."""
    dataset = source.dataset
    count = dataset.sizes.get(sample_dim, 1)
    if earlier + count > MOST_RUNS:
        raise PartwiseError(
            f"{source.name} brings the runs to {earlier + count:,}, past the limit of "
            f"{MOST_RUNS:,}.\nCheck sample_dim, or use fewer runs."
        )
    if sample_dim in dataset.variables and dataset[sample_dim].size == count:
        return plain_coordinate(dataset[sample_dim].variable)
    if source.label is not None:
        number = source.label.isdecimal() and str(int(source.label)) == source.label
        return Coordinate(
            (sample_dim,), np.full(count, int(source.label) if number else source.label), {}
        )
    dims = (sample_dim,) if sample_dim in dataset.dims else ()
    return Coordinate(dims, np.arange(earlier, earlier + count), {})


def _group_values(source: Source, name: str | None, sample_dim: str, count: int) -> list[str]:
    if name is None:
        return [""] * count
    variable = source.variable(name)
    if set(variable.dims) - {sample_dim}:
        raise PartwiseError(
            f"{source.name}: group_by needs one value for each run, and {name} has the dimensions "
            f"({listing(variable.dims)}).\nChoose another variable."
        )
    return [text(value) for value in np.broadcast_to(variable.values, count)]


def _piece(
    source: Source, name: str, recipe: Variable, sample_dim: str, time_dim: str | None
) -> tuple[Piece, Grid]:
    variable = source.variable(recipe.from_ or name)
    values = source.array(recipe.from_ or name)
    minus = source.array(recipe.minus) if recipe.minus else None
    select = {
        dim: _positions(source, name, variable, dim, wanted)
        for dim, wanted in recipe.select.items()
    }
    if sample_dim in select:
        raise PartwiseError(f"{source.name}: {name} selects runs.\nUse exclude or train_runs.")
    if recipe.minus:
        _check_subtrahend(source, variable, source.variable(recipe.minus))

    selected = variable.isel(select)
    sizes = {str(dim): size for dim, size in selected.sizes.items() if dim != sample_dim}
    layout = tuple(map(str, selected.dims))
    time_dim = time_dim if time_dim in sizes else None
    steps = sizes.pop(time_dim) if time_dim else 1
    cells = math.prod(sizes.values())
    if not (0 < cells <= MOST_CELLS and 0 < steps <= MOST_STEPS):
        raise PartwiseError(
            f"{source.name}: {name} has {steps:,} steps of {cells:,} cells. The limits are 1 to "
            f"{MOST_STEPS:,} and 1 to {MOST_CELLS:,}.\nCheck sample_dim, time_dim and select."
        )
    grid = Grid(
        dims=tuple(sizes),
        shape=tuple(sizes.values()),
        time_dim=time_dim,
        steps=steps,
        layout=layout if sample_dim in layout else (sample_dim, *layout),
        coords={
            str(key): plain_coordinate(coordinate.variable)
            for key, coordinate in selected.coords.items()
            if sample_dim not in (key, *coordinate.dims) and (coordinate.dims or key in select)
        },
        attrs=_attributes(variable, recipe),
        dtype=np.result_type(np.float32, *(a.dtype for a in (values, minus) if a)).name,
    )
    return Piece(values, minus, select), grid


def _attributes(variable: xr.DataArray, recipe: Variable) -> dict[str, object]:
    """The attributes that stay true of a prediction."""
    attrs = plain_attrs(variable.attrs)
    kept = ["units"] if recipe.minus else ["units", "long_name", "standard_name"]
    return {key: attrs[key] for key in kept if key in attrs}


def _positions(
    source: Source, name: str, variable: xr.DataArray, dim: str, wanted: int | str
) -> int | slice:
    if dim not in variable.dims:
        hint = suggestion(dim, variable.dims)
        raise PartwiseError(f"{source.name}: {name} has no dimension {dim} to select.\n{hint}")
    size = variable.sizes[dim]
    try:
        parts = [int(part) if part.strip() else None for part in str(wanted).split(":")]
        if len(parts) == 1:
            return range(size)[int(wanted)]
        if (kept := range(size)[slice(*parts)]) and kept.step > 0:
            return slice(kept.start, kept.stop, kept.step)
    except (IndexError, TypeError, ValueError):
        pass
    raise PartwiseError(
        f"{source.name}: {name} cannot select {wanted} along {dim}, which has {size} positions.\n"
        f'Give a position from 0 to {size - 1}, or a rising slice such as "0:{size}:2".'
    )


def _check_subtrahend(source: Source, variable: xr.DataArray, minus: xr.DataArray) -> None:
    cannot = f"{source.name}: {minus.name} cannot be subtracted from {variable.name}"
    if extra := [dim for dim in minus.dims if dim not in variable.dims]:
        raise PartwiseError(f"{cannot}, which lacks {listing(extra)}.\nCheck minus.")
    units = {str(v.attrs["units"]).lower() for v in (variable, minus) if "units" in v.attrs}
    if len(units) > 1:
        raise PartwiseError(f"{cannot}: their units differ.\nConvert one of them.")
