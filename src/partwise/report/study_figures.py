"""The pictures of Monte Carlo, of a history match and of Sobol indices."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from partwise.data.grid import Grid
from partwise.data.sources import plain_coordinate
from partwise.report.fields import draw_map
from partwise.report.style import BLUE, COLOURS, GREY, ORANGE, WIDTH, axis_of, with_units

Fields = Mapping[str, xr.DataArray]

_COLUMNS, _ROW_HEIGHT = 3, 3.0
_SINGLE_DRAWS, _SERIES, _INPUTS = 30, 9, 20  # that are drawn
_LINES = ("-", "--", ":", "-.")


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    rows, columns = math.ceil(count / _COLUMNS), min(count, _COLUMNS)
    figure = Figure((WIDTH, _ROW_HEIGHT * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, max(columns, 2), 1 + n) for n in range(count)]


def _grid(values: xr.DataArray) -> Grid:
    dims, coords = tuple(map(str, values.dims)), values.coords.variables
    placed = {str(key): plain_coordinate(own) for key, own in coords.items() if own.dims}
    return Grid(dims, values.shape, None, 1, dims, placed, values.attrs, values.dtype.str)


def field(name: str, values: Fields, others: Fields, spread: xr.DataArray) -> Figure:
    """Through the largest `spread`: `values` on one scale, and `others` each on its own."""
    grid, time = _grid(spread), spread.attrs.get("time_dim")
    squares = spread.fillna(0) ** 2
    space = [dim for dim in grid.dims if dim != time and grid.sizes[dim] > 1]
    kept = space[-2:] or [dim for dim in grid.dims if grid.sizes[dim] > 1]
    totals = squares.sum(kept)
    at = dict(
        zip(
            map(str, totals.dims),
            np.unravel_index(totals.values.argmax(), totals.shape),
            strict=True,
        )
    )
    place = ", ".join(f"{dim} = {axis_of(grid, dim)[0][n]:.6g}" for dim, n in at.items())
    shown, extra = ({k: own.isel(at) for k, own in group.items()} for group in (values, others))
    label = with_units(name, grid.units)
    if len(kept) < 2:
        figure, axes = _panels(1 + len(extra))
        x, x_label = axis_of(grid, kept[0]) if kept else (np.zeros(1), "")
        for ax, curves in zip(axes, [shown, *({k: own} for k, own in extra.items())], strict=True):
            for style, (title, own) in zip(_LINES, curves.items(), strict=False):
                ax.plot(
                    x, np.ravel(own), style, color=BLUE, marker="" if kept else "o", label=title
                )
            ax.set(xlabel=x_label, ylabel=with_units(name, own.attrs.get("units", "")), title=place)
            ax.legend()
        return figure
    figure, axes = _panels(len(shown) + len(extra))
    known = np.ma.masked_invalid([own.values for own in shown.values()]).compressed()
    shared = Normalize(known.min(), known.max()) if known.size else Normalize(0, 1)
    for ax, (title, own) in zip(axes, (shown | extra).items(), strict=True):
        chance = title.startswith("probability")
        norm = shared if title in shown else Normalize(0, 1 if chance else None)
        mesh = draw_map(ax, grid, kept, own.values, "viridis" if title in shown else "magma", norm)
        ax.set_title(f"{title} at {place}" if place and ax is axes[0] else title)
        figure.colorbar(mesh, ax=ax, label="" if chance else label)
    return figure


def quantities(
    series: Mapping[str, tuple[xr.DataArray, xr.DataArray]], labels: Sequence[str]
) -> Figure:
    """Each quantity's draws and its percentiles."""
    figure, axes = _panels(len(series))
    for ax, (name, (draws, percentiles)) in zip(axes, series.items(), strict=True):
        label = with_units(name, draws.attrs.get("units", ""))
        if draws.ndim == 1 or draws.shape[1] == 1:
            ax.hist(np.ma.masked_invalid(draws.values).compressed(), 30, color="0.75")
            ax.set(xlabel=label, ylabel="draws")
            for n, value in enumerate(np.ravel(percentiles)):
                ax.axvline(value, color=BLUE, linestyle=_LINES[n % len(_LINES)], label=labels[n])
            continue
        x, x_label = axis_of(_grid(draws), str(draws.dims[1]))
        ax.plot(x, draws.values[:_SINGLE_DRAWS].T, color="0.8", linewidth=0.5)
        for n, own in enumerate(percentiles.values):
            ax.plot(x, own, _LINES[n % len(_LINES)], color=BLUE, label=labels[n])
        ax.set(xlabel=x_label, ylabel=label)
    axes[0].legend()
    return figure


