"""`partwise.open_runs`: files of any format as one lazy xarray data set."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from partwise.config.validation import tidied, validated
from partwise.data.field import Field
from partwise.data.files import find_files
from partwise.data.formats.naming import Naming
from partwise.data.formats.opening import open_files
from partwise.data.gathering import gather
from partwise.data.grid import Grid
from partwise.data.lazy import Paths, as_patterns, is_paths, lazy_array, read_block, with_dates
from partwise.data.shared_grids import side_by_side
from partwise.data.tiles import TILE_VALUES, tile_shape
from partwise.errors import PartwiseError
from partwise.schema.dataset import Dataset, Variable


def open_runs(
    files: Paths, variables: str | Iterable[str] | Mapping[str, Mapping[str, Any]], **keys: Any
) -> xr.Dataset:
    """These variables of all runs, read in place as they are used.

    `files`, `variables` and `keys` are as a data set's `files`, `outputs` and other keys in the
    config. Inactive cells are NaN, and a simulator's initial state is left out.
    """
    outputs = variables if isinstance(variables, str | Mapping) else list(variables)
    if not (is_paths(files) and outputs):
        raise PartwiseError("open_runs needs files and variables.\nGive at least one of each.")
    # Absolute, since the values are read later, and perhaps from another working directory.
    patterns = [str(Path(os.path.expanduser(own)).absolute()) for own in as_patterns(files)]  # noqa: PTH111
    raw = {"files": patterns, "outputs": outputs, **keys}
    dataset = validated(tidied(raw, Dataset), Dataset)
    found, naming = find_files(dataset.files), Naming.of(dataset)
    geometry = next(open_files(found[:1], naming)).geometry
    ensemble = gather(open_files(found, naming), dataset, dict.fromkeys(geometry, Variable()))

    fields = ensemble.outputs
    grids = side_by_side(dataset.outputs, {name: field.grid for name, field in fields.items()})
    coordinates = {key: own for grid in grids.values() for key, own in grid.coords.items()}
    runs = ensemble.samples
    data = with_dates(coordinates | ({ensemble.sample_dim: runs} if runs and runs.dims else {}))
    for name, field in fields.items():
        data[name] = _variable(field.filled(False), grids[name])
    own = {
        k: _variable(f, f.grid)
        for k, f in ensemble.weights.items()
        if k in data and f.has_own_cells
    }
    return data.assign_coords(own)


def _variable(field: Field, grid: Grid) -> xr.Variable:
    """`grid` has the dimensions' names in the data set."""
    shape = (len(field.places), grid.steps, *grid.shape)
    tile = tile_shape(shape, TILE_VALUES, field.unit())
    values = lazy_array(partial(read_block, field), shape, tile, grid.dtype)
    dims = (field.sample_dim, *grid.sizes)
    return xr.Variable(dims, values if grid.time_dim else values[:, 0], grid.attrs)
