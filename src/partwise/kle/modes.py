"""The second pass over the data: the training mean and the kept modes, written as they come."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np

from partwise.data.ensemble import Ensemble, Group
from partwise.data.field import Field, StepReader
from partwise.data.tiles import (
    CACHE_VALUES,
    TILE_VALUES,
    Window,
    everything,
    overlap,
    pieces,
    shape_of,
    size_of,
    tiles,
    within,
)
from partwise.kle.expansions import InputKLE, OutputKLE
from partwise.kle.weights import cell_weights
from partwise.parallel import in_order, progress
from partwise.storage import appending, read_array
from partwise.surrogate.basis import ModeBlock
from partwise.surrogate.encoder import Encoder, FieldModes


def output_modes(
    field: Field, group: Group, kle: OutputKLE, steps: range, folder: Path
) -> ModeBlock:
    """An output's mean and modes at these steps, mapped from new files in `folder`."""
    dtype = _precision(kle.rounding, kle.variance - kle.eigenvalues.sum())
    return _write(field, group.train, steps, kle.duals, kle.box, dtype, folder)


def input_modes(
    ensemble: Ensemble, group: Group, kles: Sequence[InputKLE], ranks: Sequence[int], folder: Path
) -> Encoder:
    """The inputs' means and leading modes, mapped from new files in `folder`."""
    fields: dict[str, FieldModes] = {}
    for number, (kle, rank) in enumerate(zip(kles, ranks, strict=True)):
        dtype = _precision(kle.rounding, kle.eigenvalues[rank - 1])
        for name, weights, scale, duals in zip(
            kle.names, kle.weights, kle.scales, kle.duals, strict=True
        ):
            field = ensemble.inputs[name]
            box, place = everything(field.grid.shape), folder / str(len(fields))
            block = _write(field, group.train, range(1), duals[None, :, :rank], box, dtype, place)
            volumes = cell_weights(ensemble, weights, field, group.train[0]) if weights else None
            fields[name] = FieldModes(block, float(scale), volumes, number)
    kept = [kle.scores[: len(group.train), :rank] for kle, rank in zip(kles, ranks, strict=True)]
    return Encoder(fields, tuple(kept))


def _precision(rounding: float, smallest_variance: float) -> np.dtype:
    """float32, unless its rounding would show beside the smallest variance that matters."""
    return np.dtype(np.float32 if rounding < 0.01 * smallest_variance else np.float64)


def _write(
    field: Field,
    train: np.ndarray,
    steps: range,
    duals: Annotated[np.ndarray, "step train mode"],
    box: Window,
    dtype: np.dtype,
    folder: Path,
) -> ModeBlock:
    grid, modes = field.grid, duals.shape[2]
    windows = tiles(everything(grid.shape), TILE_VALUES // (len(train) + modes))
    folder.mkdir(parents=True, exist_ok=True)
    with (
        appending(folder / "mean.npy", (len(steps), *grid.shape), dtype) as append_mean,
        appending(folder / "modes.npy", (len(steps), *shape_of(box), modes), dtype) as append_modes,
    ):
        for step, read in progress(field.steps(train, steps), f"modes of {field.name}", len(steps)):
            work = partial(_combine, read, box, duals[step].astype(dtype))
            for mean, shapes in in_order(work, windows):
                append_mean(mean)
                append_modes(shapes)
    return ModeBlock(
        steps.start, box, read_array(folder / "mean.npy"), read_array(folder / "modes.npy")
    )


def _combine(
    read: StepReader,
    box: Window,
    duals: Annotated[np.ndarray, "train mode"],
    window: Window,
) -> tuple[Annotated[np.ndarray, "*window"], Annotated[np.ndarray, "cell mode"]]:
    """The mean in `window`, and the modes in its part of the box."""
    inside = overlap(window, box)
    modes = np.empty((size_of(inside), duals.shape[1]), duals.dtype)
    if inside == window:
        mean = np.empty(shape_of(window), duals.dtype)
    else:  # outside the box all training runs agree, so one of them is the mean
        mean = read(window, first_only=True).reshape(shape_of(window)).astype(duals.dtype)
    if not len(modes):
        return mean, modes

    tile, average = read(inside), np.empty(len(modes), duals.dtype)
    shares = np.full(len(tile), 1 / len(tile), duals.dtype)
    for part in pieces(len(modes), CACHE_VALUES // len(tile)):
        first = tile[0, part]
        x = np.subtract(tile[:, part], first, dtype=duals.dtype)  # duals sum to zero
        average[part] = first + shares @ x
        np.matmul(x.T, duals, out=modes[part])
    modes[np.isnan(average)] = 0
    mean[within(inside, window)] = average.reshape(shape_of(inside))
    return mean, modes
