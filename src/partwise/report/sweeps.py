"""The models of a sweep side by side: ranked, and drawn against each swept setting."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from partwise.evaluation.evaluate import Evaluation
from partwise.report.curves import logarithmic, row_of_axes
from partwise.report.style import BLUE, COLOURS, ORANGE, with_units

Swept = Mapping[str, Mapping[str, Any]]
"""Each model's values of the swept settings."""

_MOST_PANELS = 4
_LOG_ABOVE = 10  # the worst error over the best


@dataclass(frozen=True)
class Row:
    model: str
    values: tuple[Any, ...]
    metrics: dict[str, Any]

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(
            json.dumps(value, ensure_ascii=False).replace('"', "") for value in self.values
        )


@dataclass(frozen=True)
class Comparison:
    """One output's errors in one sweep, the least first."""

    name: str
    output: str
    units: str
    keys: tuple[str, ...]
    rows: tuple[Row, ...]

    @property
    def tested(self) -> list[Row]:
        return [row for row in self.rows if row.metrics["rmse"] is not None]


def comparisons(name: str, swept: Swept, models: Mapping[str, Evaluation]) -> Iterator[Comparison]:
    keys = tuple(next(iter(swept.values())))
    metrics = {model: models[model].metrics for model in swept}
    for output in dict.fromkeys(output for own in metrics.values() for output in own):
        rows = [
            Row(model, tuple(swept[model][key] for key in keys), own[output])
            for model, own in metrics.items()
            if output in own
        ]
        rows.sort(key=lambda row: math.inf if row.metrics["rmse"] is None else row.metrics["rmse"])
        units = models[rows[0].model].outputs[output].grid.units
        yield Comparison(name, output, units, keys, tuple(rows))


def draw(comparison: Comparison) -> Figure:
    """A panel for each setting."""
    figure, axes = row_of_axes(min(len(comparison.keys), _MOST_PANELS))
    errors = [row.metrics["rmse"] for row in comparison.tested]
    for number, ax in enumerate(axes):
        _panel(ax, comparison, number)
        ax.set(xlabel=comparison.keys[number], ylabel=with_units("RMSE", comparison.units))
        if errors[-1] > _LOG_ABOVE * errors[0] > 0:
            logarithmic(ax)
    # Legends lie above the panels, where they hide no line.
    entries = max(len(legend.get_texts()) if (legend := ax.get_legend()) else 0 for ax in axes)
    figure.set_figheight(height := 3.4 + 0.19 * entries)
    figure.subplots_adjust(bottom=0.6 / height, top=3.2 / height)
    return figure


def _panel(ax: Axes, comparison: Comparison, number: int) -> None:
    """Values are evenly spaced, since they may be words, lists or powers of ten."""
    rows = sorted(comparison.tested, key=lambda row: [_order(value) for value in row.values])
    in_order = sorted(rows, key=lambda row: _order(row.values[number]))
    ticks = list(dict.fromkeys(row.texts[number] for row in in_order))
    lines: dict[str, list[Row]] = {}
    for row in rows:
        others = (
            pair
            for n, pair in enumerate(zip(comparison.keys, row.texts, strict=True))
            if n != number
        )
        lines.setdefault(", ".join(map(" ".join, others)), []).append(row)
    named = 1 < len(lines) <= len(COLOURS)
    for turn, (label, own) in enumerate(lines.items()):
        ax.errorbar(
            [ticks.index(row.texts[number]) for row in own],
            [row.metrics["rmse"] for row in own],
            [row.metrics.get("rmse_std") or 0 for row in own],
            fmt="o-",
            color=COLOURS[turn] if named else BLUE,
            alpha=1 if len(lines) <= len(COLOURS) else 0.5,
            label=label[:48],
            markersize=4,
            linewidth=1,
        )
    best = comparison.rows[0]
    place = ticks.index(best.texts[number]), best.metrics["rmse"]
    ax.plot(*place, "o", markersize=12, markerfacecolor="none", markeredgecolor=ORANGE)
    slant = 20 * (sum(len(tick[:20]) for tick in ticks) > 40)
    ax.set_xticks(range(len(ticks)), [tick[:20] for tick in ticks], rotation=slant)
    ax.set_xlim(-0.3, len(ticks) - 0.7)
    if named:
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1.01), borderaxespad=0)


def _order(value: Any) -> tuple[bool, float, str]:
    """Numbers by size, and then all else."""
    number = isinstance(value, int | float)
    return not number, value if number else 0, str(value)
