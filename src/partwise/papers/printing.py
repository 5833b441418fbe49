"""Figures that are fit to print, and the files that they and their numbers go to."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from partwise.report.style import BLUE, GREEN, SETTINGS

_WIDTH = 7.2  # inches: both columns of a journal's page
_PRINT: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titley": None,
    "figure.dpi": 220,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # journals refuse Type 3
}
# Their lightness, marker and dashes all differ, so that none needs its hue.
_COLOURS = ("#E69F00", BLUE, GREEN, "#000000", "#CC79A7")
_MARKERS = "os^DvPX<>*"
_DASHES = (":", "--", "-.", "-")


@dataclass(frozen=True)
class Drawn:
    figure: Figure
    numbers: pd.DataFrame


def print_style() -> AbstractContextManager[None]:
    return matplotlib.rc_context(SETTINGS | _PRINT)


def panels(
    rows: int, columns: int, height: float, note: str = "", **shared: Any
) -> tuple[Figure, Any]:
    """A page-wide figure with a `note` under it, and its axes by row and column."""
    figure = Figure((_WIDTH, height), layout="constrained")
    if note:
        figure.supxlabel(note, size=6.5, color="0.3", x=0.005, ha="left")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def look(number: int, count: int) -> dict[str, Any]:
    """The colour, marker and dashes of one of `count` series. The last is always solid black."""
    place = 3 if number == count - 1 else (0, 1, 2, 4)[(number + max(4 - count, 0)) % 4]
    return {
        "color": _COLOURS[place],
        "marker": marker(place),
        "linestyle": _DASHES[place % len(_DASHES)],
    }


def marker(number: int) -> str:
    return _MARKERS[number % len(_MARKERS)]


def legend_above(figure: Figure, ax: Any) -> None:
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=6)


def log_axis(ax: Any, text: Callable[[float], str] = "{:g}".format) -> None:
    """A logarithmic y axis, with labels at 2 and 5 as well where it spans few decades."""
    ax.set_yscale("log", nonpositive="mask")
    low, high = np.log10(ax.get_ylim())
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high - low < 2 else (1,)))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: text(value)))
    ax.yaxis.set_minor_locator(NullLocator())


def cell_table(axes: dict[str, np.ndarray], columns: dict[str, Any]) -> pd.DataFrame:
    """A row for each cell of a line or a plane, with its place along each axis."""
    places = dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij"), strict=True))
    values = {
        key: np.ravel(own) if np.ndim(own) else own for key, own in (places | columns).items()
    }
    return pd.DataFrame(values)


def write_table(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, index=False, float_format="%.6g", lineterminator="\n")


def write_figure(drawn: Drawn, png: Path, pdf: Path, csv: Path) -> None:
    drawn.figure.savefig(png, format="png")
    drawn.figure.set_layout_engine("none")  # it is laid out, which is most of the work
    drawn.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    write_table(drawn.numbers, csv)
