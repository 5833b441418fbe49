"""Draws, predicted a batch at a time, and held as coefficients until a window is asked for."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np

from partwise.data.deriving import with_kept_fields
from partwise.data.ensemble import Ensemble
from partwise.data.field import Field
from partwise.data.tiles import Place, extent, is_window, pieces, spread_evenly
from partwise.errors import PartwiseError
from partwise.parallel import in_order, progress
from partwise.storage import release
from partwise.studies import scratch
from partwise.studies.priors import Prior
from partwise.surrogate.corrector import Corrections
from partwise.surrogate.model import OutputModel, Surrogate
from partwise.surrogate.own_grids import active_cells, masks_of
from partwise.surrogate.ranges import unlike_training

_SCRATCH_VALUES = 1 << 30  # of a batch: 4 GB of files
_LOOKED_AT = 32
_BATCH = (32, 4096)
_COLUMN_VALUES = 1 << 24  # of all of a batch's draws, at all steps and depths of one place
_CORRECTED_RUNS, _ENCODED_RUNS = 32, 256


@dataclass(frozen=True)
class Members:
    """One output of some draws of one group."""

    model: OutputModel
    coefficients: Annotated[np.ndarray, "draw latent"]
    corrections: tuple[Corrections, ...]

    def values(
        self,
        steps: Sequence[int],
        place: Place,
        errors: np.ndarray | None = None,
        rows: slice = slice(None),
        fitted: bool = False,
    ) -> Annotated[np.ndarray, "draw step cell"]:
        """With the surrogate's own errors, if there are weights for those."""
        model, coefficients = self.model, self.coefficients[rows]
        parts = [
            own[rows].around(place) if is_window(place) else own[rows] for own in self.corrections
        ]
        found = np.empty((len(coefficients), len(steps), math.prod(extent(place))), model.dtype)
        for number, step in enumerate(steps):
            patch, scores = model.basis.patch(step, place), model.basis.scores(coefficients, step)
            values = model.values(
                patch, scores, sum((own.at(step, place) for own in parts), np.zeros(1))
            )
            if errors is not None:
                values = model.with_errors(values, step, place, patch, errors[rows], fitted)
            found[:, number] = values
            model.basis.block(step).release()
        for own in self.corrections:
            release(own.fields)
        return found


@dataclass(frozen=True)
class Batch:
    """Its draws are sorted by group."""

    draws: np.ndarray
    ensemble: Ensemble
    outputs: dict[str, dict[str, Members]]
    """By output and group."""
    errors: dict[str, Annotated[np.ndarray, "draw held"]] = field(default_factory=dict)
    """By group, the weights on held-out runs' errors. A draw has the same in all outputs."""
    masks: dict[str, Field] = field(default_factory=dict)
    fitted: Collection[str] = ()
    """The outputs to whose observations those weights were fitted."""

    def __len__(self) -> int:
        return len(self.draws)

    def groups(self) -> Iterator[tuple[str, slice]]:
        labels, starts, counts = np.unique(
            self.ensemble.groups, return_index=True, return_counts=True
        )
        return (
            (str(k), slice(n, n + size)) for k, n, size in zip(labels, starts, counts, strict=True)
        )

    def values(
        self, name: str, steps: Sequence[int], place: Place, row: int | None = None
    ) -> Annotated[np.ndarray, "draw step cell"]:
        """Of all draws, or of one. A draw's inactive cells are NaN."""
        parts = []
        for label, rows in self.groups():
            if row is None or rows.start <= row < rows.stop:
                own = slice(None) if row is None else slice(row - rows.start, row - rows.start + 1)
                parts.append(
                    self.outputs[name][label].values(
                        steps, place, self.errors.get(label), own, name in self.fitted
                    )
                )
        found = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if mask := self.masks.get(name):
            runs = np.arange(len(self) if mask.varies else 1) if row is None else np.array([row])
            np.copyto(found, np.nan, where=~active_cells(mask, runs, place)[:, None])
        return found

    def with_errors(self, surrogate: Surrogate, seed: int) -> Batch:
        rng = np.random.default_rng([seed, int(self.draws[0])])
        errors = {
            k: picked(own.stop - own.start, held_runs_of(surrogate, k), rng)
            for k, own in self.groups()
        }
        return replace(self, errors=errors)


