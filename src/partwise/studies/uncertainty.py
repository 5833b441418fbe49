"""Monte Carlo: the distribution of the outputs, and of what they come to, over a prior."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from contourpy import contour_generator

from partwise.data.deriving import run_inputs
from partwise.data.grid import Grid
from partwise.data.lazy import with_dates
from partwise.data.tiles import everything
from partwise.errors import PartwiseError
from partwise.parallel import progress
from partwise.schema.study import Study
from partwise.studies.members import Batch, predicted, shares_of
from partwise.studies.priors import Prior
from partwise.studies.quantities import DRAW, Quantities
from partwise.studies.results import check_outputs, free_dims, new_result, on_grid, output_grids
from partwise.studies.statistics import Statistics, observe

Functions = Mapping[str, Callable[[xr.Dataset], Any]]

_CONTOURS = (0.1, 0.5, 0.9)


def propagate(prior: Prior, study: Study, functions: Functions) -> xr.Dataset:
    surrogate, draws = prior.surrogate, len(prior)
    grids = output_grids(surrogate)
    for key in ("exceed", "plume", "buildup"):
        check_outputs(key, getattr(study, key), grids)
    found = {n: Statistics(g, study.percentiles, study.exceed.get(n, ())) for n, g in grids.items()}
    quantities, own = Quantities(surrogate, grids, study, draws), dict[str, xr.DataArray]()
    for share in progress(shares_of(prior), "batches of draws"):
        batch = predicted(prior, share, grids)
        batch = batch.with_errors(surrogate, prior.seed) if study.errors else batch
        _evaluate(functions, batch, grids, own, draws)
        quantities.start(batch)
        for name, grid in grids.items():
            observe(batch, name, grid, [found[name], *quantities.observers(name)])
        quantities.finish(batch)

    result = new_result(study.kind, grids, draws)
    below = {"long_name": "percent of the draws that lie below"}
    result.coords["percentile"] = ("percentile", [*study.percentiles], below)
    for name, (mean, std, percentiles, exceedance) in found.items():
        grid = grids[name]
        result[f"{name}_mean"] = on_grid(mean, name, grid, "mean")
        result[f"{name}_std"] = on_grid(std, name, grid, "standard deviation")
        result[f"{name}_percentile"] = on_grid(
            percentiles, name, grid, "percentile", ["percentile"]
        )
        if levels := study.exceed.get(name):
            dim = f"{name}_threshold"
            result.coords[dim] = (dim, [*levels], {"units": grid.units})
            meaning = "probability of exceeding a value"
            result[f"{name}_exceedance"] = on_grid(exceedance, name, grid, meaning, [dim], "1")
    for name, series in (quantities.series | own).items():
        result[name] = series
        spread = result[name].quantile(np.divide(study.percentiles, 100), DRAW, keep_attrs=True)
        result[f"{name}_percentile"] = (("percentile", *spread.dims[1:]), spread.data, spread.attrs)
    if quantities.series:
        result["area_of_review"] = quantities.area_of_review(draws)
        result.update(_contours(result["area_of_review"]))
    return result


def _evaluate(
    functions: Functions,
    batch: Batch,
    grids: Mapping[str, Grid],
    found: dict[str, xr.DataArray],
    draws: int,
) -> None:
    """The user's functions, on each draw's whole fields and its inputs."""
    if not functions:
        return
    empty = with_dates({key: own for grid in grids.values() for key, own in grid.coords.items()})
    inputs = batch.ensemble.inputs
    for row, draw in enumerate(progress(batch.draws, "evaluating quantities")):
        run = empty.copy()
        for name, grid in grids.items():
            values = batch.values(name, range(grid.steps), everything(grid.shape), row)
            run[name] = ([*grid.sizes], values.reshape([*grid.sizes.values()]), grid.attrs)
        for name, values in run_inputs(batch.ensemble, row, inputs).items():
            grid = inputs[name].grid
            run[name] = (free_dims(grid.sizes, run, name), values, grid.attrs)
        for name, function in functions.items():
            value = function(run)
            if not isinstance(value, xr.DataArray):
                value = xr.DataArray(np.array(None) if isinstance(value, Mapping) else value)
            shape = found[name].shape[1:] if name in found else value.shape[:1]
            if value.dtype.kind not in "biuf" or value.shape != shape:
                raise PartwiseError(
                    f"{name} returned {value.dtype} of the shape {value.shape}.\n"
                    "Return a number, or a series of one length."
                )
            if name not in found:  # a series keeps its dimension only if it has all of that
                dims = [
                    d if empty.sizes.get(d) == n else f"{name}_{d}" for d, n in value.sizes.items()
                ]
                found[name] = xr.DataArray(
                    np.zeros((draws, *shape)), dims=(DRAW, *dims), attrs=value.attrs
                )
            found[name].data[draw] = value.data


def _contours(probability: xr.DataArray) -> dict[str, xr.Variable]:
    """Closed lines on the map, vertex after vertex."""
    if probability.ndim != 2 or min(probability.shape) < 2:
        return {}
    rows, columns = probability.dims
    x, y = (
        probability.coords.get(key, probability[dim]).broadcast_like(probability)
        for key, dim in (("map_x", columns), ("map_y", rows))
    )
    if not all(own.dtype.kind in "iuf" for own in (x, y)):
        return {}
    # A rim of zeros closes the lines that reach the grid's edge.
    x_rim, y_rim = (
        np.pad(own.values.astype(float), 1, "reflect", reflect_type="odd") for own in (x, y)
    )
    lines = contour_generator(x_rim, y_rim, np.pad(probability.values, 1))
    found = [(level, line) for level in _CONTOURS for line in lines.lines(level)]
    table = np.vstack(
        [np.zeros((0, 4))]
        + [
            np.insert(np.asarray(line), [2, 2], [level, n], axis=1)
            for n, (level, line) in enumerate(found)
        ]
    )
    attrs = [{"units": own.attrs["units"]} if "units" in own.attrs else {} for own in (x, y)]
    attrs += [{"long_name": "probability"}, {"long_name": "number of the closed line"}]
    keys = (f"contour_{key}" for key in ("x", "y", "probability", "line"))
    return {
        key: xr.Variable("vertex", column, own)
        for key, column, own in zip(keys, table.T, attrs, strict=True)
    }
