"""A sample of all outputs' cells and steps, on which a match judges its own forecasts."""

import numpy as np

from partwise.data.tiles import everything, shape_of, size_of, spread_evenly
from partwise.studies.observations import Observations, Sites
from partwise.surrogate.model import Surrogate

_CELLS, _VALUES = 100, 400  # of each output


def probes(surrogate: Surrogate, rng: np.random.Generator) -> Observations:
    """As observations without values, in the box where each output varies."""
    sites, names = {}, list[str]()
    for name, model in next(iter(surrogate.groups.values())).outputs.items():
        box = model.basis.block(0).box
        size = size_of(box := box if size_of(box) else everything(surrogate.grids[name].shape))
        chosen = np.sort(rng.choice(size, min(size, _CELLS), replace=False))
        offsets = np.unravel_index(chosen, shape_of(box)) if box else ()
        cells = tuple(part.start + own for part, own in zip(box, offsets, strict=True))
        last = surrogate.grids[name].steps - 1
        steps = np.repeat(last - spread_evenly(last + 1, _VALUES // len(chosen)), len(chosen))
        rows = np.arange(len(steps))
        both = np.array([steps, steps])
        sites[name] = Sites(len(names) + rows, cells, rows % len(chosen), steps, both, 0.0 * rows)
        names += [name] * len(rows)
    return Observations(np.zeros(len(names)), np.ones(len(names)), sites, np.array(names))
