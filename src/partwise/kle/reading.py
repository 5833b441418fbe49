"""A field's steps, read by this job's threads or by the workers of a dask cluster."""

from __future__ import annotations

import dataclasses
import math
import tempfile
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from partwise import storage
from partwise.data.field import Field, StepReader
from partwise.data.tiles import (
    TILE_VALUES,
    Window,
    everything,
    overlap,
    pieces,
    shape_of,
    size_of,
    tile_shape,
    tiles,
    within,
)
from partwise.parallel import cluster, on_workers


def read_steps(field: Field, runs: np.ndarray, steps: range) -> Iterator[tuple[int, StepReader]]:
    """`Field.steps`. On a cluster the readers hold no data, so each worker reads its own tiles."""
    if not cluster():
        yield from field.steps(runs, steps)
        return
    with tempfile.TemporaryDirectory() as folder:
        # As a file, since a field of many files is too large to send with every task.
        storage.save((_anchored(field), runs), stored := Path(folder, "field").resolve())
        if unit := field.unit():
            yield from _decoded(field, stored, len(runs), steps, unit)
        else:
            for step in steps:
                yield step, partial(_in_place, stored, step)


def _anchored(value: Any) -> Any:
    """A copy in which every `path` and `paths` is absolute: workers start in other folders."""
    if isinstance(value, tuple):
        return tuple(map(_anchored, value))
    if not dataclasses.is_dataclass(value) or isinstance(value, type):
        return value
    parts = {
        name: (_absolute if name in ("path", "paths") else _anchored)(getattr(value, name))
        for name in (field.name for field in dataclasses.fields(value))
    }
    return dataclasses.replace(value, **parts)


def _absolute(path: Any) -> Any:
    return tuple(map(_absolute, path)) if isinstance(path, tuple) else str(Path(path).absolute())


@lru_cache(8)
def _loaded(stored: Path) -> tuple[Field, np.ndarray, np.ndarray]:
    """The field, the runs, and the order in which its files hold them."""
    field, runs = storage.load(stored)
    return field, np.array(runs), np.lexsort(field.places[runs].T[::-1])


def _in_place(
    stored: Path, step: int, window: Window, first_only: bool = False
) -> Annotated[np.ndarray, "run cell"]:
    field, runs, _ = _loaded(stored)
    runs = runs[:1] if first_only else runs
    return field.read(runs, slice(step, step + 1), window).reshape(len(runs), -1)


def _decoded(
    field: Field, stored: Path, runs: int, steps: range, unit: tuple[int, ...]
) -> Iterator[tuple[int, StepReader]]:
    """Workers decode each chunk once, to files of their own: a shared one takes a single writer."""
    direction, shape = 1 if steps.step > 0 else -1, field.grid.shape
    (length,) = tile_shape((len(steps),), TILE_VALUES // (runs * math.prod(shape)), unit[1:2])
    for part in pieces(len(steps), length)[::direction]:
        batch = steps[::direction][part]
        blocks = tiles(everything((runs, len(batch), *shape)), TILE_VALUES, unit)
        with tempfile.TemporaryDirectory(dir=stored.parent) as folder:
            files = [(Path(folder, f"{number}.npy"), block) for number, block in enumerate(blocks)]
            list(on_workers(partial(_decode, stored, batch), files))
            for step in batch[::direction]:
                place = batch.index(step)
                own = [(file, b) for file, b in files if b[1].start <= place < b[1].stop]
                yield step, partial(_gathered, stored, own, place)


def _decode(stored: Path, batch: range, target: tuple[Path, Window]) -> None:
    (field, runs, in_file_order), (file, (some, part, *window)) = _loaded(stored), target
    steps = slice(batch[part].start, batch[part].stop, batch.step)
    values = field.read(runs[in_file_order[some]], steps, tuple(window))
    np.save(file, np.ascontiguousarray(values.swapaxes(0, 1)))


def _gathered(
    stored: Path,
    files: list[tuple[Path, Window]],
    place: int,
    window: Window,
    first_only: bool = False,
) -> Annotated[np.ndarray, "run cell"]:
    field, runs, in_file_order = _loaded(stored)
    values = np.empty((len(runs), *shape_of(window)), field.grid.dtype)
    for file, (some, part, *cells) in files:
        inside, rows = overlap(window, tuple(cells)), in_file_order[some]
        if size_of(inside) and (not first_only or 0 in rows):
            source: Any = (place - part.start, slice(None), *within(inside, tuple(cells)))
            target: Any = (rows, *within(inside, window))
            values[target] = np.load(file, mmap_mode="r")[source]
    values = values[:1] if first_only else values
    return values.reshape(len(values), -1)
