"""The values that each input took in the training runs."""

from __future__ import annotations

from functools import partial
from typing import Annotated

import numpy as np

from partwise.data.ensemble import Ensemble, Index
from partwise.data.field import Field, StepReader
from partwise.data.tiles import TILE_VALUES, Window, everything, tiles
from partwise.kle.weights import is_parameter_vector
from partwise.parallel import in_order
from partwise.surrogate.provenance import TrainingRuns


def training_runs(index: Index) -> dict[str, TrainingRuns]:
    ensemble = index.ensemble
    return {
        label: TrainingRuns(
            len(group.train),
            len(group.test),
            {name: _range(ensemble, own, group.train) for name, own in ensemble.inputs.items()},
        )
        for label, group in index.groups.items()
    }


def _range(ensemble: Ensemble, field: Field, runs: np.ndarray) -> np.ndarray:
    windows = tiles(everything(field.grid.shape), TILE_VALUES // len(runs))
    by_entry = is_parameter_vector(ensemble, field.grid)
    found = np.concatenate(
        [
            part
            for _, read in field.untransformed().steps(runs, range(1))
            for part in in_order(partial(_limits, read, by_entry), windows)
        ]
    )
    return found if by_entry else _extremes(found.reshape(-1, 1))


def _limits(read: StepReader, by_entry: bool, window: Window) -> np.ndarray:
    found = _extremes(read(window))
    return found if by_entry else _extremes(found.reshape(-1, 1))


def _extremes(values: Annotated[np.ndarray, "any entry"]) -> Annotated[np.ndarray, "entry 2"]:
    """Inactive cells do not count."""
    return np.column_stack([np.fmin.reduce(values), np.fmax.reduce(values)]).astype(float)
