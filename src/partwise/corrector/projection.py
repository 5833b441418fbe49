"""Training runs in a few functions of time, and what a model's modes leave of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from partwise.data.field import Field
from partwise.data.tiles import (
    TILE_VALUES,
    Window,
    pieces,
    shape_of,
    size_of,
    spread_evenly,
    tiles,
    within,
)
from partwise.kle.spectrum import eigenpairs, modes_for_tolerance
from partwise.parallel import progress
from partwise.storage import release
from partwise.surrogate.basis import ModalBasis
from partwise.surrogate.corrector import Corrections
from partwise.surrogate.scene import (
    mapped_in_time_modes,
    mapped_series,
)

TIME_MODES, _TIME_TOLERANCE = 16, 3e-4
SAMPLED_RUNS, _SAMPLED_WINDOWS = 16, 8  # from which the time modes come
_FEWEST_MODES = 4
_LARGEST_CHUNK = 16  # in tiles: a larger one is decoded again for each part of it


@dataclass(frozen=True)
class Known:
    """Some training runs, and what the map makes of them."""

    field: Field
    inputs: dict[str, Field]
    runs: Annotated[np.ndarray, "run"]
    held: Annotated[np.ndarray, "run"]
    scores: Sequence[Annotated[np.ndarray, "run mode"]]
    basis: ModalBasis
    coefficients: Annotated[np.ndarray, "run latent"]

    @property
    def box(self) -> Window:
        return self.basis.blocks[0].box

    def mean(self, steps: range, window: Window) -> Annotated[np.ndarray, "step cell"]:
        blocks = [self.basis.block(step) for step in steps]
        found = np.array(
            [b.mean[s - b.first_step][window] for b, s in zip(blocks, steps, strict=True)]
        )
        for block in self.basis.blocks:
            block.release()
        return found.reshape(len(steps), -1)

    def anomalies(
        self, rows: np.ndarray, steps: range, window: Window
    ) -> Annotated[np.ndarray, "run step cell"]:
        values = self.field.read(self.runs[rows], slice(steps.start, steps.stop), window)
        found = values.reshape(len(rows), len(steps), -1) - self.mean(steps, window)
        np.copyto(found, 0, where=np.isnan(found))
        return found


def truncation_of(known: Known, most: int) -> Corrections | None:
    """What their coefficients leave of the runs, in as many time modes as `most` values hold."""
    shape, steps = (len(known.runs), *shape_of(known.box)), known.field.grid.steps
    if not 0 < math.prod(shape) * min(steps, _FEWEST_MODES) <= most:
        return None
    temporal, unit = time_modes(known, residual=True)
    temporal = temporal[:, : most // math.prod(shape)]
    fields = np.zeros((*shape, temporal.shape[1]))
    project(known, temporal / unit, fields)
    for some in pieces(len(fields), TILE_VALUES // fields[0].size):
        own = mapped_in_time_modes(
            known.basis, known.coefficients[some], temporal / unit, known.box
        )
        fields[some] -= own.reshape(fields[some].shape)
    size = float(np.abs(fields).max()) or 1.0
    return Corrections(known.box, temporal * unit * size, (fields / size).astype(np.float16))


def time_modes(known: Known, residual: bool) -> tuple[Annotated[np.ndarray, "step mode"], float]:
    """The leading functions of time in a sample of the targets, and the size of their factors."""
    steps, rows = range(known.field.grid.steps), spread_evenly(len(known.runs), SAMPLED_RUNS)
    windows = tiles(known.box, TILE_VALUES // (len(rows) * len(steps)))
    gram, count = np.zeros((len(steps), len(steps))), 0
    for window in (windows[n] for n in spread_evenly(len(windows), _SAMPLED_WINDOWS)):
        series = known.anomalies(rows, steps, window).astype(float)
        if residual:
            series -= mapped_series(known.basis, known.coefficients[rows], steps, window)
        gram += (series @ series.mT).sum(axis=0)
        count += len(rows) * size_of(window)
    if not gram.any():  # the sample has missed whatever varies
        return np.eye(len(steps))[:, -TIME_MODES:], 1.0
    powers, modes = eigenpairs(gram)
    rank = min(modes_for_tolerance(powers, _TIME_TOLERANCE, gram.trace()), TIME_MODES)
    return modes[:, :rank], math.sqrt(gram.trace() / count)


def project(known: Known, temporal: np.ndarray, out: np.ndarray) -> None:
    """Read every run once, in the blocks that its file prefers."""
    field, order = known.field, known.field.file_order(known.runs)
    whole = (slice(0, len(order)), slice(0, field.grid.steps), *known.box)
    unit = field.unit()
    if not unit or math.prod(unit) > _LARGEST_CHUNK * TILE_VALUES:
        unit = (min(len(order), 4), field.grid.steps, *[1] * len(known.box))
    for rows, steps, *cells in progress(tiles(whole, TILE_VALUES, unit), f"reading {field.name}"):
        window = tuple(cells)
        series = known.anomalies(order[rows], range(steps.start, steps.stop), window)
        found = series.mT @ temporal[steps].astype(series.dtype)
        place: Any = (order[rows], *within(window, known.box))
        out[place] += found.reshape(len(found), *shape_of(window), -1)
        release(out)
