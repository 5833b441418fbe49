"""An output's report times, where they are not simply its time dimension's coordinate."""

import numpy as np
import xarray as xr

from partwise.data.sources import Source, plain_attrs
from partwise.errors import PartwiseError
from partwise.schema.dataset import Dataset

_NAMES = ("time", "times", "Time", "TIME", "t")


def with_report_times(
    source: Source, name: str, variable: xr.DataArray, dim: str, dataset: Dataset
) -> xr.DataArray:
    """The variable with those times as a coordinate, to compare between runs or interpolate."""
    given, size, sample_dim = (
        dataset.coords.get(dim, ()),
        variable.sizes[dim],
        dataset.sample_dims[-1],
    )
    if given and not isinstance(given[0], str):
        if dataset.times is None or len(given) not in (2, size):
            return variable
        values = np.array(given) if len(given) == size else np.linspace(given[0], given[1], size)
        return variable.assign_coords({dim: values})
    for key in map(str, given or _NAMES):
        if (key == dim and not given) or not source.key(key):
            continue
        times = source.variable(key)
        fits = (
            times.size == size
            if given
            else dim in times.dims and {*times.dims} <= {dim, sample_dim}
        )
        if not fits or times.dtype.kind not in "iuf":
            continue
        rows = np.moveaxis(
            source.values(key), times.dims.index(dim) if not given else 0, -1
        ).reshape(-1, size)
        if not np.allclose(rows, rows[0], rtol=1e-6, atol=0):
            raise PartwiseError(
                f"{source.name}: the runs of {name} differ in {key}.\nSave a file for each run and "
                f"set times or, to pair the steps as they are, set coords.{dim}: [1, {size}]."
            )
        if given or dim not in variable.coords:
            return variable.assign_coords({dim: (dim, rows[0], plain_attrs(times.attrs))})
    return variable
