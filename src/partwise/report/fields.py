"""Sections through a field: the reference, the prediction and their difference."""

from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from partwise.data.grid import Grid
from partwise.data.orientation import points_down
from partwise.evaluation.sections import Section
from partwise.report.style import BLUE, ORANGE, WIDTH, axis_of, with_units

_ROW_HEIGHT, _TOP, _BOTTOM = 2.9, 0.35, 0.5  # inches


def sections(name: str, grid: Grid, cuts: Sequence[Section]) -> Figure:
    """A row for each section. In a row, the reference and the prediction share a colour scale."""
    height = _ROW_HEIGHT * len(cuts) + 0.1
    figure, label = Figure((WIDTH, height)), with_units(name, grid.units)
    for row, cut in enumerate(cuts):
        bottom = (height - _ROW_HEIGHT * (row + 1) + _BOTTOM) / height
        size = (_ROW_HEIGHT - _TOP - _BOTTOM) / height

        def axes(left: float, width: float, bottom: float = bottom, size: float = size) -> Axes:
            return figure.add_axes((left, bottom, width, size))

        if len(cut.dims) == 1:
            _lines(axes(0.065, 0.5), axes(0.655, 0.33), grid, cut, label)
        else:
            panels = [axes(left, 0.232) for left in (0.06, 0.323, 0.678)]
            _maps(panels, [axes(left, 0.01) for left in (0.563, 0.918)], grid, cut, label)
    return figure


def draw_map(
    ax: Axes,
    grid: Grid,
    dims: Sequence[str],
    values: np.ndarray,
    colours: str,
    norm: Normalize,
    positions: Sequence[np.ndarray | slice] = (slice(None), slice(None)),
) -> QuadMesh:
    """A plane of a field, with inactive cells in grey and depth pointing down."""
    (y, y_label), (x, x_label) = (axis_of(grid, dim) for dim in dims)
    cmap = matplotlib.colormaps[colours].with_extremes(bad="0.8")
    y, x = y[positions[0]], x[positions[1]]
    mesh = ax.pcolormesh(x, y, values, cmap=cmap, norm=norm, shading="nearest", rasterized=True)
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.locator_params(nbins=5)
    if points_down(grid, dims[0]):
        ax.yaxis.set_inverted(True)
    return mesh


def _place(grid: Grid, cut: Section) -> str:
    """Such as "y = 862, time = 1096"."""
    return ", ".join(f"{dim} = {axis_of(grid, dim)[0][at]:.6g}" for dim, at in cut.at.items())


def _lines(values: Axes, errors: Axes, grid: Grid, cut: Section, label: str) -> None:
    places, axis_label = axis_of(grid, cut.dims[0])
    x = places[cut.positions[0]]
    values.plot(x, cut.reference, color=BLUE, label="reference")
    values.plot(x, cut.prediction, "--", color=ORANGE, label="prediction")
    values.set(xlabel=axis_label, ylabel=label, title=_place(grid, cut))
    values.legend()
    errors.plot(x, cut.prediction - cut.reference, color=ORANGE)
    errors.set(xlabel=axis_label, ylabel=label, title="Prediction minus reference")


def _maps(panels: list[Axes], bars: list[Axes], grid: Grid, cut: Section, label: str) -> None:
    error = cut.prediction - cut.reference
    both = np.ma.masked_invalid([cut.reference, cut.prediction]).compressed()
    shared = Normalize(both.min(), both.max()) if both.size else Normalize(0, 1)
    reach = float(np.nanmax(np.abs(error), initial=0)) or 1.0

    place = _place(grid, cut)
    contents = [
        (f"Reference at {place}" if place else "Reference", cut.reference, "viridis", shared),
        ("Prediction", cut.prediction, "viridis", shared),
        ("Prediction minus reference", error, "RdBu_r", Normalize(-reach, reach)),
    ]
    meshes = []
    for ax, (title, values, colours, norm) in zip(panels, contents, strict=True):
        meshes.append(draw_map(ax, grid, cut.dims, values, colours, norm, cut.positions))
        ax.set(title=title, ylabel=ax.get_ylabel() if ax is panels[0] else "")
    panels[1].set_yticks([])
    for bar, mesh in zip(bars, meshes[1:], strict=True):
        bar.figure.colorbar(mesh, cax=bar)
    bars[1].set_ylabel(label)
