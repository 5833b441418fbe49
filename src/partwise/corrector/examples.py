"""One more pass over an output: the training runs as the corrector sees them, in scratch files."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from partwise.corrector.cellwise import fit_cellwise
from partwise.corrector.projection import SAMPLED_RUNS, Known, project, time_modes
from partwise.data.tiles import (
    TILE_VALUES,
    Window,
    pieces,
    shape_of,
    size_of,
    tiles,
)
from partwise.kle.spectrum import reciprocal
from partwise.storage import release
from partwise.surrogate.scene import (
    Scene,
    lies_on,
    mapped_in_time_modes,
    read_box,
    three_axes,
)

_TRIMMED = 0.002  # of the variance, at each end of each axis
_MEAN_MODES = 2


@dataclass(frozen=True)
class Examples:
    scene: Scene
    cells: Annotated[np.ndarray, "run z y x channel"]
    context: Annotated[np.ndarray, "run feature"]
    targets: Annotated[np.ndarray, "run z y x time_mode"]
    """Departures from the mean or, in a residual scene, from the map's prediction."""
    mapped: Callable[[int], Annotated[np.ndarray, "z y x time_mode"]]
    release: Callable[[], None]


def gather_examples(
    known: Known, context: tuple[np.ndarray, ...], residual: bool, folder: Path
) -> Examples:
    """The box is the one in which the runs differ, less edges at which next to nothing happens."""
    temporal, unit = time_modes(known, residual)
    wide, runs, dims = known.box, len(known.runs), known.field.grid.dims

    def scratch(name: str, *shape: int) -> np.ndarray:
        return np.lib.format.open_memmap(folder / f"{name}.npy", "w+", np.float32, (runs, *shape))

    stored = scratch("targets", *shape_of(wide), temporal.shape[1])
    project(known, temporal / unit, stored)
    mapped = scratch("mapped", *stored.shape[1:])
    variance, mapped_power = np.zeros(shape_of(wide)), 0.0
    for part in pieces(runs, 4 * TILE_VALUES // stored[0].size):
        if len(rows := np.arange(runs)[part][known.held[part] | residual]):
            found = mapped_in_time_modes(
                known.basis, known.coefficients[rows], temporal / unit, wide
            )
            mapped[rows] = found = found.reshape(len(rows), *stored.shape[1:])
            mapped_power += float(np.vecdot(found[..., 0].ravel(), found[..., 0].ravel()))
            if residual:
                stored[rows] -= found
        variance += np.vecdot(stored[part], stored[part]).sum(axis=0) / runs
        release(stored)
        release(mapped)

    kept = _trimmed(variance)
    box = tuple(slice(w.start + k.start, w.start + k.stop) for w, k in zip(wide, kept, strict=True))
    shape = (runs, *three_axes(box), -1)
    targets, trimmed = (array[:, *kept].reshape(shape) for array in (stored, mapped))
    variance, (means, spreads) = variance[kept].reshape(shape[1:4]), _input_moments(known, box)
    arrays = [stored, mapped]

    def release_all() -> None:
        for array in arrays:
            if array.nbytes > 16 * TILE_VALUES:
                release(array)

    def departures(name: str, row: int) -> np.ndarray:
        values = read_box(known.inputs[name], known.runs[row : row + 1], dims, box)[0]
        return np.nan_to_num(values - means[name]).astype(float)

    derived = [name for name in means if known.inputs[name].derived and not residual]
    if cellwise := fit_cellwise(derived, departures, targets, release_all):
        variance[:] = 0
        for row in range(runs):
            trimmed[row] -= (guess := cellwise[1](row))
            targets[row] -= guess
            variance += np.vecdot(targets[row], targets[row]) / runs
            release_all()
    spread = np.sqrt(variance)[..., None]
    powers = sum(np.square(run).sum(axis=(0, 1, 2)) for run in targets[:SAMPLED_RUNS])
    scene = Scene(
        box=box,
        dims=dims,
        temporal=temporal,
        unit=unit,
        means=means,
        spreads=spreads,
        context=context,
        fixed=_fixed_channels(known, box, temporal, spread, means, spreads),
        scale=np.sqrt(spread * _rms(spread)).astype(np.float32),
        spectrum=((powers * reciprocal(np.max(powers))) ** 0.25).astype(np.float32),
        residual=residual,
        mapped_scale=math.sqrt(mapped_power / (runs * size_of(wide))) or 1.0,
        cellwise=cellwise[0] if cellwise else None,
    )
    arrays.append(cells := scratch("cells", *scene.shape, scene.channels))
    for row, run in enumerate(known.runs):
        cells[row] = scene.cells(known.inputs, run, trimmed[row])
        release_all()
    features = scene.features(known.scores)
    return Examples(scene, cells, features, targets, trimmed.__getitem__, release_all)


def _trimmed(variance: np.ndarray) -> Window:
    """A cell of margin remains, since the inputs next to a cell matter to it."""
    kept = []
    for axis, size in enumerate(variance.shape):
        shares = np.moveaxis(variance, axis, 0).reshape(size, -1).sum(axis=1)
        ends = [int((own.cumsum() < _TRIMMED * own.sum()).sum()) for own in (shares, shares[::-1])]
        kept.append(slice(max(ends[0] - 1, 0), size - max(ends[1] - 1, 0)))
    return tuple(kept)


def _input_moments(known: Known, box: Window) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Each input's mean in each cell, and its spread about those. Constant ones are left out."""
    means, spreads, grid = {}, dict[str, Any](), known.field.grid
    for name, field in known.inputs.items():
        if lies_on(field, grid):
            first = read_box(field, known.runs[:1], grid.dims, box)[0].astype(float)
            sums = np.zeros((2, *first.shape))
            for part in pieces(len(known.runs), TILE_VALUES // first.size):
                values = read_box(field, known.runs[part], grid.dims, box) - first
                sums += values.sum(axis=0), np.square(values).sum(axis=0)
            shift, square = sums / len(known.runs)
            if spread := math.sqrt((own := np.nan_to_num(square - shift**2).clip(0)).mean()):
                means[name], spreads[name] = (first + shift).astype(field.grid.dtype), spread
                if field.derived:  # it is like the output, and so is scaled like it
                    spreads[name] = np.sqrt((np.sqrt(own) + 0.02 * spread) * spread).astype("f4")
    return means, spreads


def _fixed_channels(
    known: Known,
    box: Window,
    temporal: np.ndarray,
    spread: Annotated[np.ndarray, "z y x 1"],
    means: dict[str, np.ndarray],
    spreads: dict[str, Any],
) -> Annotated[np.ndarray, "z y x channel"]:
    """The network has no coordinates, so that it can be mirrored. These tell it where it is."""
    steps, shape = range(len(temporal)), three_axes(box)
    varying = temporal[:, : min(_MEAN_MODES, len(steps) - 1)]
    factors = np.column_stack([np.full(len(steps), 1 / len(steps)), varying - varying.mean(axis=0)])
    parts = [known.mean(steps, w).T @ factors for w in tiles(box, TILE_VALUES // len(steps))]
    level, *changes = np.concatenate(parts).T.reshape(-1, *shape)
    active, relative = ~np.isnan(level), spread[..., 0] / _rms(spread)
    level = level - level[active].mean()
    channels = [
        *(
            (mean - np.nan_to_num(mean).sum() / max(np.isfinite(mean).sum(), 1)) / spreads[name]
            for name, mean in means.items()
        ),
        level / _rms(level),
        *(change / _rms(changes[0]) for change in changes),
        relative,
        np.log(relative + 0.02),
        active,
    ]
    return np.arcsinh(np.nan_to_num(np.stack(channels, axis=-1))).astype(np.float32)


def _rms(values: np.ndarray) -> float:
    return math.sqrt(np.mean(np.nan_to_num(values) ** 2)) or 1.0
