"""The figures in metrics.json."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from partwise.evaluation.errors import Errors

METRICS = ("rmse", "mae", "mse", "r2", "relative_l2", "mean_rmse", "truncation_rmse")


def over_repeats(repeats: Sequence[Errors]) -> dict[str, Any]:
    """The means of the seeds' metrics and, of several, their standard deviations and their own."""
    each = [metrics(errors) for errors in repeats]
    if len(each) == 1:
        return each[0]
    found = {name: [v for own in each if (v := own[name]) is not None] for name in each[0]}
    means = {name: float(np.mean(own)) if own else None for name, own in found.items()}
    spreads = {
        f"{name}_std": float(np.std(found[name], ddof=1)) if found[name] else None
        for name in METRICS[:5]
    }
    return {**means, **spreads, "repeats": each}


def metrics(errors: Errors) -> dict[str, float | None]:
    """Each is a mean over test runs, or None where no run defines it.

    `rmse` and `mae` are the KL-DNN paper's Eq 23 and 22, and `r2` and `mse` the DeepONet paper's
    Eq 8 and 9. A run that is constant has no `r2`, and one that is zero no `relative_l2`.
    """
    mse, energy = errors.per_run(errors.squared), errors.per_run(errors.total_squared)
    variance = energy - errors.per_run(errors.total) ** 2
    varies, nonzero = variance > 1e-15 * energy, energy > 0
    per_run = (
        np.sqrt(mse),
        errors.per_run(errors.absolute),
        mse,
        1 - mse[varies] / variance[varies],
        np.sqrt(mse[nonzero] / energy[nonzero]),
        np.sqrt(errors.per_run(errors.mean_squared)),
        np.sqrt(errors.per_run(errors.truncation_squared)),
    )
    coverage = float(errors.covered.sum() / errors.checked.sum()) if errors.checked.any() else None
    return {
        name: float(values.mean()) if len(values) and not np.isnan(values).all() else None
        for name, values in zip(METRICS, per_run, strict=True)
    } | {"coverage": coverage}
