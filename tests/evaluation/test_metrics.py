import numpy as np
import pytest
from ensembles import LINEAR, ensemble, rmse

import partwise
from partwise.data.gathering import gather
from partwise.data.sources import Source
from partwise.evaluation.errors import measure_errors
from partwise.surrogate.new_runs import new_runs


@pytest.mark.parametrize("field", [{}, {"level": 3000, "size": 0.05, "dtype": "f4"}])
def test_reported_errors_equal_those_recomputed_from_a_prediction(any_size, field):
    data = ensemble(runs=30, noise=0.2, **field)
    data["kind"] = ("run", np.arange(30) % 2)
    data["u"][:, :, 0, :3] = np.nan
    test, ceiling = [104, 110, 111, 123, 127], float(data.u.quantile(0.9))
    outputs = {"u": {"bounds": [None, ceiling]}}
    surrogate = partwise.fit(data, "k", outputs, group_by="kind", test=test, training=LINEAR)

    def flat(variable):
        return variable.values.astype(float).reshape(len(test), -1)

    truth, train = flat(data.u.sel(run=test)), data.drop_sel(run=test)
    prediction = flat(surrogate.predict(data.sel(run=test)).u)
    means = train.u.astype(float).groupby(train.kind).mean().sel(kind=data.kind.sel(run=test))
    squared = np.nanmean((prediction - truth) ** 2, axis=1)
    expected = {
        "rmse": rmse(prediction - truth),
        "mae": np.nanmean(np.abs(prediction - truth)),
        "mse": squared.mean(),
        "r2": (1 - squared / np.nanvar(truth, axis=1)).mean(),
        "relative_l2": np.sqrt(squared / np.nanmean(truth**2, axis=1)).mean(),
        "mean_rmse": rmse(flat(means) - truth),
    }
    assert np.nanmax(prediction) == pytest.approx(ceiling)
    assert {key: surrogate.metrics["u"][key] for key in expected} == pytest.approx(
        expected, rel=1e-4
    )


def test_errors_over_time_are_those_of_each_step(any_size):
    data = ensemble(noise=0.2)
    surrogate = partwise.fit(data, "k", "u", training=LINEAR)
    parts, runs = surrogate.groups[""], np.arange(3)
    coefficients = parts.coefficients(new_runs(surrogate, data), runs)["u"]
    field = gather([Source.held(data, "")], surrogate.dataset).outputs["u"]
    found = measure_errors(field, runs, parts.outputs["u"], coefficients, coefficients)
    error = abs(surrogate.predict(data).u - data.u)[:3]
    np.testing.assert_allclose(found.largest, error.max(["y", "x"]), rtol=1e-4)
    np.testing.assert_allclose(found.squared, (error**2).sum(["y", "x"]), rtol=1e-4)


def test_a_scalar_output_has_no_r2():
    data = ensemble()
    found = partwise.fit(
        data.assign(total=2 * data.rate), "rate", "total", test=4, training=LINEAR
    ).metrics["total"]
    assert found["r2"] is None
    assert found["rmse"] < 1e-6
