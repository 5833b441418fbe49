"""A study's result as a labelled data set, and as a file."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from partwise.data.grid import Grid
from partwise.data.lazy import as_dataset
from partwise.data.shared_grids import side_by_side
from partwise.errors import PartwiseError, suggestion
from partwise.storage import whole
from partwise.surrogate.model import Surrogate

logger = logging.getLogger("partwise")

SOURCE = "partwise study"


def output_grids(surrogate: Surrogate) -> dict[str, Grid]:
    return side_by_side(surrogate.dataset.outputs, surrogate.grids)


def check_outputs(key: str, names: Any, grids: Mapping[str, Grid]) -> None:
    for name in (name for name in names if name not in grids):
        raise PartwiseError(f"{key}: {name} is not an output.\n{suggestion(name, grids)}")


def new_result(kind: str, grids: Mapping[str, Grid], draws: int) -> xr.Dataset:
    """With the outputs' coordinates, in which dates are still numbers."""
    coordinates = {key: own for grid in grids.values() for key, own in grid.coords.items()}
    return as_dataset(coordinates).assign_attrs(source=f"{SOURCE}, {kind}", study=kind, draws=draws)


def note(result: xr.Dataset, warning: str) -> None:
    """Log it, if there is one, and keep it with the result."""
    if warning:
        logger.warning(warning)
        result.attrs["warning"] = f"{result.attrs.get('warning', '')}\n{warning}".strip()


def on_grid(
    values: np.ndarray,
    output: str,
    grid: Grid,
    meaning: str,
    leading: Sequence[str] = (),
    units: str | None = None,
) -> xr.Variable:
    """Values with an axis of steps and those of the grid, in the training data's order."""
    values = values if grid.time_dim else values.squeeze(len(leading))
    attrs = {"long_name": f"{meaning} of {grid.attrs.get('long_name', output)}", "output": output}
    attrs |= {"units": units or grid.units} if units or grid.units else {}
    attrs |= {"time_dim": grid.time_dim} if grid.time_dim else {}
    found = xr.Variable((*leading, *grid.sizes), np.asarray(values), attrs)
    return found.transpose(*leading, *(dim for dim in grid.layout if dim in grid.sizes))


def free_dims(sizes: Mapping[str, int], taken: xr.Dataset, name: str) -> list[str]:
    """An input's dimensions, renamed where the outputs have them in another size."""
    return [d if taken.sizes.get(d, size) == size else f"{d}_{name}" for d, size in sizes.items()]


def write_result(result: xr.Dataset, path: Path) -> None:
    with whole(path) as draft:
        result.to_netcdf(draft, engine="netcdf4")
