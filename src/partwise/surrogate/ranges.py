"""The values that each input took in the training runs, and new runs that lie outside them."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Annotated

import numpy as np

from partwise.data.deriving import run_inputs
from partwise.data.ensemble import Ensemble, Index
from partwise.data.field import Field, StepReader
from partwise.data.tiles import TILE_VALUES, Window, everything, tiles
from partwise.errors import listing
from partwise.parallel import in_order
from partwise.surrogate.initial import initial_pressures
from partwise.surrogate.provenance import TrainingRuns

_OF_A_FIELD = ("least value", "greatest value", "mean", "standard deviation")
# Of the training range, at each end. A new run of the same kind seldom passes these.
_ENTRY_MARGIN, _FIELD_MARGIN = 0.1, 0.5
_SAMPLED_CELLS = 1 << 12  # for the mean and the standard deviation


def training_runs(index: Index) -> dict[str, TrainingRuns]:
    ensemble, found = index.ensemble, {}
    for label, group in index.groups.items():
        ranges, envelopes, constant, whole = {}, {}, dict[str, np.ndarray](), []
        for name, field in ensemble.inputs.items():
            by_entry = ensemble.is_parameter_vector(field.grid) or math.prod(field.grid.shape) == 1
            envelopes[name] = limits = _extremes(_figures(field, group.train, by_entry))
            if field.recipe != field.untransformed().recipe:
                limits = _extremes(_figures(field.untransformed(), group.train, by_entry))
            ranges[name] = limits if by_entry else limits[:2].diagonal()[None]
            envelopes[name] = envelopes[name] if by_entry else envelopes[name][None]
            if not by_entry:
                first = run_inputs(ensemble, group.train[0], [name])[name]
                constant |= (
                    {name: first} if np.allclose(limits[:, 0], limits[:, 1], 1e-6, 0) else {}
                )
                whole += [] if np.nan_to_num(np.append(first, ranges[name]) % 1).any() else [name]
        initial = initial_pressures(ensemble, group)
        found[label] = TrainingRuns(
            len(group.train), len(group.test), ranges, envelopes, initial, constant, (*whole,)
        )
    return found


def unlike_training(training: Mapping[str, TrainingRuns], ensemble: Ensemble) -> str:
    """A notice of the runs with an input that lies outside the training runs', if there are any."""
    lines = []
    for label, known in training.items():
        runs = np.flatnonzero(np.array(ensemble.groups) == label)
        for name, envelope in known.envelopes.items() if len(runs) else ():
            field, by_entry = ensemble.inputs[name], envelope.ndim == 2
            figures, (least, most) = _figures(field, runs, by_entry), envelope.reshape(-1, 2).T
            margin = (_ENTRY_MARGIN if by_entry else _FIELD_MARGIN) * (most - least)
            margin += 1e-6 * np.fmax(abs(least), abs(most)) + (0 if by_entry else 0.01 * most[-1])
            outside = (figures < least - margin) | (figures > most + margin)
            if not by_entry:  # a field that is all but uniform
                outside[:, -1] |= figures[:, -1] < least[-1] / 3
            if len(unlike := outside.any(axis=1).nonzero()[0]):
                n, transform = (
                    outside[unlike[0]].argmax(),
                    getattr(field.recipe, "transform", "none"),
                )
                what = name if transform == "none" else f"the {transform} of {name}"
                what += f"[{n}]" * (len(least) > 1) if by_entry else f"'s {_OF_A_FIELD[n]}"
                labels = listing([ensemble.labels[run] for run in runs[unlike]], 5)
                lines.append(
                    f"{name} lies outside its training range in {ensemble.sample_dim} {labels}: "
                    f"{what} is {figures[unlike[0], n]:.4g}, "
                    f"and was {least[n]:.4g} to {most[n]:.4g}."
                )
    advice = "\nThere the prediction and its interval may be far off."
    return listing(lines, 10, "\n") + advice if lines else ""


def _figures(field: Field, runs: np.ndarray, by_entry: bool) -> Annotated[np.ndarray, "run figure"]:
    """Each run's entries or, of a field, the figures in `_OF_A_FIELD`."""
    whole = everything(field.grid.shape)
    if by_entry:
        return field.read(runs, slice(0, 1), whole).reshape(len(runs), -1).astype(float)
    stride = math.ceil(math.prod(field.grid.shape) / _SAMPLED_CELLS) | 1
    parts = [
        part
        for _, read in field.steps(runs, range(1))
        for part in in_order(
            partial(_of_tile, read, field.grid.shape, stride),
            tiles(whole, TILE_VALUES // len(runs)),
        )
    ]
    limits, sample = (np.hstack(own) for own in zip(*parts, strict=True))
    known = np.isfinite(sample)
    count = known.sum(axis=1).clip(1)
    mean = sample.sum(axis=1, where=known) / count
    variance = np.square(sample - mean[:, None]).sum(axis=1, where=known) / count
    return np.column_stack([_extremes(limits.T), mean, np.sqrt(variance)])


def _of_tile(
    read: StepReader, shape: tuple[int, ...], stride: int, window: Window
) -> tuple[Annotated[np.ndarray, "run 2"], Annotated[np.ndarray, "run cell"]]:
    """The extremes, and the cells whose numbers in the whole grid are multiples of `stride`."""
    values, first = read(window), np.ravel_multi_index([part.start for part in window], shape)
    return _extremes(values.T), values[:, -first % stride :: stride].astype(float)


def _extremes(values: Annotated[np.ndarray, "any entry"]) -> Annotated[np.ndarray, "entry 2"]:
    """Inactive cells do not count."""
    return np.column_stack([np.fmin.reduce(values), np.fmax.reduce(values)]).astype(float)
