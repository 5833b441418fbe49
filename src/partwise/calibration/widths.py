"""The error model: a quantile regression for the errors' size, and then conformal quantiles."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from partwise.calibration.residuals import Residuals
from partwise.data.tiles import CACHE_VALUES, everything, pieces
from partwise.surrogate.basis import ModeBlock
from partwise.surrogate.error_model import Curve, ErrorModel, scores

_FITTED_LEVEL, _FITTED_POINTS, _ITERATIONS = 0.9, 20_000, 20
_KNOTS = (0.002, 0.03, 0.2, 0.5, 0.8, 0.97, 0.998)  # as quantiles
# Between the knots of a map's logarithm. A run's maps leave that run out, so over a shorter range a
# curve would only learn that they are lower where its own error is large.
_LEAST_GAP = 0.7
_PENALTY = 0.05  # for one run
_SPREAD_SHARE = 0.1  # of the usual error: a few runs may all have been lucky in a cell
_FITTED_SPREAD, _COVERED_SPREAD = 0.001, 0.03  # of the RMS spread
_LEVELS = np.concatenate([np.linspace(0, 0.99, 100), [0.995, 0.998, 0.999, 0.9999, 1]])


def error_model(residuals: Residuals, factors: Annotated[np.ndarray, "step"]) -> ErrorModel:
    error, value, anomaly, mean_error, spread = residuals.points
    typical = float(np.sqrt(np.mean(spread[spread > 0] ** 2))) if spread.any() else 0.0
    ratio = _SPREAD_SHARE * mean_error.sum() / spread.sum() if typical else 0.0
    usual, least = mean_error + ratio * spread, _FITTED_SPREAD * typical
    maps = np.array([residuals.error + ratio * residuals.spread, residuals.spread])
    curves = [Curve(np.zeros(1), np.zeros(1))] * 5
    if (fitted := (spread > least) & (usual > 0)).any():
        error, value, anomaly, usual, spread = (
            own[fitted] for own in (error, value, anomaly, usual, spread)
        )
        features = [value, scores(anomaly, spread), np.log(usual), np.log(spread)]
        knots = [*map(_knots, features, (0, 0, _LEAST_GAP, _LEAST_GAP), strict=True)]
        curves = _additive_quantile(features, knots, np.log(error / usual + 0.01), residuals.runs)
        sizes = usual * np.exp(sum(curve(x) for curve, x in zip(curves, features, strict=True)))
        ratios = (error / sizes)[spread > _COVERED_SPREAD * typical]
        curves.append(Curve(_LEVELS, np.quantile(ratios, _LEVELS, method="weibull")))
        flat = maps.reshape(2, -1)
        for cells in pieces(flat.shape[1], CACHE_VALUES):
            with np.errstate(divide="ignore"):
                logs = np.log(flat[:, cells])
            flat[0, cells] *= np.exp(curves[2](logs[0]) + curves[3](logs[1]))
    size = float(maps.max(initial=0)) or 1.0  # float32 may not hold the data's units
    maps = np.divide(maps, size, out=maps).astype(np.float32)
    return ErrorModel(
        maps=ModeBlock(0, everything(maps.shape[2:]), maps[0], maps[1][:, None]),
        stride=residuals.stride,
        factors=factors * size,
        by_value=curves[0],
        by_score=curves[1],
        quantiles=curves[4],
        least_spread=_COVERED_SPREAD * typical,
        runs=residuals.runs,
    )


def _knots(x: np.ndarray, gap: float) -> np.ndarray:
    kept: list[float] = []
    rounding = 1e-6 * np.abs(x).max()  # curves are evaluated in float32
    for knot in np.quantile(x[:: len(x) // _FITTED_POINTS + 1], _KNOTS):
        kept += [knot] * bool(not kept or knot - kept[-1] > max(gap, rounding))
    return np.array(kept)


def _additive_quantile(
    features: Sequence[np.ndarray], knots: Sequence[np.ndarray], y: np.ndarray, runs: int
) -> list[Curve]:
    """A curve of each feature, whose sum is a high quantile of `y` but for a constant.

    The points of one run err together, so the penalty goes by the number of runs.
    """
    some = slice(None, None, len(y) // _FITTED_POINTS + 1)
    y, features = y[some], [x[some] for x in features]
    hats = [
        np.interp(x, k, one) for x, k in zip(features, knots, strict=True) for one in np.eye(len(k))
    ]
    design = np.array([*hats, np.ones(len(y))])
    penalty = np.diag([*[_PENALTY * (len(y) / runs + 10)] * len(hats), 0])
    found = np.append(np.zeros(len(hats)), np.quantile(y, _FITTED_LEVEL))
    for _ in range(_ITERATIONS):  # reweighted least squares, for the pinball loss
        left = y - found @ design
        weighted = design * (
            np.where(left > 0, _FITTED_LEVEL, 1 - _FITTED_LEVEL) / np.abs(left).clip(0.05)
        )
        found = np.linalg.solve(weighted @ design.T + penalty, weighted @ y)
    values = np.split(found, np.cumsum([len(k) for k in knots]))
    return [Curve(*own) for own in zip(knots, values[:-1], strict=True)]
