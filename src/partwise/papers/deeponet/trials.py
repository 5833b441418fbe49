"""The models of an ablation, each known by its training runs and its points."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from partwise.evaluation.evaluate import Evaluation, GroupSummary, OutputEvaluation
from partwise.evaluation.metrics import metrics


@dataclass(frozen=True)
class Trial:
    evaluation: Evaluation

    @property
    def output(self) -> OutputEvaluation:
        return next(iter(self.evaluation.outputs.values()))

    @property
    def summary(self) -> GroupSummary:
        return self.output.groups[0]

    @property
    def all_points(self) -> int:
        """In each time step, where points are counted so."""
        steps = 1 if self.summary.settings["per_step"] else self.output.grid.steps
        return steps * math.prod(self.output.grid.shape)

    @property
    def points(self) -> int:
        given = self.summary.settings["points"]
        return self.all_points if given == "all" else min(given, self.all_points)

    @property
    def label(self) -> str:
        count = f"{self.points:,} point{'s' * (self.points > 1)}"
        every = " per step" * self.summary.settings["per_step"]
        return count + every + " (all)" * (self.points == self.all_points)

    @property
    def mean_mse(self) -> float:
        errors = self.output.errors
        return float(errors.per_run(errors.mean_squared).mean())

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each seed."""
        found = [metrics(errors) for errors in self.output.repeats]
        return pd.DataFrame(
            {
                "train_runs": self.summary.train,
                "points": self.points,
                "sampling": self.summary.settings["sampling"],
                "seed": np.arange(len(found)),
                "r2": [own["r2"] for own in found],
                "mse": [own["mse"] for own in found],
                "mean_mse": self.mean_mse,
            }
        )


def in_order(evaluations: Iterable[Evaluation]) -> list[Trial]:
    """By points, then by training runs."""
    return sorted(map(Trial, evaluations), key=lambda trial: (trial.points, trial.summary.train))


def scores_of(trials: Iterable[Trial]) -> pd.DataFrame:
    return pd.concat([trial.scores for trial in trials], ignore_index=True)
