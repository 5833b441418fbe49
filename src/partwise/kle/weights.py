"""Cell volumes as the weights of an inner product (Eq 13)."""

from __future__ import annotations

from typing import Annotated

import numpy as np

from partwise.data.ensemble import Ensemble
from partwise.data.field import Field
from partwise.data.tiles import everything
from partwise.errors import PartwiseError, listing


def applies(ensemble: Ensemble, name: str, field: Field) -> bool:
    """Whether the variable `name` lies on the field's grid, or on some of its axes."""
    dims = ensemble.weights[name].grid.dims
    return bool(dims) and set(dims) <= set(field.grid.dims)


def cell_weights(
    ensemble: Ensemble, name: str, field: Field, run: int
) -> Annotated[np.ndarray, "*grid"]:
    """The weights in `run`, scaled to average 1 over its active cells, and 0 in the others."""
    source, grid, runs, step = ensemble.weights[name], field.grid, np.array([run]), slice(0, 1)
    dims = source.grid.dims
    if not applies(ensemble, name, field):
        raise PartwiseError(
            f"{ensemble.files[run]}: {name} ({listing(dims)}) cannot weigh the cells of "
            f"{field.name} ({listing(grid.dims)}).\nSet weights to a variable on the same grid."
        )
    values = source.read(runs, step, everything(source.grid.shape))[0, 0]
    values = values.transpose([dims.index(dim) for dim in grid.dims if dim in dims])
    weights = np.expand_dims(values, [n for n, dim in enumerate(grid.dims) if dim not in dims])
    active = ~np.isnan(field.read(runs, step, everything(grid.shape))[0, 0])
    usable = np.isfinite(weights) & (weights > 0)
    if bad := int((active & ~usable).sum()):
        raise PartwiseError(
            f"{ensemble.files[run]}: {name} is not a positive number in {bad:,} active cells of "
            f"{field.name}.\nCorrect it, or remove weights."
        )
    weights = np.broadcast_to(np.where(usable, weights, 0.0), grid.shape).astype(np.float64)
    return weights / weights[active].mean()
