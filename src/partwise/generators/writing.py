"""A batch of a problem's samples as a netCDF file, written a few samples at a time."""

from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from partwise.data.tiles import TILE_VALUES, pieces
from partwise.generators import own
from partwise.generators.problems import PROBLEMS
from partwise.generators.samples import Samples
from partwise.parallel import progress, serial_blas
from partwise.schema.dataset import Generate

_MOST_AT_ONCE = 256  # more leave a core's cache


def write_samples(generate: Generate, numbers: range, seed: int, path: Path) -> None:
    """Write these samples. Each depends on the seed and its own number alone."""
    if generate.problem in PROBLEMS:
        simulate = PROBLEMS[generate.problem].settings(**generate.settings)
    else:
        simulate = own.simulator(generate.problem, generate.settings)

    def simulated(some: range) -> Samples:
        return simulate([np.random.default_rng([seed, number]) for number in some])

    with serial_blas():
        first = simulated(numbers[:1])
        coordinates = xr.Dataset(coords={"sample": np.array(numbers), **first.coords})
        coordinates.to_netcdf(path, engine="netcdf4")
        size = sum(values.size for _, values, _ in first.variables.values())
        parts = pieces(len(numbers) - 1, min(TILE_VALUES // max(size, 1), _MOST_AT_ONCE))
        with netCDF4.Dataset(path, "a") as file:
            _define(file, first)
            _write(file, 0, first)
            for part in progress(parts, f"generating {generate.problem}"):
                _write(file, 1 + part.start, simulated(numbers[1:][part]))


def _define(file: netCDF4.Dataset, samples: Samples) -> None:
    file.set_fill_off()
    for name, (dims, values, attrs) in samples.variables.items():
        for dim, size in zip(dims, values.shape[1:], strict=True):
            if dim not in file.dimensions:
                file.createDimension(dim, size)
        dtype: Any = str if values.dtype.kind == "U" else values.dtype
        file.createVariable(name, dtype, ("sample", *dims)).setncatts(attrs)


def _write(file: netCDF4.Dataset, start: int, samples: Samples) -> None:
    for name, (_, values, _) in samples.variables.items():
        file[name][start : start + len(values)] = values
