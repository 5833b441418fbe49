"""A prediction as a netCDF file, written a block at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from partwise.data.files import find_files
from partwise.data.sources import open_files
from partwise.data.tiles import everything, tiles
from partwise.errors import PartwiseError
from partwise.parallel import in_order, progress
from partwise.storage import whole
from partwise.surrogate.model import Surrogate
from partwise.surrogate.prediction import Prediction

_SOURCE = "partwise prediction"


def predict_files(
    surrogate: Surrogate, patterns: Sequence[str], output: Path, at: Mapping[str, Any] | None = None
) -> None:
    """Predict the runs in netCDF files, and write the result a block at a time."""
    files = find_files(patterns)
    if output.exists() and (
        any(output.samefile(file.path) for file in files) or not _is_prediction(output)
    ):
        raise PartwiseError(
            f"{output} is an input, or a file that partwise did not write.\n"
            "Choose another --output, or delete it first."
        )
    prediction = Prediction(surrogate, open_files(files), at)
    with whole(output) as draft:
        coordinates = prediction.coordinates().assign_attrs(source=_SOURCE)
        coordinates.to_netcdf(draft, engine="netcdf4")
        with netCDF4.Dataset(draft, "a") as file:
            file.set_fill_off()  # every value is written below
            for name in surrogate.dataset.outputs:
                _write_variable(file, prediction, name)


def _is_prediction(path: Path) -> bool:
    try:
        with netCDF4.Dataset(path) as file:
            return getattr(file, "source", None) == _SOURCE
    except OSError:
        return not path.stat().st_size


def _write_variable(file: netCDF4.Dataset, prediction: Prediction, name: str) -> None:
    grid, axes, shape = (
        prediction.grids[name],
        prediction.axes(name),
        prediction.shape(name),
    )
    for dim, size in zip(axes, shape, strict=True):
        if dim and dim not in file.dimensions:
            file.createDimension(dim, size)
    variable = file.createVariable(name, grid.dtype, prediction.dims(name), fill_value=np.nan)
    variable.setncatts(grid.attrs)
    if auxiliary := [key for key in grid.coords if key not in axes and " " not in key]:
        variable.coordinates = " ".join(auxiliary)
    blocks = tiles(everything(shape), *prediction.block_cells(name))
    computed = in_order(partial(prediction.block, name), blocks)
    for block, values in zip(progress(blocks, f"predicting {name}"), computed, strict=True):
        place = tuple(block[axes.index(dim)] for dim in prediction.dims(name))
        variable[(*place, ...)] = prediction.arranged(name, values)
