"""Which derived fields to keep: those that help simple regressions on held-out runs."""

import itertools
import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np

from partwise.data.checks import check_inputs
from partwise.data.derived import Derived
from partwise.data.deriving import Features, Fields, with_fields
from partwise.data.ensemble import Ensemble, Group, Index
from partwise.data.field import Field
from partwise.data.grid import Grid
from partwise.data.tiles import TILE_VALUES, everything, pieces, spread_evenly
from partwise.errors import listing
from partwise.kle.spectrum import principal_axes, reciprocal
from partwise.kle.weights import focus_weights
from partwise.latent.ridge import held_out_errors

logger = logging.getLogger("partwise")

_RUNS, _CELLS, _STEPS = 160, 2048, 4  # that are sampled
_WORTH_KEEPING = 0.98  # of the error without the field
_EXACT = 1e-10  # of the variance
_LOCAL_PENALTY = 0.1  # in runs, on terms of unit variance

Sample = Annotated[np.ndarray, "run step cell"]


def screened(
    index: Index, features: Features, blocks: Sequence[Fields], seed: int, lasting: bool = False
) -> Index:
    """The index, with each field that helps some output as a further input."""
    ensemble = with_fields(index.ensemble, features, blocks, lasting)
    fields = {name: field for name, field in ensemble.inputs.items() if field.derived}
    check_inputs(replace(index, ensemble=replace(ensemble, inputs=fields)))
    left = {name: dict.fromkeys(ensemble.outputs, math.inf) for name in fields}
    for group, output in itertools.product(index.groups.values(), ensemble.outputs):
        for name, share in _shares_left(ensemble, group, output, seed).items():
            left[name][output] = min(left[name][output], share)
    kept = tuple(name for name in fields if min(left[name].values()) < _WORTH_KEEPING)
    if not kept:
        logger.warning(f"No feature helps on held-out runs, so {listing(fields)} are left out.")
    inputs = index.ensemble.inputs | {name: fields[name] for name in kept}
    needed = {k: tuple(f for f in own if f.grids.keys() & kept) for k, own in features.items()}
    derived = Derived(needed if kept else {}, kept, left)
    return replace(index, ensemble=replace(ensemble, inputs=inputs), derived=derived)


def _shares_left(ensemble: Ensemble, group: Group, output: str, seed: int) -> dict[str, float]:
    """For each derived field: the better of a regression on whole fields and one in each cell."""
    field, inputs, rows = (
        ensemble.outputs[output],
        ensemble.inputs,
        spread_evenly(len(group.train), _RUNS),
    )
    held = [group.folds[rows] == number for number in np.unique(group.folds[rows])]
    cells: dict[tuple[tuple[str, ...], tuple[int, ...]], np.ndarray] = {}

    def sample(own: Field) -> Sample:
        if (key := (own.grid.dims, own.grid.shape)) not in cells:
            alone = replace(ensemble, outputs={output: field})
            cells[key] = _chosen_cells(alone, group, own.grid, seed)
        return _sample(own, group.train[rows], cells[key])

    targets, samples = sample(field), {name: sample(own) for name, own in inputs.items()}
    modes, scores = _scores(targets), {name: _scores(own) for name, own in samples.items()}

    def errors(names: list[str]) -> np.ndarray:
        whole = np.hstack([scores[name] for name in names])
        of_fields = held_out_errors([whole] * len(held), held, modes).sum(axis=1).min()
        terms = [samples[name] for name in names if _is_local(inputs[name].grid, field.grid)]
        return np.array([of_fields, _cellwise_error(terms, targets)])

    given = [name for name, own in inputs.items() if not own.derived]
    before = errors(given)
    return {
        name: float(
            np.divide(errors([*given, name]), before, np.ones(2), where=before > _EXACT).min()
        )
        for name in inputs
        if name not in given
    }


def _is_local(grid: Grid, output: Grid) -> bool:
    return (grid.dims, grid.shape) == (output.dims, output.shape)


def _chosen_cells(ensemble: Ensemble, group: Group, grid: Grid, seed: int) -> np.ndarray:
    """Their numbers. They are densest where the output varies."""
    if (size := math.prod(grid.shape)) <= _CELLS:
        return np.arange(size)
    weights = focus_weights(ensemble, group, grid)
    chances = np.ones(size) if weights is None else weights.ravel().astype(float)
    return np.random.default_rng(seed).choice(size, _CELLS, False, chances / chances.sum())


def _sample(field: Field, runs: np.ndarray, cells: np.ndarray) -> Sample:
    """Departures from the mean, with a total variance of 1."""
    grid, size = field.grid, math.prod(field.grid.shape)
    steps = range(grid.steps - 1, -1, -math.ceil(grid.steps / _STEPS))
    found = np.empty((len(runs), len(steps), len(cells)))
    for number, step in enumerate(steps):
        for part in pieces(len(runs), TILE_VALUES // size):
            values = field.read(runs[part], slice(step, step + 1), everything(grid.shape))
            found[part, number] = values.reshape(len(values), -1)[:, cells]
    with np.errstate(invalid="ignore"):  # the first pass names bad values of an output
        found = np.nan_to_num(found - found.mean(axis=0), posinf=0, neginf=0)
    return found / (math.sqrt(np.sum(found**2) / len(runs)) or 1)


def _scores(sample: Sample) -> Annotated[np.ndarray, "run mode"]:
    flat = sample.reshape(len(sample), -1)
    return flat @ principal_axes(flat)


def _cellwise_error(terms: list[Sample], targets: Sample) -> float:
    """The leave-one-out error of a regression in each cell on these fields' values there."""
    runs = len(targets)
    x = np.concatenate([np.ones_like(targets[:, :1]), *terms], axis=1).transpose(2, 0, 1)
    x = x * reciprocal(np.sqrt(np.mean(x**2, axis=1, keepdims=True)))
    weights = np.linalg.solve(x.mT @ x + _LOCAL_PENALTY * np.eye(x.shape[2]), x.mT)
    y, leverage = targets.transpose(2, 0, 1), np.vecdot(x, weights.mT)[..., None]
    errors = (y - x @ (weights @ y)) / (1 - leverage.clip(max=0.5))  # a lone run explains itself
    return float(np.sum(errors**2)) / runs
