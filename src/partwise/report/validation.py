"""What more runs would buy, and how well the intervals hold."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from partwise.evaluation.errors import LEVEL
from partwise.evaluation.evaluate import OutputEvaluation
from partwise.kle.spectrum import reciprocal
from partwise.report.curves import logarithmic, row_of_axes
from partwise.report.style import BLUE, COLOURS, GREY, axis_of
from partwise.surrogate.validation import Trial

_FORECAST = 4  # times the training runs
_MARKERS = "os^D"


def outlook(trials: Sequence[Trial]) -> Trial | None:
    """The part whose learning curve best stands for the whole model's."""
    return next((trial for trial in reversed(trials) if trial.doubled is not None), None)


def learning_and_coverage(output: OutputEvaluation, groups: int) -> Figure | None:
    """The learning curves of the first `groups` groups, and the coverage by run and by step."""
    curved = {(g.where, g.train): g.trials for g in output.groups[:groups] if outlook(g.trials)}
    found, grid = output.errors, output.grid
    checked, timed = bool(found.checked.any()), grid.steps > 1
    if not (count := bool(curved) + checked * (1 + timed)):
        return None
    figure, axes = row_of_axes(count)
    if curved:
        _learning(axes.pop(0), curved)
    for axis, ax in zip((1, 0), axes, strict=False):
        counts = found.checked.sum(axis=axis)
        shares = np.where(counts > 0, found.covered.sum(axis=axis) * reciprocal(counts), np.nan)
        if axis:
            ax.plot(np.arange(len(shares)) + 1, np.sort(shares), ".", color=BLUE)
            ax.set(title="Coverage of each test run", xlabel="test runs, by coverage")
        else:
            times, label = axis_of(grid, grid.time_dim or "")
            ax.plot(times, shares, color=BLUE)
            ax.set(title="Coverage over time", xlabel=label)
        ax.axhline(LEVEL, color=GREY, linestyle=":")
        ax.set(ylim=(0, 1.03), ylabel=f"values inside the {LEVEL:.0%} interval")
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _learning(ax: Axes, groups: Mapping[tuple[str, int], Sequence[Trial]]) -> None:
    least = 1.0
    for number, ((where, train), trials) in enumerate(groups.items()):
        curved = [trial for trial in trials if trial.doubled is not None]
        for marker, trial in zip(_MARKERS, curved, strict=False):
            runs, left = np.transpose(trial.curve)
            colour, label = COLOURS[number % len(COLOURS)], trial.part.partition(" (")[0] + where
            ax.plot(runs, np.sqrt(left), marker=marker, color=colour, label=label)
            more = np.array([runs[-1], _FORECAST * train])
            ahead = np.sqrt(left[-1]) * (trial.doubled or 1) ** np.log2(more / runs[-1])
            ax.plot(more, ahead, "--", color=colour, linewidth=1)
            least = min(least, ahead[-1])
    ax.set(title="Learning curve", xlabel="training runs", ylabel="held-out RMSE over the mean's")
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.xaxis.set_minor_locator(NullLocator())
    if least < 0.03:
        logarithmic(ax)
    else:
        ax.set_ylim(bottom=0)
    ax.legend(loc="best")
