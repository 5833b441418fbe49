"""Tables 1 to 3. Under each of our rows stands the paper's, which is for other data."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from partwise.evaluation.evaluate import Evaluation
from partwise.papers.kl_dnn.cases import (
    BARRIER,
    GROUPS,
    NO_BARRIER,
    OUTPUTS,
    case_errors,
    summaries,
)
from partwise.papers.kl_dnn.costs import GroupCosts

_OURS, _THEIRS = "partwise, on OPM Flow runs", "the paper, on other data (IBDP)"
_INPUTS = {"PERMX": "ln_kh", "PERMZ": "ln_kv", "PORO": "porosity"}
_UNITS = {"PRESSURE": "psi", "SGAS": "1"}

# The paper's numbers, in the order of our columns. It gives no error of the training mean.
_TABLE_1 = {
    BARRIER: (72, 5_200_000, 18, 33, 3.2, 1.766, None, 1.683, None, 0.0319, None),
    NO_BARRIER: (18, 5_200_000, 9, 11, 1.3, 1.650, None, 1.650, None, 0.0322, None),
}
_TABLE_2 = {
    ("PRESSURE", BARRIER): (72, 8, 86_600_000, 4, 3, 1000, 1.0, 1.045, 1.139, None),
    ("PRESSURE", NO_BARRIER): (18, 2, 86_600_000, 3, 2, 150, 0.4, 0.811, 0.956, None),
    ("SGAS", BARRIER): (72, 8, 8_300_000, 6, None, 50, 2.3, 0.0140, 0.0148, None),
    ("SGAS", NO_BARRIER): (18, 2, 8_300_000, 6, None, 15, 1.5, 0.0134, 0.0138, None),
}
_TABLE_3 = {
    ("PRESSURE", "KL-DNN"): (20, 1.10, None),
    ("SGAS", "KL-DNN"): (6, 0.0146, None),
    ("PRESSURE", "DeepONet"): (2700, 1.35, None),
    ("SGAS", "DeepONet"): (2700, 0.0157, None),
}


def inputs_table(costs: Mapping[str, GroupCosts]) -> pd.DataFrame:
    rows = []
    for label, words in GROUPS.items():
        own = costs[label]
        ours = {
            "train_runs": own.train,
            "values_per_run": own.inputs.values,
            "modes": own.input_modes,
            "kle_seconds": own.inputs.seconds,
            "kle_memory_gb": own.inputs.gigabytes,
        }
        for name, key in _INPUTS.items():
            ours[f"{key}_rmse"], ours[f"{key}_mean_rmse"] = own.input_errors[name]
        rows += _pair({"group": words}, ours, _TABLE_1[label])
    return _table(rows)


def models_table(evaluation: Evaluation, costs: Mapping[str, GroupCosts]) -> pd.DataFrame:
    rows = []
    for (output, label), theirs in _TABLE_2.items():
        group, cases = summaries(evaluation, output)[label], case_errors(evaluation, output)
        errors = cases[cases.barrier == label].mean(numeric_only=True)
        kept, cost = group.expansions, costs[label].outputs[output]
        assert kept
        ours = {
            "units": evaluation.outputs[output].grid.units,
            "train_runs": group.train,
            "test_runs": len(group.test),
            "values_per_run": cost.values,
            "modes": kept.output.kept,
            "time_modes": None if kept.full else kept.in_time.kept,
            "kle_seconds": cost.seconds + costs[label].inputs.seconds,
            "kle_memory_gb": cost.gigabytes,
            "kle_rmse": errors.truncation_rmse,
            "kl_dnn_rmse": errors.rmse,
            "mean_rmse": errors.mean_rmse,
        }
        names = {"output": OUTPUTS[output], "group": GROUPS[label]}
        rows += _pair(names, ours, (_UNITS[output], *theirs))
    return _table(rows)


def rivals_table(
    evaluation: Evaluation, deeponet: Evaluation, costs: Mapping[str, GroupCosts]
) -> pd.DataFrame:
    rows = []
    for (output, kind), theirs in _TABLE_3.items():
        own, spent = (deeponet, {}) if kind == "DeepONet" else (evaluation, costs)
        ours = {
            "units": own.outputs[output].grid.units,
            "training_minutes": training_seconds(own, output, spent) / 60,
            "rmse": own.metrics[output]["rmse"],
            "mean_rmse": own.metrics[output]["mean_rmse"],
        }
        rows += _pair({"output": OUTPUTS[output], "model": kind}, ours, (_UNITS[output], *theirs))
    return _table(rows)


def training_seconds(evaluation: Evaluation, output: str, costs: Mapping[str, GroupCosts]) -> float:
    """Both groups' optimisers, and their KLEs if `costs` has any."""
    groups = evaluation.outputs[output].groups
    networks = sum(float(group.history.seconds[-1]) for group in groups if group.history)
    return networks + sum(
        own.inputs.seconds + own.outputs[output].seconds for own in costs.values()
    )


def _pair(
    names: dict[str, str], ours: Mapping[str, Any], theirs: Sequence[Any]
) -> list[dict[str, Any]]:
    published = dict(zip(ours, theirs, strict=True))
    return [{**names, "source": _OURS, **ours}, {**names, "source": _THEIRS, **published}]


def _table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows).convert_dtypes()  # whole numbers stay whole beside empty cells
