"""One input or output across all runs, read a window at a time."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal, Protocol

import numpy as np

from partwise.data import staging
from partwise.data.arrays import Array, MappedArray
from partwise.data.decoders import OPEN_FILES
from partwise.data.grid import Grid
from partwise.data.marks import find_mark
from partwise.data.tiles import (
    Window,
    copy_across,
    everything,
    shape_of,
    sliced,
)
from partwise.errors import PartwiseError
from partwise.parallel import in_order
from partwise.schema.dataset import Input, Variable
from partwise.storage import stored

TRANSFORMS = {"log": np.log, "log10": np.log10, "sqrt": np.sqrt}
_HELD_VALUES = 1 << 24  # steps that are this small together are read in one go
_MAPPED_RUNS = 16  # the kernel may map 2 MB around each touch, so few runs share a mapping


class StepReader(Protocol):
    def __call__(
        self, window: Window, first_only: bool = False
    ) -> Annotated[np.ndarray, "run cell"]:
        """One step of the runs, or of the first of them. The result must not be changed."""


@stored
@dataclass(frozen=True)
class Piece:
    """A field's share of one file."""

    values: Array
    minus: Array | None
    select: dict[str, int | slice]
    """Positions in the file. Slices have a start, a stop and a positive step."""
    file: str


@stored
@dataclass(frozen=True)
class Field:
    name: str
    recipe: Variable
    grid: Grid
    sample_dim: str
    pieces: tuple[Piece, ...]
    places: Annotated[np.ndarray, "run 2"]
    """Each run's piece, and its position along that piece's sample dimension."""
    marks: Literal["", "refuse", "mask"] = ""
    """What to do at a value such as -99. Looking costs time, so only a first reading does."""
    derived: bool = False
    """Whether a feature made it."""

    @property
    def key(self) -> str:
        """Its place in a data set of the config."""
        return f"{'inputs' if isinstance(self.recipe, Input) else 'outputs'}.{self.name}"

    def file(self, run: int) -> str:
        return self.pieces[self.places[run, 0]].file

    def raw(self) -> Field:
        """The values as the files hold them."""
        pieces = tuple(replace(piece, minus=None) for piece in self.pieces)
        return replace(self, recipe=Variable(missing=self.recipe.missing), pieces=pieces)

    def screened(self, marks: Literal["refuse", "mask"] = "refuse") -> Field:
        return replace(self, marks=marks) if self.recipe.missing is None else self

    @property
    def has_own_cells(self) -> bool:
        """Whether the runs' active cells differ or, for their geometry, their corners."""
        first = self.pieces[0].values.footprint
        return any(piece.values.footprint != first for piece in self.pieces[1:])

    @property
    def varies(self) -> bool:
        """For a mask or the geometry: whether each run has its own."""
        return self.has_own_cells or self.sample_dim in self.pieces[0].values.dims

    def filled(self, fill: bool = True) -> Field:
        """With each run's inactive cells read as its nearest active ones, or again as NaN."""
        filled = (
            replace(p, values=p.values.filled(fill), minus=p.minus and p.minus.filled(fill))
            for p in self.pieces
        )
        return replace(self, pieces=tuple(filled))

    def untransformed(self) -> Field:
        if not isinstance(self.recipe, Input):
            return self
        return replace(self, recipe=replace(self.recipe, transform="none"))

    def read(
        self, runs: np.ndarray, steps: slice, window: Window
    ) -> Annotated[np.ndarray, "run step *window"]:
        """These runs' values, with NaN where there are none."""
        grid = self.grid
        order = (self.sample_dim, grid.time_dim or "", *grid.dims)
        wanted = dict(zip(order[1:], (steps, *window), strict=True))
        out = np.empty((len(runs), *shape_of((steps, *window))), grid.dtype)
        for piece, targets, rows in self._stretches(runs):
            index = _composed(piece.select, wanted)
            index[self.sample_dim] = slice(rows[0], rows[-1] + 1)
            in_place = bool((np.diff(targets) == 1).all())
            block = out[targets[0] : targets[-1] + 1] if in_place else out[targets]
            self._tidy(piece, _fill(block, piece.values, index, order, rows))
            if piece.minus:
                block -= self._tidy(
                    piece, _fill(np.empty_like(block), piece.minus, index, order, rows)
                )
            self._transform(block)
            if not in_place:
                out[targets] = block
        return out

    def steps(self, runs: np.ndarray, steps: range) -> Iterator[tuple[int, StepReader]]:
        """Each step with a reader of its windows, valid until the next step is asked for.

        Large plain steps are read in place. Small ones are read together, and chunked ones are
        decoded once, to a scratch file if they do not fit in memory.
        """
        grid, unit = self.grid, self.unit()
        size = len(runs) * math.prod(grid.shape)
        if not unit and size > _HELD_VALUES // 2:
            for step in steps:
                yield step, partial(staging.step_in_place, self.read, runs, step)
            return
        for batch in staging.batches(steps, size, _HELD_VALUES, unit):
            if size * len(batch) > _HELD_VALUES:
                each = in_order if staging.is_small(unit) else map
                order = self.file_order(runs)
                yield from staging.staged(self.read, runs, order, batch, grid.shape, unit, each)
                continue
            rising = batch if batch.step > 0 else batch[::-1]
            held = self.read(runs, sliced(rising), everything(grid.shape))
            for step in batch:
                yield step, partial(_window_of, held[:, rising.index(step)])

    def file_order(self, runs: np.ndarray) -> np.ndarray:
        """The positions in `runs`, in the order in which the files hold them."""
        return np.lexsort(self.places[runs].T[::-1])

    def unit(self) -> tuple[int, ...]:
        """The block of runs, steps and cells that is best read whole, or () if any will do."""
        grid = self.grid
        if len({p.file for p in self.pieces if p.values.opens}) > OPEN_FILES:
            return (1, grid.steps, *grid.shape)  # files would be opened again for every tile
        for array in (piece.values for piece in self.pieces):
            if array.chunks:
                chunks = dict(zip(array.dims, array.chunks, strict=True))
                return tuple(
                    chunks.get(d or "", 1) for d in (self.sample_dim, grid.time_dim, *grid.dims)
                )
        return ()

    def _stretches(self, runs: np.ndarray) -> Iterator[tuple[Piece, np.ndarray, np.ndarray]]:
        """Runs that are read together: their piece, their places in `runs` and their rows."""
        order = self.file_order(runs)
        numbers, rows = self.places[runs[order]].T
        array = self.pieces[0].values
        skips = np.diff(rows) != 1
        if isinstance(array, MappedArray) and not array.chunks:
            skips |= np.diff(order) != 1
            if math.prod(array.shape) > _HELD_VALUES:
                skips |= rows[1:] % _MAPPED_RUNS == 0
        elif array.chunks and self.sample_dim in array.dims:
            skips &= np.diff(rows // array.chunks[array.dims.index(self.sample_dim)]) != 0
        ends = np.flatnonzero(skips | (np.diff(numbers) != 0)) + 1
        for start, stop in itertools.pairwise([0, *ends, len(runs)]):
            yield self.pieces[numbers[start]], order[start:stop], rows[start:stop]

    def _tidy(self, piece: Piece, values: np.ndarray) -> np.ndarray:
        _mask(values, self.recipe.missing or ())
        while self.marks and (mark := find_mark(values)) is not None:
            if self.marks == "refuse":
                written = str(np.float32(mark)).removesuffix(".0")
                raise PartwiseError(
                    f"{piece.file}: {self.name} holds {written}, which looks like a mark for no "
                    f"value.\nSet {self.key}.missing: {written} or, if it is real, missing: []."
                )
            _mask(values, (mark,))
        return values

    def _transform(self, values: np.ndarray) -> None:
        if not isinstance(self.recipe, Input):
            return
        if self.recipe.floor is not None:
            np.maximum(values, self.recipe.floor, out=values)
        if self.recipe.transform in TRANSFORMS:
            with np.errstate(divide="ignore", invalid="ignore"):  # `checks` names such values
                TRANSFORMS[self.recipe.transform](values, out=values)


def _composed(select: dict[str, int | slice], wanted: dict[str, slice]) -> dict[str, int | slice]:
    """Positions within a selection, as positions in the file."""
    index = {**wanted, **select}
    for dim, kept in select.items():
        if isinstance(kept, slice) and dim in wanted:
            index[dim] = sliced(range(kept.start, kept.stop, kept.step)[wanted[dim]])
    return index


def _fill(
    out: np.ndarray,
    array: Array,
    index: dict[str, int | slice],
    order: tuple[str, ...],
    rows: np.ndarray,
) -> np.ndarray:
    values = array.read(index, order)
    copy_across(out, values[rows - rows[0]] if len(values) > len(rows) else values)
    _mask(out, array.missing)
    return out


def _mask(values: np.ndarray, missing: tuple[float, ...]) -> None:
    for value in missing:
        with np.errstate(over="ignore"):
            holes = values == value
            if (
                values.dtype != np.float32
                and value != (rounded := float(np.float32(value)))
                and math.isfinite(rounded)
            ):
                holes |= values == rounded  # it may have passed through float32
        if holes.any():
            values[holes] = np.nan


def _window_of(step: np.ndarray, window: Window, first_only: bool = False) -> np.ndarray:
    block = step[(slice(1 if first_only else None), *window)]
    return block.reshape(len(block), -1)
