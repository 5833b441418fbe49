"""The time and memory of each group's KLEs, and the error of the inputs' (Tables 1 and 2).

The workflow's own jobs serve all groups at once and share the cores, so these are made again.
"""

import math
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from partwise.data.ensemble import Group, Index
from partwise.data.tiles import everything, size_of
from partwise.kle.expansions import InputSettings
from partwise.kle.first_pass import decompose_output
from partwise.kle.inputs import input_kles
from partwise.kle.modes import input_modes, output_modes
from partwise.kle.ranks import input_rank
from partwise.kle.scores import Decomposition
from partwise.kle.temporal import output_kle
from partwise.parallel import serial_blas
from partwise.schema.model import InputBasis, OutputBasis
from partwise.storage import stored
from partwise.surrogate.encoder import Encoder


@stored
@dataclass(frozen=True)
class Cost:
    values: int
    """In each run's row of the data matrix."""
    seconds: float
    gigabytes: float
    """The most that the process held, with its libraries."""


@stored
@dataclass(frozen=True)
class GroupCosts:
    train: int
    input_modes: int
    inputs: Cost
    outputs: dict[str, Cost]
    input_errors: dict[str, tuple[float, float]]
    """The test runs' RMSE in each transformed input: of its KLE, and of its training mean."""


def group_costs(
    index: Index, label: str, inputs: InputBasis, outputs: Mapping[str, OutputBasis], seed: int
) -> GroupCosts:
    ensemble, group = index.ensemble, index.groups[label]

    def encode() -> Encoder:
        kles = input_kles(index, group, InputSettings.of(inputs), seed)
        ranks = [input_rank(kle, inputs, "") or kle.scores.shape[1] for kle in kles]
        return input_modes(ensemble, group, kles, ranks, Path(tempfile.mkdtemp()))

    def expand(name: str) -> int:
        field, basis = ensemble.outputs[name], outputs[name]
        steps = range(field.grid.steps)
        scores = decompose_output(index, field, group, steps, Decomposition.of(basis), seed)
        kle = output_kle(name, scores, basis)
        output_modes(field, group, kle, steps, Path(tempfile.mkdtemp()))
        return size_of(kle.box) * len(steps)

    encode()  # once unmeasured, to load the solver's libraries and the files
    encoder, *spent = _measured(encode)
    cells = sum(math.prod(field.grid.shape) for field in ensemble.inputs.values())
    return GroupCosts(
        len(group.train),
        sum(scores.shape[1] for scores in encoder.scores),
        Cost(cells, *spent),
        {name: Cost(*_measured(partial(expand, name))) for name in outputs},
        _input_errors(index, group, encoder),
    )


def _measured[T](work: Callable[[], T]) -> tuple[T, float, float]:
    """The result, its seconds, and the most gigabytes that were resident."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    try:
        with serial_blas():  # threads that wait on a busy core would be all that is measured
            return work(), time.perf_counter() - start, max(sizes) / 1e9
    finally:
        done.set()


def _input_errors(index: Index, group: Group, encoder: Encoder) -> dict[str, tuple[float, float]]:
    if not len(group.test):
        return dict.fromkeys(encoder.fields, (math.nan, math.nan))
    scores, errors = encoder.encode(index.ensemble, group.test), {}
    for name, modes in encoder.fields.items():
        field = index.ensemble.inputs[name]
        patch = modes.block.patch(0, window := everything(field.grid.shape))
        anomalies = (
            field.read(group.test, slice(0, 1), window).reshape(len(group.test), -1) - patch.mean
        )
        left = anomalies - patch.anomalies(scores[modes.kle]) / modes.scale
        own, mean = (
            np.sqrt(np.nanmean(e**2, axis=1, dtype=float)).mean() for e in (left, anomalies)
        )
        errors[name] = float(own), float(mean)
    return errors
