"""The first pass over a DeepONet's output: the training runs' mean and spread at every point."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from partwise.data.checks import count_faults, first_reading, refuse_bad_outputs
from partwise.data.ensemble import Group, Index
from partwise.data.field import Field, StepReader
from partwise.data.tiles import CACHE_VALUES, TILE_VALUES, Window, everything, pieces, tiles
from partwise.kle.reading import read_steps
from partwise.parallel import on_workers, progress
from partwise.storage import read_array, writing
from partwise.surrogate.basis import ModeBlock


def output_moments(
    index: Index, field: Field, group: Group, steps: range, folder: Path
) -> ModeBlock:
    """A block whose one mode is the standard deviation, mapped from new files in `folder`."""
    grid, runs, dtype = field.grid, group.runs, np.dtype(field.grid.dtype)
    windows = tiles(everything(grid.shape), TILE_VALUES // len(runs))
    folder.mkdir(parents=True, exist_ok=True)
    with (
        writing(folder / "mean.npy", (len(steps), *grid.shape), dtype) as write_mean,
        writing(folder / "spread.npy", (len(steps), 1, *grid.shape), dtype) as write_spread,
    ):
        readers = first_reading(index, field, group, read_steps(field.screened(), runs, steps))
        written, bare = 0, replace(field, pieces=(), places=field.places[:0])  # light to send
        for _, read in progress(readers, f"reading {field.name}", len(steps)):
            for found in on_workers(partial(_moments, bare, len(group.train), read), windows):
                if found is None:
                    refuse_bad_outputs(index, field, group)
                write_mean(written, found[0])
                written = write_spread(written, found[1])
    arrays = read_array(folder / "mean.npy"), read_array(folder / "spread.npy")
    return ModeBlock(steps.start, everything(grid.shape), *arrays)


def _moments(field: Field, train: int, read: StepReader, window: Window) -> np.ndarray | None:
    """The mean and the spread, which is 0 in inactive cells. None if some run has a bad value."""
    values = read(window)
    if count_faults(field, values).any():
        return None
    found = np.empty((2, values.shape[1]))
    with np.errstate(over="ignore", invalid="ignore"):
        for cells in pieces(values.shape[1], max(CACHE_VALUES // 4 // train, 64)):
            x = np.subtract(values[:train, cells], values[0, cells], dtype=float)  # nothing cancels
            shift = x.mean(axis=0)
            variance = np.einsum("rc,rc->c", x, x) / train - shift**2
            found[:, cells] = values[0, cells] + shift, np.sqrt(variance.clip(0))
    found[1, np.isnan(values[0])] = 0
    return found if np.isfinite(found[1]).all() else None
