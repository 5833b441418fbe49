"""Posterior members, summed from the batches of the prior's draws and from the training runs."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np

from partwise.data.field import Field
from partwise.data.tiles import TILE_VALUES, Window, everything, pieces, tiles
from partwise.storage import release
from partwise.studies import scratch
from partwise.studies.conditioning import Weights, simulated
from partwise.studies.decoder import Decoder, untransformed
from partwise.studies.members import Batch, Members
from partwise.studies.priors import Prior, as_in_training
from partwise.surrogate.encoder import Encoder
from partwise.surrogate.error_model import library_of
from partwise.surrogate.held_runs import held_runs

Factors = Annotated[np.ndarray, "member run"]
_RUNS_AT_ONCE = 256


def combined(
    prior: Prior, batches: Iterable[Batch], weights: dict[str, Weights]
) -> tuple[Batch, np.ndarray]:
    """The members, and which of them had a scalar beyond the prior's range, where it now ends.

    Outputs are combined before their bounds, and inputs after their transforms.
    """
    surrogate = prior.surrogate
    groups = tuple(label for label, own in weights.items() for _ in own.chosen)
    places = {
        k: slice(groups.index(k), groups.index(k) + len(w.chosen)) for k, w in weights.items()
    }
    grids = {name: surrogate.grids[name] for name in surrogate.dataset.inputs}
    inputs = {name: scratch.zeros((len(groups), *g.shape), g.dtype) for name, g in grids.items()}
    limits = {name: np.array([math.inf, -math.inf]) for name in inputs}
    outputs: dict[str, dict[str, Members]] = {name: {} for name in surrogate.dataset.outputs}
    for batch in batches:
        for label, rows in (own for own in batch.groups() if own[0] in weights):
            own, encoder = weights[label], surrogate.groups[label].encoder
            factors, runs = own.on(batch.draws[rows]), np.arange(len(batch))[rows]
            for name, found in outputs.items():
                found[label] = _added(found.get(label), batch.outputs[name][label], factors)
            # The encoder keeps nothing of an input that never varied, so the draws stand in.
            rest = (
                own.simulated.sum(axis=1)[:, None]
                * np.isin(batch.draws[rows], own.draws)
                / len(own.draws)
            )
            for name, total in inputs.items():
                read = partial(_read, batch.ensemble.inputs[name], runs, limits[name])
                _add(total, places[label], factors + rest * (name not in encoder.fields), read)
    for label, own in ((label, own) for label, own in weights.items() if own.simulated.size):
        for found in outputs.values():
            library = _added(None, simulated(found[label].model), own.simulated)
            coefficients = found[label].coefficients + library.coefficients
            found[label] = Members(
                library.model, coefficients, found[label].corrections + library.corrections
            )
        encoder = surrogate.groups[label].encoder
        assert isinstance(encoder, Encoder)
        for name in inputs.keys() & encoder.fields.keys():
            _add(
                inputs[name],
                places[label],
                own.simulated,
                partial(_decoded, Decoder(encoder), name),
            )
    clipped = np.zeros(len(groups), bool)
    for name, total in inputs.items():
        recipe, drawn = surrogate.dataset.inputs[name], prior.scalars.get(name)
        ends = untransformed(limits[name], recipe)
        if drawn is not None:
            ends = np.reshape([drawn.min(axis=0), drawn.max(axis=0)], (2, *total.shape[1:]))
            values, slack = untransformed(total, recipe), 1e-4 * np.abs(ends).max(axis=0)
            outside = (values < ends[0] - slack) | (values > ends[1] + slack)
            clipped |= outside.reshape(len(total), -1).any(axis=1)
        for member, label in enumerate(groups):
            total[member] = as_in_training(surrogate, label, name, total[member], ends)
            release(total)
    numbers = np.arange(len(groups))
    errors = {label: own.errors for label, own in weights.items() if own.errors.size}
    return Batch(numbers, held_runs(surrogate, inputs, groups, numbers), outputs, errors), clipped


def _add(
    total: np.ndarray, members: slice, factors: Factors, read: Callable[[slice, Window], np.ndarray]
) -> None:
    for window in tiles(
        everything(total.shape[1:]), TILE_VALUES // max(_RUNS_AT_ONCE, len(factors))
    ):
        parts = (
            factors[:, own] @ read(own, window) for own in pieces(factors.shape[1], _RUNS_AT_ONCE)
        )
        total[members, *window] += np.reshape(sum(parts), total[members, *window].shape)
        release(total)


def _read(
    field: Field, runs: np.ndarray, limits: np.ndarray, some: slice, window: Window
) -> np.ndarray:
    """This also widens `limits` to the least and the greatest value."""
    values = field.read(runs[some], slice(0, 1), window).reshape(len(runs[some]), -1)
    limits[:] = (
        np.fmin.reduce(values, None, initial=limits[0]),
        np.fmax.reduce(values, None, initial=limits[1]),
    )
    return values


def _decoded(decoder: Decoder, name: str, some: slice, window: Window) -> np.ndarray:
    return decoder.training_values(name, window)[library_of(decoder.runs)[some]]


def _added(total: Members | None, draws: Members, factors: Factors) -> Members:
    coefficients, sums = factors @ draws.coefficients + (total.coefficients if total else 0), []
    for number, own in enumerate(draws.corrections):
        shape = (len(factors), *own.fields.shape[1:])
        fields = total.corrections[number].fields if total else scratch.zeros(shape)
        old, new = own.fields.reshape(len(own.fields), -1), fields.reshape(len(fields), -1)
        for part in pieces(old.shape[1], TILE_VALUES // max(factors.shape)):
            new[:, part] += factors.astype(np.float32) @ old[:, part]
            release(own.fields)
            release(fields)
        sums.append(replace(own, fields=fields))
    return Members(draws.model, coefficients, tuple(sums))
