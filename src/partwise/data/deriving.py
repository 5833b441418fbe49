"""Features' fields for many runs, in files, and as further inputs of an ensemble."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np

from partwise.data.arrays import Array, ListedArray, MappedArray
from partwise.data.derived import Derived, Feature
from partwise.data.ensemble import Ensemble
from partwise.data.field import Field, Piece
from partwise.data.grid import Grid
from partwise.data.tiles import everything
from partwise.errors import PartwiseError
from partwise.parallel import progress, serial_blas
from partwise.schema.dataset import Input
from partwise.storage import read_array, writing

Features = Mapping[str, Sequence[Feature]]
"""By group."""
Fields = dict[str, Annotated[np.ndarray, "run *grid"]]


def plain_grid(dims: tuple[str, ...], shape: tuple[int, ...]) -> Grid:
    return Grid(dims, shape, None, 1, dims, {}, {}, "float32")


def run_inputs(ensemble: Ensemble, run: int, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Untransformed."""
    fields = {name: ensemble.inputs[name].untransformed() for name in names}
    return {
        name: field.read(np.array([run]), slice(0, 1), everything(field.grid.shape))[0, 0, ...]
        for name, field in fields.items()
    }


def grids_of(features: Features) -> dict[str, Grid]:
    return {name: grid for own in features.values() for f in own for name, grid in f.grids.items()}


def derive(
    features: Features,
    ensemble: Ensemble,
    runs: range,
    folder: Path,
    wanted: Sequence[str] | None = None,
) -> Fields:
    """The wanted fields of these runs, or all. One that a run's group lacks is 0."""
    grids = {name: own for name, own in grids_of(features).items() if name in (wanted or [name])}
    folder.mkdir(parents=True, exist_ok=True)
    files = {name: folder / f"{number}.npy" for number, name in enumerate(grids)}
    with ExitStack() as stack, serial_blas():  # threads would change the rounding
        writers = {
            name: stack.enter_context(writing(files[name], (len(runs), *own.shape), np.dtype("f4")))
            for name, own in grids.items()
        }
        for row, run in enumerate(progress(runs, "deriving features")):
            found: dict[str, np.ndarray] = {}
            for feature in features[ensemble.groups[run]]:
                if grids.keys() & feature.grids:
                    inputs = run_inputs(ensemble, run, feature.needs)
                    try:
                        found |= dict(feature.fields(inputs, grids))
                    except PartwiseError as error:
                        where = f"{ensemble.files[run]}, {ensemble.describe(run)}"
                        raise PartwiseError(f"{where}: {error}") from None
            for name, write in writers.items():
                values = found[name] if name in found else np.zeros(grids[name].shape)
                write(row * values.size, values)
    return {name: read_array(file) for name, file in files.items()}


def with_fields(
    ensemble: Ensemble, features: Features, blocks: Sequence[Fields], lasting: bool = False
) -> Ensemble:
    """With the fields of consecutive blocks of runs. Files that are `lasting` are read by name."""
    inputs, grids, dim = dict(ensemble.inputs), grids_of(features), ensemble.sample_dim
    for name in blocks[0]:
        parts, grid = [block[name] for block in blocks if len(block[name])], grids[name]
        arrays = (_array(own, (dim, *grid.dims), lasting) for own in parts)
        pieces = tuple(Piece(array, None, {}, f"the feature {name}") for array in arrays)
        places = np.array([(n, row) for n, own in enumerate(parts) for row in range(len(own))])
        inputs[name] = Field(name, Input(), grid, dim, pieces, places, derived=True)
    return replace(ensemble, inputs=inputs)


def with_kept_fields(ensemble: Ensemble, derived: Derived) -> Ensemble:
    """For runs to predict. The fields stay mapped, and so readable, after their names are gone."""
    if not derived.kept:
        return ensemble
    with tempfile.TemporaryDirectory(prefix="partwise-", ignore_cleanup_errors=True) as folder:
        runs = range(len(ensemble.labels))
        fields = derive(derived.features, ensemble, runs, Path(folder), derived.kept)
    return with_fields(ensemble, derived.features, [fields])


def _array(values: np.ndarray, dims: tuple[str, ...], lasting: bool) -> Array:
    header = dims, values.shape, values.dtype.str, (), ()
    if lasting and isinstance(values, np.memmap) and values.filename:
        # By the path from the working directory, so that the results can be copied.
        return MappedArray(*header, os.path.relpath(values.filename), values.offset)
    return ListedArray(*header, values)
