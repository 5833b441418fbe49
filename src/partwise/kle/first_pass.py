"""The first pass over the data: an SVD for each step (Eq 18 and 19)."""

import math
from contextlib import nullcontext, suppress

import dask
import numpy as np
from dask import threaded

from partwise.data.checks import first_reading, refuse_bad_outputs
from partwise.data.ensemble import Group, Index
from partwise.data.field import Field
from partwise.data.tiles import TILE_VALUES
from partwise.kle.reading import read_steps
from partwise.kle.scores import Decomposition, StepScores, padded
from partwise.kle.solvers import chosen_solver, step_svd
from partwise.kle.step_matrix import BadValues, StepMatrix
from partwise.kle.weights import volume_weights
from partwise.parallel import cluster, progress, serial_blas, threads


def decompose_output(
    index: Index, field: Field, group: Group, steps: range, settings: Decomposition, seed: int
) -> StepScores:
    """`decompose`, with the cell volumes that the settings name."""
    name = settings.weights
    weights = volume_weights(index.ensemble, name, field, group) if name else None
    return decompose(index, field, group, steps, settings, seed, weights)


def decompose(
    index: Index,
    field: Field,
    group: Group,
    steps: range,
    settings: Decomposition,
    seed: int,
    weights: np.ndarray | None,
) -> StepScores:
    """The scores of all the group's runs, in modes that its training runs alone decide."""
    grid, runs, train = field.grid, group.runs, len(group.train)
    cells = math.prod(grid.shape)
    solver = chosen_solver(settings.solver, train, cells)
    cap = settings.cap(solver, train, grid.steps)
    root_weights = None if weights is None else np.sqrt(weights).ravel()

    # float32 products take half the time. They are kept only while they resolve every mode.
    large = len(runs) * cells > TILE_VALUES
    single = large and grid.dtype == "float32"
    pooled = large and threads() > 1
    scheduler = cluster() or (threaded.get if pooled else dask.get)  # a name imports distributed
    scores, duals, variance, extent = [], [], [], []
    rounding, complete = 0.0, True
    with (
        dask.config.set(scheduler=scheduler, num_workers=threads()),
        serial_blas() if pooled else nullcontext(),
    ):
        for step, read in progress(
            first_reading(index, field, group, read_steps(field.screened(), runs, steps)),
            f"decomposing {field.name}",
            len(steps),
        ):
            matrix = StepMatrix(read, len(runs), train, grid.shape, grid.dtype, root_weights)
            step_seed = int(np.random.SeedSequence([seed, step]).generate_state(1)[0])
            try:
                if single:
                    single = False
                    with suppress(BadValues):  # the squares may only have passed float32's range
                        svd = step_svd(matrix, solver, cap, step_seed, np.float32)
                        single = svd.resolved
                if not single:
                    svd = step_svd(matrix, solver, cap, step_seed)
            except BadValues:
                refuse_bad_outputs(index, field, group)
            scores.append(svd.scores)
            duals.append(svd.duals)
            variance.append(svd.variance)
            extent.append(_extent(svd.varying.reshape(grid.shape)))
            rounding += svd.rounding
            complete &= svd.complete
    return StepScores(
        padded(scores), padded(duals), np.array(variance), rounding, np.array(extent), complete
    )


def _extent(varying: np.ndarray) -> np.ndarray:
    extent = np.zeros((varying.ndim, 2), int)
    for axis in range(varying.ndim):
        others = tuple(other for other in range(varying.ndim) if other != axis)
        if len(found := np.flatnonzero(varying.any(axis=others))):
            extent[axis] = found[0], found[-1] + 1
    return extent
