"""Posterior members, summed from the batches of the prior's draws."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

import numpy as np

from partwise.data.tiles import TILE_VALUES, everything, pieces, tiles
from partwise.storage import release
from partwise.studies import scratch
from partwise.studies.decoder import untransformed
from partwise.studies.members import Batch, Members
from partwise.studies.priors import Prior, held_runs
from partwise.studies.smoother import Weights


def combined(
    prior: Prior,
    batches: Iterable[Batch],
    draws: dict[str, np.ndarray],
    weights: dict[str, Weights],
) -> Batch:
    """The members. Outputs are combined before their bounds, and inputs after their transforms."""
    surrogate = prior.surrogate
    groups = tuple(label for label, own in weights.items() for _ in own.chosen)
    grids = {name: surrogate.grids[name] for name in surrogate.dataset.inputs}
    inputs = {
        name: scratch.zeros((len(groups), *own.shape), own.dtype) for name, own in grids.items()
    }
    limits = {name: [math.inf, -math.inf] for name in inputs}
    outputs: dict[str, dict[str, Members]] = {name: {} for name in surrogate.dataset.outputs}
    for batch in batches:
        for label, rows in (own for own in batch.groups() if own[0] in weights):
            used = np.isin(batch.draws[rows], draws[label])
            factors = np.zeros((len(weights[label].chosen), len(used)))
            factors[:, used] = weights[label].on(draws[label].searchsorted(batch.draws[rows][used]))
            for name, found in outputs.items():
                found[label] = _added(found.get(label), batch.outputs[name][label], factors)
            members = slice(first := groups.index(label), first + len(factors))
            for name, total in inputs.items():
                field, runs = batch.ensemble.inputs[name], np.arange(len(batch))[rows]
                for some in pieces(len(runs), max(TILE_VALUES // math.prod(field.grid.shape), 32)):
                    for window in tiles(
                        everything(field.grid.shape),
                        TILE_VALUES // max(some.stop - some.start, len(factors)),
                    ):
                        values = field.read(runs[some], slice(0, 1), window)[:, 0]
                        total[members, *window] += np.tensordot(factors[:, some], values, 1)
                        limits[name] = [
                            np.fmin.reduce(values, None, initial=limits[name][0]),
                            np.fmax.reduce(values, None, initial=limits[name][1]),
                        ]
                        release(total)
    for name, total in inputs.items():
        for member in range(len(total)):
            total[member] = untransformed(
                total[member].clip(*limits[name]), surrogate.dataset.inputs[name]
            )
            release(total)
    numbers = np.arange(len(groups))
    return Batch(numbers, held_runs(surrogate, inputs, groups, numbers), outputs)


def _added(
    total: Members | None, draws: Members, factors: Annotated[np.ndarray, "member draw"]
) -> Members:
    coefficients = factors @ draws.coefficients + (total.coefficients if total else 0)
    if not (own := draws.corrections):
        return Members(draws.model, coefficients, None)
    shape = (len(factors), *own.fields.shape[1:])
    fields = total.corrections.fields if total and total.corrections else scratch.zeros(shape)
    old, new = own.fields.reshape(len(own.fields), -1), fields.reshape(len(fields), -1)
    for part in pieces(old.shape[1], TILE_VALUES // max(factors.shape)):
        new[:, part] += factors.astype(np.float32) @ old[:, part]
        release(own.fields)
        release(fields)
    return Members(draws.model, coefficients, replace(own, fields=fields))
