"""The second pass over the data: the training mean and the kept modes, written as they come."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np

from partwise.data.ensemble import Ensemble, Group
from partwise.data.field import Field, StepReader
from partwise.data.tiles import (
    TILE_VALUES,
    Window,
    everything,
    overlap,
    shape_of,
    size_of,
    tiles,
    within,
)
from partwise.kle.expansions import InputKLE, OutputKLE
from partwise.kle.reading import read_steps
from partwise.parallel import on_workers, progress
from partwise.storage import read_array, writing
from partwise.surrogate.basis import ModeBlock
from partwise.surrogate.encoder import Encoder, FieldModes


def output_modes(
    field: Field, group: Group, kle: OutputKLE, steps: range, folder: Path
) -> ModeBlock:
    """An output's mean and modes at these steps, mapped from new files in `folder`."""
    truncated = kle.variance - kle.eigenvalues.sum()
    # The sums and the mean are as large as the values, but the modes only as their variations.
    dtype = _precision(kle.rounding, truncated)
    stored = _precision(np.finfo(np.float32).eps.item() ** 2 * kle.variance, truncated)
    return _write(field, group.train, steps, kle.duals, kle.box, dtype, stored, folder)


def input_modes(
    ensemble: Ensemble, group: Group, kles: Sequence[InputKLE], ranks: Sequence[int], folder: Path
) -> Encoder:
    """The inputs' means and leading modes, mapped from new files in `folder`."""
    fields: dict[str, FieldModes] = {}
    for number, (kle, rank) in enumerate(zip(kles, ranks, strict=True)):
        # An error in a small mode is multiplied by the largest score when a run is projected.
        largest, smallest = kle.eigenvalues[[0, rank - 1]]
        dtype = _precision(kle.rounding * largest / smallest, smallest)
        for name, weights, scale, duals in zip(
            kle.names, kle.weights, kle.scales, kle.duals, strict=True
        ):
            field = ensemble.inputs[name]
            box, place = everything(field.grid.shape), folder / str(len(fields))
            block = _write(
                field, group.train, range(1), duals[None, :, :rank], box, dtype, dtype, place
            )
            fields[name] = FieldModes(block, float(scale), weights, number)
    kept = [kle.scores[: len(group.train), :rank] for kle, rank in zip(kles, ranks, strict=True)]
    return Encoder(fields, tuple(kept))


def _precision(rounding: float, smallest_variance: float) -> np.dtype:
    """float32, unless its rounding would show beside the smallest variance that matters."""
    in_range = 1e-20 < smallest_variance < 1e20  # beyond, float32 cannot hold the squared errors
    return np.dtype(np.float32 if in_range and rounding < 0.002 * smallest_variance else np.float64)


def _write(
    field: Field,
    train: np.ndarray,
    steps: range,
    duals: Annotated[np.ndarray, "step train mode"],
    box: Window,
    dtype: np.dtype,
    modes_dtype: np.dtype,
    folder: Path,
) -> ModeBlock:
    grid, modes = field.grid, duals.shape[2]
    windows = tiles(everything(grid.shape), TILE_VALUES // (len(train) + modes))
    folder.mkdir(parents=True, exist_ok=True)
    with (
        writing(folder / "mean.npy", (len(steps), *grid.shape), dtype) as write_mean,
        writing(
            folder / "modes.npy", (len(steps), modes, *shape_of(box)), modes_dtype
        ) as write_modes,
    ):
        # Backwards, since what the first pass read last is the likeliest to be in the page cache.
        backwards = read_steps(field, train, steps[::-1])
        for step, read in progress(backwards, f"modes of {field.name}", len(steps)):
            mean_at = steps.index(step) * math.prod(grid.shape)
            modes_at = (steps.index(step) * modes + np.arange(modes)) * size_of(box)
            shares = np.vstack([np.full(len(train), 1 / len(train)), duals[step].T]).astype(dtype)
            for mean, shapes in on_workers(partial(_combine, read, box, shares), windows):
                mean_at = write_mean(mean_at, mean)
                for mode, shape in enumerate(shapes):
                    modes_at[mode] = write_modes(modes_at[mode], shape)
    arrays = (read_array(folder / "mean.npy"), read_array(folder / "modes.npy"))
    return ModeBlock(steps.start, box, *arrays)


def _combine(
    read: StepReader, box: Window, shares: Annotated[np.ndarray, "1+mode train"], window: Window
) -> tuple[Annotated[np.ndarray, "*window"], Annotated[np.ndarray, "mode cell"]]:
    """The mean in `window`, and the modes in its part of the box.

    Duals sum to zero, so the runs need no centring; `_precision` has allowed for its absence.
    """
    inside = overlap(window, box)
    if inside == window:
        mean = np.empty(shape_of(window), shares.dtype)
    else:  # outside the box all training runs agree, so one of them is the mean
        mean = read(window, first_only=True).reshape(shape_of(window)).astype(shares.dtype)
    if not size_of(inside):
        return mean, np.empty(0)
    combined = shares @ read(inside).astype(shares.dtype, copy=False)
    mean[within(inside, window)] = combined[0].reshape(shape_of(inside))
    if (inactive := np.isnan(combined[0])).any():
        np.copyto(combined, 0, where=inactive)
    return mean, combined[1:]
