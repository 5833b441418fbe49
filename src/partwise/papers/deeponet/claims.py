"""The DeepONet paper's claims. Each ratio of errors is taken for each seed and training set."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from partwise.evaluation.evaluate import Evaluation
from partwise.papers.deeponet.ablation import training_seconds
from partwise.papers.deeponet.timing import StepTimes
from partwise.papers.deeponet.trials import Trial, in_order, scores_of
from partwise.papers.verdicts import Claim, Ratio, claims_table

_COMPARABLE = 1.5  # in MSE, so about a fifth more RMSE
_TRAINED = 0.1  # of the training mean's MSE


def ablation_claims(study: str, models: Sequence[Evaluation], times: StepTimes) -> pd.DataFrame:
    trials = in_order(models)
    return claims_table(study, _scale(trials), [*_of_errors(trials), *_of_times(trials, times)])


def spacing_claims(study: str, models: Sequence[Evaluation]) -> pd.DataFrame:
    trials = in_order(models)
    table, claims = scores_of(trials), []
    for points, own in table.groupby("points"):
        ratio = Ratio.of_pairs(_mse(own, sampling="random"), _mse(own, sampling="uniform"))
        text = f"Random beats uniform with {points} points"
        claims.append(
            Claim(text, "test MSE, random over uniform", ratio, 1, testable=_is_trained(own))
        )
    return claims_table(study, _scale(trials), claims)


def _of_errors(trials: list[Trial]) -> Iterator[Claim]:
    table = scores_of(trials)
    *fewer, every = {trial.points: trial for trial in trials}.values()
    testable = _is_trained(table[table.points == every.points])
    for trial in fewer:
        ratio = Ratio.of_pairs(_mse(table, points=trial.points), _mse(table, points=every.points))
        single = trial.points == 1
        text = "One point is far worse than all" if single else f"{trial.label} match all"
        measure = f"test MSE, {trial.points:,} over {every.points:,} points"
        yield Claim(text, measure, ratio, _COMPARABLE, single, testable)
    least, most = table.train_runs.min(), table.train_runs.max()
    ratio = Ratio.of_pairs(_mse(table, train_runs=most), _mse(table, train_runs=least))
    measure = f"test MSE, {most:,} over {least:,} runs"
    yield Claim("More training runs lower the error", measure, ratio, 1, testable=testable)


def _of_times(trials: list[Trial], times: StepTimes) -> Iterator[Claim]:
    """For the fewest points of which the paper says that they suffice."""
    largest = {trial.points: trial for trial in trials}
    few, every = largest[min(points for points in largest if points > 1)], trials[-1]
    seconds = (training_seconds(trial, times)["per_sample_seconds"] for trial in (few, every))
    measure = f"time with a trunk for each sample, {few.points:,} over {every.points:,} points"
    yield Claim("Sampling saves time", measure, Ratio.of_times(*seconds), 1)


def _mse(table: pd.DataFrame, **where: object) -> np.ndarray:
    ((key, value),) = where.items()
    return table[table[key] == value].sort_values(["train_runs", "points", "seed"]).mse.to_numpy()


def _is_trained(table: pd.DataFrame) -> bool:
    """Whether the best of these models leaves little of what the training mean leaves."""
    shares = (table.mse / table.mean_mse).groupby([table.train_runs, table.sampling]).median()
    return bool(shares.min() < _TRAINED)


def _scale(trials: list[Trial]) -> str:
    first, runs = trials[0], sorted({trial.summary.train for trial in trials})
    counts = " to ".join(f"{count:,}" for count in dict.fromkeys((runs[0], runs[-1])))
    grid = " x ".join(map(str, first.output.grid.sizes.values()))
    seeds, epochs = len(first.output.repeats), first.summary.settings["epochs"]
    return f"{counts} training runs, {grid} points, {seeds} seeds, {epochs:,} epochs"
