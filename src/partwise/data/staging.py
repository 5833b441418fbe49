"""Steps of chunked data that are too large for memory, decoded once to scratch files.

Each block goes to a file of its own, so threads, or workers on other nodes, write side by side.
"""

import math
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np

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

Read = Callable[[np.ndarray, slice, Window], Annotated[np.ndarray, "run step *window"]]
Block = tuple[Path, Window]


def batches(steps: range, size: int, room: int, unit: tuple[int, ...]) -> Iterator[range]:
    """Steps that fit in `room` together, or that share chunks. A step has `size` values."""
    direction = 1 if steps.step > 0 else -1
    (length,) = tile_shape((len(steps),), room // size, unit[1:2])
    for part in pieces(len(steps), length)[::direction]:
        yield steps[::direction][part][::direction]


def staged(
    read: Read,
    runs: np.ndarray,
    in_file_order: np.ndarray,
    steps: range,
    shape: tuple[int, ...],
    unit: tuple[int, ...],
    each: Callable[[Callable[[Any], None], Iterable[Any]], Iterable[None]],
    folder: Path | None = None,
) -> Iterator[tuple[int, Any]]:
    """Each of a batch's steps, with its reader. `each` maps the decoding over the blocks."""
    rising = steps if steps.step > 0 else steps[::-1]
    windows = tiles(everything((len(runs), len(rising), *shape)), TILE_VALUES, unit)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        blocks = [(Path(scratch, f"{n}.npy"), window) for n, window in enumerate(windows)]
        list(each(partial(_decode, read, runs[in_file_order], rising), blocks))
        for step in steps:
            place = rising.index(step)
            own = [(file, w) for file, w in blocks if w[1].start <= place < w[1].stop]
            yield step, partial(_gathered, in_file_order, own, place)


def step_in_place(
    read: Read, runs: np.ndarray, step: int, window: Window, first_only: bool = False
) -> Annotated[np.ndarray, "run cell"]:
    runs = runs[:1] if first_only else runs
    return read(runs, slice(step, step + 1), window).reshape(len(runs), -1)


def is_small(unit: tuple[int, ...]) -> bool:
    """Whether several threads may each hold a block."""
    return math.prod(unit) <= TILE_VALUES


def _decode(read: Read, runs: np.ndarray, steps: range, block: Block) -> None:
    file, (some, part, *window) = block
    own = steps[part]
    np.save(file, read(runs[some], slice(own.start, own.stop, own.step), tuple(window)))


def _gathered(
    rows: np.ndarray, blocks: list[Block], place: int, window: Window, first_only: bool = False
) -> Annotated[np.ndarray, "run cell"]:
    values = None
    for file, (some, part, *cells) in blocks:
        inside = overlap(window, tuple(cells))
        if size_of(inside) and (not first_only or 0 in rows[some]):
            stored = np.load(file, mmap_mode="r")
            if values is None:
                values = np.empty((len(rows), *shape_of(window)), stored.dtype)
            source: Any = (slice(None), place - part.start, *within(inside, tuple(cells)))
            target: Any = (rows[some], *within(inside, window))
            values[target] = stored[source]
    assert values is not None
    values = values[:1] if first_only else values
    return values.reshape(len(values), -1)
