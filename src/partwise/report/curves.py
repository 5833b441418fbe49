"""Spectra, and errors for each run and over time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from partwise.data.tiles import spread_evenly
from partwise.evaluation.evaluate import Expansions, OutputEvaluation, Spectrum
from partwise.kle.spectrum import reciprocal
from partwise.report.style import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    WIDTH,
    axis_of,
    with_units,
)
from partwise.training.history import History

_LOSS_COLOURS = {"training": GREY, "validation": ORANGE, "test": BLUE}
_LINES = ("-", "--", ":", "-.")
_NAMED_RUNS = 20
_LOG_ABOVE = 30  # the mean's error over the model's, past which a linear axis shows nothing


def spectra(name: str, groups: Mapping[str, Expansions]) -> Figure:
    """The variance in each mode: of the inputs, of the output, and of its modes in time."""
    panels: dict[str, list[tuple[str, Spectrum]]] = {"Input KLE": [], f"Modes of {name}": []}
    for where, group in groups.items():
        for label, spectrum in group.inputs.items():
            if len(spectrum.shares) > 1:
                panels["Input KLE"].append((label + where, spectrum))
        panels[f"Modes of {name}"].append((name + where, group.output))
        if group.in_time.kept > 1:
            curve = (name + where, group.in_time)
            panels.setdefault("Temporal modes that were kept", []).append(curve)

    figure, axes = row_of_axes(
        len(panels := {title: curves for title, curves in panels.items() if curves})
    )
    for ax, (title, curves) in zip(axes, panels.items(), strict=True):
        lines = []
        for number, (_, spectrum) in enumerate(curves):
            shares = np.where(spectrum.shares > 0, spectrum.shares, np.nan)
            modes, colour = np.arange(1, len(shares) + 1), COLOURS[number % len(COLOURS)]
            ax.plot(modes, shares, color=colour, linewidth=1)
            lines += ax.plot(
                modes[: spectrum.kept], shares[: spectrum.kept], "o", color=colour, markersize=3.5
            )
        ax.set(title=title, xlabel="mode", ylabel="share of the variance")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        if any(spectrum.shares.any() for _, spectrum in curves):
            logarithmic(ax)
        ax.legend(
            lines[:6], [f"{label}: {s.kept} kept" for label, s in curves[:6]], loc="lower left"
        )
    return figure


def errors(output: OutputEvaluation, sample_dim: str) -> Figure:
    """The RMSE of each test run and, over time, the RMSE and the largest error (Eq 23 and 24)."""
    found, grid = output.errors, output.grid
    curves: list[tuple[str, np.ndarray, str, str, Any]] = [
        ("training mean", found.mean_squared, GREY, "s", ":"),
        ("surrogate", found.squared, BLUE, "o", "-"),
        ("truncation alone", found.truncation_squared, GREEN, "_", "--"),
    ]
    figure, axes = row_of_axes(3 if grid.time_dim and grid.steps > 1 else 1)
    labels = [label for group in output.groups for label in group.test]
    few, rmse = len(labels) <= _NAMED_RUNS, with_units("RMSE", grid.units)
    order = np.arange(len(labels)) if few else np.argsort(found.per_run(found.squared))
    curves = [curve for curve in curves if not np.isnan(curve[1]).any()]
    for label, sums, colour, marker, _ in curves:
        values = np.sqrt(found.per_run(sums))[order]
        axes[0].plot(
            values,
            marker if few else ".",
            color=colour,
            label=label,
            markersize=7 if few else 3,
            markeredgewidth=1.5 if marker == "_" else 0.5,
        )
    axes[0].set(
        title="Each test run", ylabel=rmse, xlabel=sample_dim if few else "test runs, by error"
    )
    if few:
        long = sum(map(len, labels)) > 36
        axes[0].set_xticks(order, [label[-8:] for label in labels], rotation=90 * long)

    if len(axes) > 1:
        times, time_label = axis_of(grid, grid.time_dim or "")
        for _, sums, colour, _, line in curves:
            axes[1].plot(
                times, np.sqrt(sums * reciprocal(found.cells)).mean(axis=0), line, color=colour
            )
        axes[1].set(title="Mean over test runs", xlabel=time_label, ylabel=rmse)
        shown = found.largest[order[spread_evenly(len(order), _NAMED_RUNS)]]
        axes[2].plot(times, shown.T, color=BLUE, linewidth=0.8, alpha=0.6)
        title = (
            "Largest error in each test run" if few else f"Largest error in {len(shown)} test runs"
        )
        axes[2].set(title=title, xlabel=time_label, ylabel=with_units("absolute error", grid.units))
        axes[2].set_ylim(bottom=0)
    for ax in axes[:2]:
        if found.mean_squared.sum() > _LOG_ABOVE**2 * found.squared.sum() > 0:
            logarithmic(ax)
        else:
            ax.set_ylim(bottom=0)
    handles = [
        Line2D([], [], color=colour, marker=marker, linestyle=line, label=label)
        for label, _, colour, marker, line in curves
    ]
    figure.subplots_adjust(top=0.84)
    figure.legend(handles=handles, loc="upper center", ncols=len(handles))
    return figure


def losses(histories: Mapping[str, History], label: str) -> Figure:
    """Each loss against epochs and seconds: the mean over seeds, in a band from least to most."""
    figure, axes = row_of_axes(2)
    for number, (where, history) in enumerate(histories.items()):
        for name, values in history.losses.items():
            line, colour = _LINES[number % len(_LINES)], _LOSS_COLOURS[name]
            for ax, x in zip(axes, (history.epochs, history.seconds), strict=True):
                style = line if len(x) > 1 else "o"
                ax.plot(x, values.mean(axis=1), style, color=colour, label=name + where)
                ax.fill_between(
                    x, values.min(axis=1), values.max(axis=1), color=colour, alpha=0.2, linewidth=0
                )
    for ax, unit in zip(axes, ("epoch", "seconds of training"), strict=True):
        ax.set(xlabel=unit, ylabel=label)
        ax.set_xlim(left=0)
        if any(history.losses["training"].any() for history in histories.values()):
            logarithmic(ax)
    figure.subplots_adjust(top=0.88)
    handles, labels = axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="upper center", ncols=min(len(labels), 6))
    return figure


def row_of_axes(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure((WIDTH, 3.4))
    figure.subplots_adjust(0.065, 0.17, 0.985, 0.91, wspace=0.27)
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def logarithmic(ax: Axes) -> None:
    """A log axis with plain labels. matplotlib's own need its slow typesetter of formulas."""
    ax.set_yscale("log", nonpositive="mask")
    low, high = np.log10(ax.get_ylim())
    ax.set_ylim(10 ** np.floor(low), 10 ** max(high, np.floor(low) + 1))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.yaxis.set_minor_locator(NullLocator())
