"""The weights of a KLE's inner product: cell volumes (Eq 13), units, and a focus on the outputs."""

import math
from functools import partial
from typing import Annotated

import numpy as np

from partwise.data.ensemble import Ensemble, Group
from partwise.data.field import Field, StepReader
from partwise.data.grid import Grid
from partwise.data.tiles import TILE_VALUES, Window, everything, tiles
from partwise.errors import PartwiseError, listing
from partwise.kle.reading import read_steps
from partwise.kle.spectrum import reciprocal
from partwise.parallel import on_workers

_FOCUS_RUNS = 32
_FOCUS_VALUES = 1 << 26
_FOCUS_STEPS = (2, 10)  # the fewest and the most
_FOCUS_FLOOR = 0.2  # of the mean weight: an input can matter where no output varies


def applies(ensemble: Ensemble, name: str, field: Field) -> bool:
    """Whether the variable `name` lies on the field's grid, or on some of its axes."""
    dims = set(ensemble.weights[name].grid.dims)
    return bool(dims & set(field.grid.dims)) and dims <= {*field.grid.dims, *field.recipe.select}


def volume_weights(
    ensemble: Ensemble, name: str, field: Field, group: Group
) -> Annotated[np.ndarray, "*grid"]:
    """The variable `name` in the first training run, scaled to average 1 over active cells."""
    source, grid, runs, step = ensemble.weights[name], field.grid, group.train[:1], slice(0, 1)
    file = ensemble.files[runs[0]]
    if not applies(ensemble, name, field):
        raise PartwiseError(
            f"{file}: {name} ({listing(source.grid.dims)}) cannot weigh the cells of "
            f"{field.name} ({listing(grid.dims)}).\nSet weights to a variable on the same grid."
        )
    values = source.read(runs, step, everything(source.grid.shape))[0, 0]
    select = field.pieces[field.places[runs[0], 0]].select
    values = values[tuple(select.get(dim, slice(None)) for dim in source.grid.dims)]
    weights = _spread_over(grid, values, tuple(d for d in source.grid.dims if d in grid.dims))
    active = ~np.isnan(field.read(runs, step, everything(grid.shape))[0, 0])
    usable = np.isfinite(weights) & (weights > 0)
    if bad := int((active & ~usable).sum()):
        raise PartwiseError(
            f"{file}: {name} is not a positive number in {bad:,} active cells of {field.name}.\n"
            "Correct it, or remove weights."
        )
    return np.where(usable, weights / weights[active].mean(dtype=float), 1.0)


def standardising_weights(field: Field, group: Group) -> Annotated[np.ndarray, "cell"]:
    """Weights that give each entry a variance of 1, or none if it varies only by rounding."""
    values = field.read(group.train, slice(0, 1), everything(field.grid.shape))[:, 0]
    variance = np.nan_to_num(values.var(axis=0, dtype=float))
    rounding = np.finfo(values.dtype).eps * np.abs(values[0], dtype=float)
    return reciprocal(np.where(variance > (4 * rounding) ** 2, variance, 0))


def focus_weights(
    ensemble: Ensemble, group: Group, grid: Grid
) -> Annotated[np.ndarray, "*grid"] | None:
    """Weights that follow the spread of the outputs on this grid, if there are any.

    A KLE of few runs keeps the directions in which the inputs vary most, wherever that is. These
    weights spend its modes on the cells in which the runs turn out differently. A sample of the
    training runs and of the steps is enough to find those.
    """
    if math.prod(grid.shape) < len(group.train):  # the runs span the inputs, so nothing is lost
        return None
    runs, total = group.train[:_FOCUS_RUNS], np.zeros(grid.shape)
    for field in ensemble.outputs.values():
        own = field.grid
        if dict(zip(own.dims, own.shape, strict=True)) != grid.sizes:
            continue
        count = np.clip(_FOCUS_VALUES // (len(runs) * math.prod(own.shape)), *_FOCUS_STEPS)
        stride = math.ceil(own.steps / count)
        windows, variance = tiles(everything(own.shape), TILE_VALUES // len(runs)), 0.0
        for _, read in read_steps(field, runs, range(stride // 2, own.steps, stride)):
            variance += np.concatenate(list(on_workers(partial(_variance, read), windows)))
        if np.any(variance):
            total += _spread_over(
                grid, np.reshape(variance / np.mean(variance), own.shape), own.dims
            )
    if not total.any():
        return None
    spread = np.sqrt(total)
    return (_FOCUS_FLOOR + (1 - _FOCUS_FLOOR) * spread / spread.mean()).astype(np.float32)


def _variance(read: StepReader, window: Window) -> Annotated[np.ndarray, "cell"]:
    """A multiple of each cell's variance. Bad values are left for the first pass to name."""
    values = read(window)
    with np.errstate(invalid="ignore", over="ignore"):
        x = values - values[0]
        variance = np.einsum("rc,rc->c", x, x) - x.sum(axis=0) ** 2 / len(x)
    return np.nan_to_num(variance.astype(float), posinf=0, neginf=0).clip(0)


def _spread_over(grid: Grid, values: np.ndarray, dims: tuple[str, ...]) -> np.ndarray:
    """Values on some of a grid's axes, in any order, as values in all its cells."""
    values = values.transpose([dims.index(dim) for dim in grid.dims if dim in dims])
    lacking = tuple(axis for axis, dim in enumerate(grid.dims) if dim not in dims)
    return np.broadcast_to(np.expand_dims(values, lacking), grid.shape)