def shares_of(prior: Prior) -> list[np.ndarray]:
    """The draws of each batch. Each batch is spread over the whole prior."""
    surrogate = prior.surrogate
    models = [own for group in surrogate.groups.values() for own in group.outputs.values()]
    scenes = (own.corrector.scene for own in models if own.corrector)
    held = sum(math.prod(own.shape) * len(own.spectrum) for own in scenes) // len(surrogate.groups)
    outputs = [surrogate.grids[name] for name in surrogate.dataset.outputs]
    held += sum(math.prod(own.shape) for own in surrogate.grids.values())
    column = max(own.steps * (max(own.shape) if len(own.shape) > 1 else 1) for own in outputs)
    count = math.ceil(
        len(prior) / np.clip(min(_SCRATCH_VALUES // held, _COLUMN_VALUES // column), *_BATCH)
    )
    shares = (np.arange(start, len(prior), count) for start in range(count))
    return [own[np.argsort(prior.groups[own], kind="stable")] for own in shares]


def unlike(prior: Prior) -> str:
    """A notice if some of a few draws lie outside the training range. A rare one does no harm."""
    return unlike_training(
        prior.surrogate.training, prior.ensemble(spread_evenly(len(prior), _LOOKED_AT))
    )


def predicted(prior: Prior, draws: np.ndarray, names: Iterable[str]) -> Batch:
    """These outputs of some draws, which are sorted by group."""
    surrogate, ensemble = prior.surrogate, prior.ensemble(draws)
    masks = masks_of(surrogate, surrogate, ensemble)
    batch = Batch(draws, ensemble, {name: {} for name in names}, {}, masks)
    ensemble = with_kept_fields(ensemble, surrogate.derived)
    for label, rows in batch.groups():
        group, runs = surrogate.groups[label], np.arange(len(draws))[rows]
        parts = (
            group.encoder.encode(ensemble, runs[own])
            for own in pieces(len(runs), _at_once(ensemble))
        )
        encoded = [np.concatenate(own) for own in zip(*parts, strict=True)]
        for name, found in batch.outputs.items():
            model = group.outputs[name]
            coefficients, context = model.map(encoded), model.context(encoded)
            corrections = _corrections(model, ensemble, runs, context, coefficients)
            found[label] = Members(model, coefficients, (corrections,) if corrections else ())
    return batch


def held_runs_of(surrogate: Surrogate, label: str) -> int:
    """How many held-out runs' errors all of a group's outputs keep."""
    models = [own.error_model for own in surrogate.groups[label].outputs.values()]
    if not (count := min(len(own.samples.values) if own and own.samples else 0 for own in models)):
        raise PartwiseError(
            "This surrogate keeps no held-out errors, so a study would be too sure of itself.\n"
            "Train it again, with intervals, or set errors: false (--no-errors)."
        )
    return count


def picked(draws: int, held: int, rng: np.random.Generator) -> Annotated[np.ndarray, "draw held"]:
    """Each draw takes one run's errors, or their opposite, and each of those is taken as often."""
    signs = np.vstack([np.eye(held), -np.eye(held)], dtype=np.float32)
    return signs[rng.permutation(max(draws, len(signs)))[:draws] % len(signs)]


def _at_once(ensemble: Ensemble) -> int:
    largest = max(math.prod(field.grid.shape) for field in ensemble.inputs.values())
    return max(_ENCODED_RUNS, (1 << 22) // largest)


def _corrections(
    model: OutputModel,
    ensemble: Ensemble,
    runs: np.ndarray,
    context: np.ndarray,
    coefficients: np.ndarray,
) -> Corrections | None:
    if not model.runs_at_once:
        return None
    from partwise.training.loop import torch_threads  # not at the top: it imports torch

    def corrected(some: slice) -> Corrections:
        own = model.corrections(ensemble, runs[some], context[some], coefficients[some], quick=True)
        assert own
        return own

    fields: Any = None
    parts = pieces(len(runs), min(model.runs_at_once, _CORRECTED_RUNS))
    with torch_threads(1):  # threads gain more on whole runs than within a small convolution
        for some, own in zip(
            progress(parts, "correcting"), in_order(corrected, parts), strict=True
        ):
            if fields is None:
                fields = scratch.zeros((len(runs), *own.fields.shape[1:]))
            fields[some] = own.fields
            release(fields)
    return replace(own, fields=fields)
