"""Errors and times over training runs and points (Figures 4, 8 and 12), and over spacings (6)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from partwise.evaluation.evaluate import Evaluation
from partwise.papers.deeponet.timing import TRUNKS, StepTimes
from partwise.papers.deeponet.trials import Trial, in_order, scores_of
from partwise.papers.printing import Drawn, legend_above, log_axis, look, panels
from partwise.report.style import GREY

_GROUP_WIDTH = 0.8


def ablation(models: Sequence[Evaluation], times: StepTimes) -> Drawn:
    trials = in_order(models)
    table = pd.concat([trial.scores.assign(**training_seconds(trial, times)) for trial in trials])
    labels = {trial.points: trial.label for trial in trials}
    note = f"{_seeds(trials)} Times are of one seed on one thread, from timing a few steps."
    figure, ((r2, mse), clocks) = panels(2, 2, 5.2, note)
    unexplained = table.assign(unexplained=1 - table.r2)
    _boxes(r2, unexplained, "unexplained", "train_runs", "points", labels)
    _boxes(mse, table, "mse", "train_runs", "points", labels)
    _mean_line(mse, table, "train_runs")
    for ax, letter, (trunk, words) in zip(clocks, "cd", TRUNKS.items(), strict=True):
        for number, (_, own) in enumerate(table.groupby("points")):
            seconds = own.groupby("train_runs")[f"{trunk}_seconds"].first()
            ax.plot(seconds.to_numpy(), **look(number, len(labels)))
        ax.set(title=f"({letter}) Time, {words}", ylabel="training time (s)")
        ax.set_xticks(range(len(seconds)), [f"{runs:,}" for runs in seconds.index])
    clocks[1].sharey(clocks[0])
    clocks[0].update_datalim(clocks[1].dataLim)
    clocks[0].autoscale_view()
    for ax in (r2, mse, *clocks):
        log_axis(ax)
        ax.set(xlabel="training runs", xlim=(-0.5, table.train_runs.nunique() - 0.5))
    log_axis(r2, lambda value: f"{1 - value:.8g}")
    r2.invert_yaxis()  # so that each decade is one more nine
    r2.set(title="(a) Mean R² on the test runs", ylabel="mean R²")
    mse.set(title="(b) Test MSE", ylabel="MSE")
    legend_above(figure, mse)
    return Drawn(figure, table)


def spacing(models: Sequence[Evaluation]) -> Drawn:
    trials = in_order(models)
    table, first = scores_of(trials), trials[0].summary
    note = f"{_seeds(trials)} {first.train:,} training runs."
    note += f" Predicting their mean has an MSE of {trials[0].mean_mse:.2g}."
    figure, ((ax,),) = panels(1, 1, 2.9, note)
    _boxes(
        ax, table, "mse", "points", "sampling", {"random": "random", "uniform": "uniformly spaced"}
    )
    log_axis(ax)
    ax.set(
        xlabel="points for each sample",
        ylabel="test MSE",
        xlim=(-0.5, table.points.nunique() - 0.5),
    )
    legend_above(figure, ax)
    return Drawn(figure, table)


def training_seconds(trial: Trial, times: StepTimes) -> dict[str, float]:
    settings, runs = trial.summary.settings, trial.summary.train
    return {
        f"{trunk}_seconds": float(
            times.of_epochs(trunk, settings["points"], runs, settings["epochs"])
        )
        for trunk in TRUNKS
    }


def _seeds(trials: Sequence[Trial]) -> str:
    seeds, epochs = len(trials[0].output.repeats), trials[0].summary.settings["epochs"]
    return f"Boxes span {seeds} seeds after {epochs:,} epochs."


def _boxes(
    ax: Any, table: pd.DataFrame, value: str, along: str, series: str, labels: dict[Any, str]
) -> None:
    """Quartiles, with whiskers to the least and the most, and each series' marker at the median."""
    width = min(_GROUP_WIDTH / len(labels), 0.25)
    for number, (key, label) in enumerate(labels.items()):
        groups = table[table[series] == key].groupby(along)[value]
        places = np.arange(groups.ngroups) + (number - (len(labels) - 1) / 2) * width
        style = look(number, len(labels))
        line = {"color": style["color"], "linewidth": 0.8}
        ax.boxplot(
            [own.to_numpy() for _, own in groups],
            positions=places,
            widths=0.8 * width,
            whis=(0, 100),
            manage_ticks=False,
            **dict.fromkeys(("boxprops", "whiskerprops", "capprops", "medianprops"), line),
        )
        ax.plot(
            places,
            groups.median().to_numpy(),
            label=label,
            markersize=3.5,
            **style | {"linestyle": ""},
        )
    ax.set_xticks(range(groups.ngroups), [f"{key:,}" for key in groups.groups])


def _mean_line(ax: Any, table: pd.DataFrame, along: str) -> None:
    errors = table.groupby(along).mean_mse.first().to_numpy()
    edges = np.arange(len(errors) + 1) - 0.5
    ax.stairs(errors, edges, baseline=None, color=GREY, linestyle=":", label="training mean")
