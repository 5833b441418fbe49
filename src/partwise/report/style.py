"""How figures are made, labelled and turned into text for a page."""

import base64
import io
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from partwise.data.grid import Grid

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#8A8A8A"
COLOURS = (BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9")

WIDTH = 12.0  # inches
SETTINGS: dict[Any, Any] = {
    "figure.dpi": 110,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-3, 5),
    "axes.titley": 1.0,  # a fixed place spares a measurement of every label
    "legend.frameon": False,
    "text.parse_math": False,  # a name with dollar signs is text
}
_CENTRES = {"x": ("CELL_X", "x"), "y": ("CELL_Y", "y"), "z": ("CELL_DEPTH", "depth")}


def style() -> AbstractContextManager[None]:
    """The settings under which every figure is drawn."""
    return matplotlib.rc_context(SETTINGS)


def data_uri(figure: Figure) -> str:
    """A figure as a PNG that a page can hold."""
    canvas, stream = FigureCanvasAgg(figure), io.BytesIO()
    canvas.draw()
    Image.fromarray(np.asarray(canvas.buffer_rgba())[..., :3]).save(stream, "png", compress_level=3)
    return "data:image/png;base64," + base64.b64encode(stream.getvalue()).decode()


def with_units(label: str, units: str) -> str:
    return f"{label} ({units})" if units not in ("", "1") else label


def axis_of(grid: Grid, dim: str) -> tuple[np.ndarray, str]:
    """Where a dimension's cells lie, and its label: its coordinate if that is in order.

    A simulator's grid has none, and gets the mean of its cells' centres.
    """
    key, name = (dim, dim) if dim in grid.coords else _CENTRES.get(dim, (dim, dim))
    own = grid.coords.get(key)
    if own and (own.dims == (dim,) or key != dim) and own.values.dtype.kind in "iuf":
        others = tuple(axis for axis, other in enumerate(own.dims) if other != dim)
        steps = np.diff(values := own.values.mean(axis=others, dtype=float))
        if (steps > 0).all() or (steps < 0).all():
            return values, with_units(name, str(own.attrs.get("units", "")))
    return np.arange(grid.sizes[dim], dtype=float), f"{dim} (index)"
