"""A prediction as a netCDF file, written a block at a time."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import netCDF4
import numpy as np

from partwise.data.decoders import HDF5_LOCK
from partwise.data.lazy import as_dataset
from partwise.data.tiles import everything, tiles
from partwise.errors import PartwiseError
from partwise.parallel import in_order, progress
from partwise.storage import whole
from partwise.surrogate.prediction import Prediction

_SOURCE = "partwise prediction"


def write_netcdf(prediction: Prediction, output: Path) -> list[Path]:
    """Only an earlier prediction is replaced, and not one that the inputs come from."""
    inputs = {piece.file for field in prediction.ensemble.inputs.values() for piece in field.pieces}
    check_replaceable(output, inputs, _SOURCE)
    with whole(output) as draft:
        coordinates = as_dataset(prediction.coordinates()).assign_attrs(
            prediction.attrs, source=_SOURCE
        )
        coordinates.to_netcdf(draft, engine="netcdf4")
        with netCDF4.Dataset(draft, "a") as file:
            file.set_fill_off()  # every value is written below
            for name in prediction.grids:
                _write_variable(file, prediction, name)
    return [output]


def check_replaceable(output: Path, inputs: Iterable[str], source: str) -> None:
    """Refuse to write over a file that is being read, or that has another `source`."""
    if output.exists() and (
        output.resolve() in {Path(file).resolve() for file in inputs}
        or not _is_from(output, source)
    ):
        raise PartwiseError(
            f"{output} is an input, or a file that partwise did not write.\n"
            "Choose another --output, or delete it first."
        )


def _is_from(path: Path, source: str) -> bool:
    try:
        with netCDF4.Dataset(path) as file:
            return getattr(file, "source", None) == source
    except OSError:
        return path.is_file() and not path.stat().st_size


def _write_variable(file: netCDF4.Dataset, prediction: Prediction, name: str) -> None:
    grid, axes, shape = (
        prediction.grids[name],
        prediction.axes(name),
        prediction.shape(name),
    )
    for dim, size in zip(axes, shape, strict=True):
        if dim and dim not in file.dimensions:
            file.createDimension(dim, size)
    flat = name.replace("/", "_")  # a slash would make a group
    variable = file.createVariable(flat, grid.dtype, prediction.dims(name), fill_value=np.nan)
    variable.setncatts(grid.attrs)
    own = [k for k, f in prediction.geometry.items() if k != name and f.grid.dims == grid.dims]
    if auxiliary := [key for key in (*grid.coords, *own) if key not in axes and " " not in key]:
        variable.coordinates = " ".join(auxiliary)
    blocks = tiles(everything(shape), *prediction.block_cells(name))
    computed = in_order(partial(prediction.block, name), blocks)
    for block, values in zip(progress(blocks, f"predicting {name}"), computed, strict=True):
        place = tuple(block[axes.index(dim)] for dim in prediction.dims(name))
        with HDF5_LOCK:  # a corrector may be reading its inputs
            variable[(*place, ...)] = prediction.arranged(name, values)
