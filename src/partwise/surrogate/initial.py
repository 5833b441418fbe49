"""The initial pressure that a simulator's files hold before an output's first step."""

from dataclasses import replace

import numpy as np

from partwise.data.ensemble import Ensemble, Group
from partwise.data.tiles import everything, spread_evenly

_COMPARED_RUNS = 8


def initial_pressures(ensemble: Ensemble, group: Group) -> dict[str, np.ndarray]:
    """By output, where the training runs agree. Build-up is reckoned from it."""
    found = {}
    for name, field in ensemble.outputs.items():
        dim, recipe = field.grid.time_dim or "", field.recipe
        skipped = all(getattr(piece.select.get(dim), "start", 0) for piece in field.pieces)
        if (recipe.from_ or name) == "PRESSURE" and skipped and not recipe.minus:
            first = (replace(p, select=p.select | {dim: slice(0, 1, 1)}) for p in field.pieces)
            field, whole = replace(field, pieces=tuple(first)), everything(field.grid.shape)
            runs = group.train[spread_evenly(len(group.train), _COMPARED_RUNS)]
            states = field.read(runs, slice(0, 1), whole)[:, 0]
            if np.isfinite(states).any() and np.allclose(states, states[0], 1e-5, 0, True):
                found[name] = states[0]
    return found
