"""The first seed's losses against epochs (Figures 5, 9 and 13) and against time (10)."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from partwise.evaluation.evaluate import Evaluation
from partwise.papers.deeponet.timing import TRUNKS, StepTimes
from partwise.papers.deeponet.trials import Trial, in_order
from partwise.papers.printing import Drawn, legend_above, log_axis, look, panels
from partwise.report.style import GREY

_LOSSES = ("training", "test")


def by_epoch(models: Sequence[Evaluation]) -> Drawn:
    trials = in_order(models)
    curves = [_curve(trial) for trial in trials]
    figure, (axes,) = panels(1, 2, 2.9, _note(trials), sharey=True)
    for ax, letter, loss in zip(axes, "ab", _LOSSES, strict=True):
        _draw(ax, trials, curves, "epoch", loss)
        ax.set(title=f"({letter}) {loss.capitalize()} loss", xlabel="epoch", xlim=(0, None))
    log_axis(axes[0])
    axes[0].set_ylabel("MSE")
    legend_above(figure, axes[1])
    return Drawn(figure, pd.concat(curves))


def by_time(models: Sequence[Evaluation], times: StepTimes) -> Drawn:
    trials = in_order(models)
    curves = [_curve(trial) for trial in trials]
    for trial, curve in zip(trials, curves, strict=True):
        for trunk in TRUNKS:
            points, runs = trial.summary.settings["points"], trial.summary.train
            curve[f"{trunk}_seconds"] = times.of_epochs(trunk, points, runs, curve.epoch.to_numpy())
    figure, axes = panels(2, 2, 4.8, _note(trials), sharey=True, sharex="col")
    for row, loss in zip(axes, _LOSSES, strict=True):
        for ax, (trunk, words) in zip(row, TRUNKS.items(), strict=True):
            _draw(ax, trials, curves, f"{trunk}_seconds", loss)
            ax.set(xlabel="training time (s)", ylabel=f"{loss} MSE", xlim=(0, None))
            ax.set_title(words.capitalize() if loss == _LOSSES[0] else "")
            ax.label_outer()
    log_axis(axes[0, 0])
    legend_above(figure, axes[1, 0])
    return Drawn(figure, pd.concat(curves))


def _curve(trial: Trial) -> pd.DataFrame:
    history = trial.summary.history
    assert history
    losses = {loss: history.losses[loss][:, 0] for loss in _LOSSES}
    return pd.DataFrame({"points": trial.points, "epoch": history.epochs, **losses})


def _note(trials: Sequence[Trial]) -> str:
    sampled = "The test loss is at up to 2,048 points of up to 256 test runs."
    return f"One seed, {trials[0].summary.train:,} training runs. {sampled}"


def _draw(ax: Any, trials: Sequence[Trial], curves: list[pd.DataFrame], x: str, loss: str) -> None:
    for number, (trial, curve) in enumerate(zip(trials, curves, strict=True)):
        every = max(len(curve) // 6, 1)
        marks = {"markevery": (every * (number + 1) // (len(trials) + 1), every), "markersize": 3.5}
        ax.plot(curve[x], curve[loss], label=trial.label, **look(number, len(trials)) | marks)
    ax.axhline(trials[0].mean_mse, color=GREY, linestyle=":", linewidth=0.9, label="training mean")