def area_of_review(result: xr.Dataset) -> Figure:
    chance, figure = result["area_of_review"], Figure((WIDTH, 5.5), layout="compressed")
    ax, grid = figure.add_subplot(), _grid(chance)
    if "contour_x" not in result:
        ax.plot(np.ravel(chance), color=BLUE)
        ax.set(xlabel="cell", ylabel="probability")
        return figure
    if "map_x" in chance.coords:
        mesh = ax.pcolormesh(
            chance.map_x, chance.map_y, chance, cmap="Blues", vmin=0, vmax=1, shading="nearest"
        )
        ax.set(
            **{f"{k}label": with_units(k, chance[f"map_{k}"].attrs.get("units", "")) for k in "xy"}
        )
    else:
        mesh = draw_map(ax, grid, grid.dims, chance.values, "Blues", Normalize(0, 1))
    x, y, levels, lines = (result[f"contour_{k}"].values for k in ("x", "y", "probability", "line"))
    ax.set(aspect="equal", xlim=ax.get_xlim(), ylim=ax.get_ylim(), title="Area of review")
    for style, level in zip(_LINES, np.unique(levels)[::-1], strict=False):
        for number, line in enumerate(np.unique(lines[levels == level])):
            ax.plot(
                x[lines == line],
                y[lines == line],
                style,
                color=ORANGE,
                label="" if number else f"{level:.0%}",
            )
    if len(levels):
        ax.legend(frameon=True, loc="upper right")
    figure.colorbar(mesh, ax=ax, label="probability")
    return figure


def fit(result: xr.Dataset) -> Figure:
    """A panel for each observed place or, if most have one row, one for all."""
    own = {
        str(k).removeprefix("observed_"): v.values
        for k, v in result.items()
        if v.dims == ("observation",)
    }
    names = [*dict.fromkeys(own["series"])]
    timed = 2 * len(names) <= len(own["series"])
    figure, axes = _panels(min(len(names), _SERIES) if timed else 1)
    for ax, name in zip(axes, names, strict=False):
        rows = np.flatnonzero((own["series"] == name) | (not timed))
        rows = rows[own["time"][rows].argsort()] if timed else rows
        x = own["time"][rows] if timed else rows + 1
        for key, colour in (("prior", GREY), ("posterior", BLUE)):
            band = own[f"{key}_lower"][rows], own[f"{key}_upper"][rows]
            show = ax.fill_between if timed and len(rows) > 1 else ax.vlines
            show(
                x,
                *band,
                color=colour,
                alpha=0.4,
                linewidth=0 if timed and len(rows) > 1 else 6,
                label=key,
            )
        ax.errorbar(
            x, own["value"][rows], own["error"][rows], fmt=".", color="black", label="observed"
        )
        ax.set(
            title=name if timed else "",
            xlabel=with_units("time", own["time_units"][rows[0]]) if timed else "observation",
        )
        ax.set_ylabel(own["units"][rows[0]] if timed else "value")
    axes[0].legend()
    return figure


def indices(result: xr.Dataset, name: str) -> Figure:
    total, timed = result[f"{name}_total"].values, f"{name}_total_over_time" in result
    order, (figure, axes) = np.argsort(-total)[:_INPUTS], _panels(1 + timed)
    labels, rows = result["input"].values[order], np.arange(len(order))
    figure.set_figheight(max(_ROW_HEIGHT, 0.3 * len(order)))
    kinds = (("first_order", "by itself", BLUE, -0.2), ("total", "with interactions", ORANGE, 0.2))
    for kind, meaning, colour, shift in kinds:
        values, errors = (result[f"{name}_{kind}{end}"].values[order] for end in ("", "_error"))
        axes[0].barh(rows + shift, values, 0.4, xerr=errors, color=colour, label=meaning)
    axes[0].set(yticks=rows, yticklabels=labels, xlabel=f"share of the variance of {name}")
    axes[0].invert_yaxis()
    axes[0].legend()
    if timed:
        series = result[f"{name}_total_over_time"]
        x, x_label = axis_of(_grid(series), str(series.dims[1]))
        for n, (colour, row) in enumerate(zip(COLOURS, order, strict=False)):
            axes[1].plot(x, series[row], _LINES[n % len(_LINES)], color=colour, label=labels[n])
        axes[1].set(xlabel=x_label, ylabel="share, with interactions")
        axes[1].legend()
    return figure
