"""The two groups and two outputs of the study, and the errors of each test case."""

import numpy as np
import pandas as pd

from partwise.evaluation.evaluate import Evaluation, GroupSummary

BARRIER, NO_BARRIER = "1", "0"
GROUPS = {BARRIER: "with the barrier", NO_BARRIER: "without the barrier"}
OUTPUTS = {"PRESSURE": "pressure", "SGAS": "saturation"}
DATA_NOTE = "From an ensemble simulated with OPM Flow, not from the paper's IBDP data."


def summaries(evaluation: Evaluation, output: str) -> dict[str, GroupSummary]:
    """By the groups' labels, which are sorted."""
    return dict(zip(sorted(GROUPS), evaluation.outputs[output].groups, strict=True))


def case_errors(evaluation: Evaluation, output: str) -> pd.DataFrame:
    """A row for each test case, those with the barrier first. Its index is the evaluation's row."""
    errors, groups = evaluation.outputs[output].errors, summaries(evaluation, output)
    table = pd.DataFrame(
        {
            "case": [label for group in groups.values() for label in group.test],
            "barrier": [label for label, group in groups.items() for _ in group.test],
            "rmse": np.sqrt(errors.per_run(errors.squared)),
            "mae": errors.per_run(errors.absolute),
            "truncation_rmse": np.sqrt(errors.per_run(errors.truncation_squared)),
            "mean_rmse": np.sqrt(errors.per_run(errors.mean_squared)),
        }
    )
    return table.sort_values("barrier", ascending=False, kind="stable")


def modes_of(evaluation: Evaluation, output: str) -> int:
    """Those kept for the group with the barrier."""
    expansions = summaries(evaluation, output)[BARRIER].expansions
    return expansions.output.kept if expansions else 0
