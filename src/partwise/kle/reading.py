"""A field's steps, read by this job's threads or by the workers of a dask cluster."""

import dataclasses
import math
import tempfile
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from partwise import storage
from partwise.data import staging
from partwise.data.field import Field, StepReader
from partwise.data.tiles import (
    TILE_VALUES,
    Window,
)
from partwise.parallel import cluster, on_workers


def read_steps(field: Field, runs: np.ndarray, steps: range) -> Iterator[tuple[int, StepReader]]:
    """`Field.steps`. On a cluster the readers hold no data, so each worker reads its own tiles."""
    if not cluster():
        yield from field.steps(runs, steps)
        return
    with tempfile.TemporaryDirectory() as folder:
        # As a file, since a field of many files is too large to send with every task.
        storage.save(_anchored(field), stored := Path(folder, "field").resolve())
        read, shape, order = partial(_read, stored), field.grid.shape, field.file_order(runs)
        if not (unit := field.unit()):
            yield from ((step, partial(staging.step_in_place, read, runs, step)) for step in steps)
            return
        for batch in staging.batches(steps, len(runs) * math.prod(shape), TILE_VALUES, unit):
            yield from staging.staged(
                read, runs, order, batch, shape, unit, on_workers, stored.parent
            )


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


_loaded = lru_cache(8)(storage.load)


def _read(stored: Path, runs: np.ndarray, steps: slice, window: Window) -> np.ndarray:
    return _loaded(stored).read(runs, steps, window)
