"""The figures in metrics.json."""

from __future__ import annotations

import numpy as np

from partwise.evaluation.errors import Errors

METRICS = ("rmse", "mae", "mse", "r2", "relative_l2", "mean_rmse", "truncation_rmse")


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
    return {
        name: float(values.mean()) if len(values) else None
        for name, values in zip(METRICS, per_run, strict=True)
    }
