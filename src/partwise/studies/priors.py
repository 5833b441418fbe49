"""The inputs of a study's draws: from files, from distributions, or like the training runs'."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
import xarray as xr

from partwise.data.ensemble import Ensemble
from partwise.data.labels import text
from partwise.data.lazy import Paths
from partwise.data.tiles import everything, spread_evenly
from partwise.errors import PartwiseError, listing
from partwise.schema.study import Study
from partwise.storage import release
from partwise.studies import scratch
from partwise.studies.decoder import Decoder, untransformed
from partwise.studies.distributions import entries_of, given_quantiles
from partwise.surrogate.encoder import Encoder
from partwise.surrogate.held_runs import held_runs
from partwise.surrogate.model import Surrogate
from partwise.surrogate.new_runs import given_runs

_DRAWS, _COSTLY_DRAWS = 2000, 500
_WEIGHTS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Prior:
    surrogate: Surrogate
    given: Ensemble | None
    rows: Annotated[np.ndarray, "draw"]
    """The given run, or the number of the KLE's draw, that each draw takes its fields from."""
    groups: Annotated[np.ndarray, "draw"]
    scalars: dict[str, Annotated[np.ndarray, "draw entry"]]
    """Untransformed."""
    seed: int

    @classmethod
    def of(
        cls, surrogate: Surrogate, study: Study, files: xr.Dataset | Paths | None, seed: int
    ) -> Prior:
        for feature in surrogate.own_features:
            feature.check_allowed()
        rng, given = (
            np.random.default_rng(seed),
            None if files is None else given_runs(surrogate, files),
        )
        if given:
            count = len(given.labels)
            draws = study.draws or count
            rows = spread_evenly(count, draws) if draws <= count else np.arange(draws) % count
            groups = np.array(given.groups)[rows]
        else:
            rows = np.arange(study.draws or (_COSTLY_DRAWS if is_costly(surrogate) else _DRAWS))
            counts = np.array(
                [getattr(surrogate.training.get(k), "count", 1) for k in surrogate.groups]
            )
            groups = rng.choice([*surrogate.groups], len(rows), p=counts / counts.sum())
        if (key := surrogate.dataset.group_by or "") in study.distributions:
            if (label := text(study.distributions[key])) not in surrogate.groups:
                raise PartwiseError(
                    f"distributions.{key} is {label}.\nGive one of {listing(surrogate.groups)}."
                )
            rows = rows[groups == label] if given and label in groups else rows
            groups = np.full(len(rows), label)
        quantiles = given_quantiles(surrogate, study.distributions)
        prior, scalars = cls(surrogate, given, rows, groups, {}, seed), {}
        entries = entries_of(surrogate).values()
        for name in dict.fromkeys(name for name, _ in entries):
            size = math.prod(surrogate.grids[name].shape)
            listed = all((name, number) in quantiles for number in range(size))
            scalars[name] = np.zeros((len(rows), size)) if listed else prior._parameters(name)
        for (name, number), own in quantiles.items():  # a Latin hypercube
            shares = (rng.permutation(len(rows)) + rng.random(len(rows))) / len(rows)
            scalars[name][:, number] = own(shares)
        return replace(prior, scalars=scalars)

    def __len__(self) -> int:
        return len(self.rows)

    def distinct(self, draws: np.ndarray) -> int:
        """How many different runs these draws are."""
        columns = [self.rows[draws, None], *(own[draws] for own in self.scalars.values())]
        return len(np.unique(np.hstack(columns), axis=0))

    def ensemble(self, draws: np.ndarray) -> Ensemble:
        """These draws as runs, without their features."""
        values = {name: own[draws] for name, own in self.scalars.items()}
        groups = tuple(self.groups[draws].tolist())
        if not (given := self.given):
            return held_runs(self.surrogate, values | self._fields(draws), groups, draws)
        rows = self.rows[draws]
        inputs, weights = (
            {name: replace(own, places=own.places[rows]) for name, own in fields.items()}
            for fields in (given.inputs, given.weights)
        )
        inputs |= held_runs(self.surrogate, values, groups, draws).inputs
        labels, files = (tuple(own[row] for row in rows) for own in (given.labels, given.files))
        return replace(
            given,
            samples=None,
            labels=labels,
            files=files,
            groups=groups,
            inputs=inputs,
            weights=weights,
        )

    @cached_property
    def _decoders(self) -> dict[str, Decoder]:
        encoders = {label: group.encoder for label, group in self.surrogate.groups.items()}
        if not all(isinstance(own, Encoder) for own in encoders.values()):
            raise _needs_files("this DeepONet keeps no KLE of its inputs")
        return {k: Decoder(own) for k, own in encoders.items() if isinstance(own, Encoder)}

    def _generator(self, draw: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.rows[draw]])

    def _parameters(self, name: str) -> Annotated[np.ndarray, "draw entry"]:
        if self.given:
            field = self.given.inputs[name].untransformed()
            runs, rows = np.unique(self.rows, return_inverse=True)
            values = field.read(runs, slice(0, 1), everything(field.grid.shape))
            return values.reshape(len(runs), -1)[rows].astype(float)
        found = np.empty((len(self), math.prod(self.surrogate.grids[name].shape)))
        for label, decoder in self._decoders.items():
            draws = np.flatnonzero(self.groups == label)
            if name not in decoder.encoder.fields:
                found[draws] = self._constant(label, name)
                continue
            for some in np.array_split(draws, len(draws) * decoder.runs // _WEIGHTS_AT_ONCE + 1):
                weights = [
                    self._generator(draw).standard_normal(decoder.runs) for draw in some.tolist()
                ]
                values = decoder.parameters(name, np.reshape(weights, (len(some), decoder.runs)))
                found[some] = untransformed(values, self.surrogate.dataset.inputs[name])
        return found

    def _fields(self, draws: np.ndarray) -> dict[str, np.ndarray]:
        surrogate = self.surrogate
        names = [name for name in surrogate.dataset.inputs if name not in self.scalars]
        grids = {name: surrogate.grids[name] for name in names}
        found = {n: scratch.zeros((len(draws), *g.shape), g.dtype) for n, g in grids.items()}
        for row, draw in enumerate(draws if names else ()):
            decoder, rng = self._decoders[label := self.groups[draw]], self._generator(draw)
            weights, known = rng.standard_normal(decoder.runs), decoder.encoder.fields
            kles = sorted({known[name].kle for name in names if name in known})
            drawn = dict(pair for kle in kles for pair in decoder.fields(kle, weights, rng))
            for name, values in found.items():
                if name in drawn:
                    values[row] = as_in_training(surrogate, label, name, drawn[name])
                else:
                    values[row] = self._constant(label, name)
                release(values)
        return found

    def _constant(self, label: str, name: str) -> np.ndarray:
        """For an input that was the same in all training runs."""
        training = self.surrogate.training.get(label)
        if training and name in training.constant:
            return training.constant[name]
        if not training or (np.diff(training.ranges[name]) > 0).any():
            raise _needs_files(f"this surrogate keeps no values of {name}")
        return training.ranges[name][:, 0]


def as_in_training(
    surrogate: Surrogate,
    label: str,
    name: str,
    values: np.ndarray,
    limits: np.ndarray | None = None,
) -> np.ndarray:
    """Untransformed, within these limits or the training runs', and whole if theirs were."""
    values, training = (
        untransformed(values, surrogate.dataset.inputs[name]),
        surrogate.training.get(label),
    )
    limits = training.ranges[name][0] if training and limits is None else limits
    values = values if limits is None else values.clip(*limits)
    return values.round() if training and name in training.whole else values


def is_costly(surrogate: Surrogate) -> bool:
    """Whether a prediction takes a good part of a second."""
    outputs = (own for group in surrogate.groups.values() for own in group.outputs.values())
    return bool(surrogate.derived.kept) or any(own.corrector for own in outputs)


def _needs_files(cause: str) -> PartwiseError:
    return PartwiseError(f"No inputs can be drawn: {cause}.\nGive files of runs as the prior.")
