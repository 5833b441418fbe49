"""Cuts through one test run and its prediction, small enough to keep for the report."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.data.field import Field
from partwise.data.tiles import TILE_VALUES, Window, everything, shape_of, tiles
from partwise.storage import stored
from partwise.surrogate.corrector import Corrections
from partwise.surrogate.model import OutputModel

_MOST_POINTS = 1000  # along an axis
_MOST_SECTIONS = 3


@stored
@dataclass(frozen=True)
class Section:
    """A line or a plane, and the position in each other dimension."""

    dims: tuple[str, ...]
    positions: tuple[np.ndarray, ...]
    """Where along each of `dims` the values lie."""
    at: dict[str, int]
    reference: np.ndarray
    prediction: np.ndarray


def cut_sections(
    field: Field,
    run: int,
    model: OutputModel,
    coefficients: Annotated[np.ndarray, "latent"],
    step: int,
    corrections: Corrections | None,
) -> tuple[Section, ...]:
    """Planes through the cell in which the run departs most from the training mean at `step`."""
    grid, runs, field = field.grid, np.array([run]), field.filled(False)
    dims, shape = (grid.time_dim or "", *grid.dims), (grid.steps, *grid.shape)
    point = (step, *_most_unusual_cell(field, runs, model, step))
    space = [axis for axis in range(1, len(shape)) if shape[axis] > 1]
    planes: Sequence[tuple[int, ...]]
    if len(space) < 2:
        planes = [tuple(axis for axis in (0, *space) if shape[axis] > 1)]
    else:
        longest = sorted(sorted(space, key=lambda axis: -shape[axis])[:_MOST_SECTIONS])
        planes = list(itertools.combinations(longest, 2))[::-1]

    box = (slice(0, grid.steps), *_with_margin(model.basis.block(step).box, grid.shape))
    sections = []
    for plane in filter(None, planes):
        cut = tuple(box[a] if a in plane else slice(p, p + 1) for a, p in enumerate(point))
        thinned = tuple(slice(None, None, math.ceil(size / _MOST_POINTS)) for size in shape_of(cut))
        rows: list[list[np.ndarray]] = [[], []]
        for time in range(cut[0].start, cut[0].stop)[thinned[0]]:
            steps = slice(time, time + 1)
            pair = (
                field.read(runs, steps, cut[1:]),
                model.predict_block(coefficients[None], steps, cut[1:], corrections),
            )
            for kept, values in zip(rows, pair, strict=True):
                kept.append(values[0, 0][thinned[1:]].copy())
        positions = tuple(np.arange(cut[a].start, cut[a].stop)[thinned[a]] for a in plane)
        at = {dims[a]: p for a, p in enumerate(point) if a not in plane and dims[a]}
        reference, prediction = (np.reshape(kept, [len(p) for p in positions]) for kept in rows)
        prediction = np.where(np.isnan(reference), np.nan, prediction)
        sections.append(
            Section(tuple(dims[a] for a in plane), positions, at, reference, prediction)
        )
    return tuple(sections)


def _most_unusual_cell(
    field: Field, runs: np.ndarray, model: OutputModel, step: int
) -> tuple[int, ...]:
    block, found = model.basis.block(step), []
    for window in tiles(everything(field.grid.shape), TILE_VALUES):
        truth = field.read(runs, slice(step, step + 1), window)[0, 0]
        distance = np.nan_to_num(
            np.abs(truth - block.patch(step, window).mean.reshape(truth.shape)), nan=-1
        )
        place = np.unravel_index(distance.argmax(), distance.shape) if window else ()
        found.append(
            (distance.max(), tuple(int(w.start + p) for w, p in zip(window, place, strict=True)))
        )
        block.release()
    return max(found)[1]


def _with_margin(box: Window, shape: tuple[int, ...]) -> Window:
    """The box and a quarter more on each side, so that a small plume fills its picture."""
    return tuple(
        slice(max(0, part.start - size // 4 - 1), min(whole, part.stop + size // 4 + 1))
        if size
        else slice(0, whole)
        for part, size, whole in zip(box, shape_of(box), shape, strict=True)
    )
