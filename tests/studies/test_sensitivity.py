import numpy as np
import pytest
import xarray as xr
from ensembles import LINEAR, ensemble
from scipy import stats

import partwise


def test_sobol_indices_are_those_of_the_ishigami_function():
    a, b, c = (stats.qmc.Sobol(3, rng=0).random(512).T * 2 - 1) * np.pi
    values = {"a": a, "b": b, "c": c, "u": np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2}
    data = xr.Dataset({name: ("run", own) for name, own in values.items()})
    surrogate = partwise.fit(data, [*"abc"], "u", training=LINEAR)
    uniform = dict.fromkeys("abc", f"uniform({-np.pi}, {np.pi})")
    for distributions in (uniform, {}):
        found = partwise.sensitivity(surrogate, distributions=distributions, draws=4096)
        np.testing.assert_allclose(found.u_first_order, [0.3139, 0.4424, 0], atol=0.02)
        np.testing.assert_allclose(found.u_total, [0.5576, 0.4424, 0.2437], atol=0.02)


def test_a_field_has_indices_by_variance_and_over_time(linear):
    matrix, _, surrogate = linear
    given = {"a": "normal(0, 1)", "b": "normal(5, 2)", "c": 3}
    found = partwise.sensitivity(surrogate, distributions=given)
    variances = np.nansum(matrix[:2] ** 2, axis=(2, 3, 4)) * [[1], [4]]
    assert found.input.values.tolist() == ["a", "b"]
    np.testing.assert_allclose(found.u_total_over_time, variances / variances.sum(0), atol=0.01)
    np.testing.assert_allclose(found.u_first_order, variances.sum(1) / variances.sum(), atol=0.01)


def test_the_fields_of_a_prior_are_one_more_factor():
    data = ensemble(runs=200, noise=0)
    data["u"] = (
        np.log(data.k[:, 0, 0]) / np.log(data.k[:, 0, 0]).std() + data.rate / data.rate.std() * 2
    )
    surrogate = partwise.fit(data, {"k": {"transform": "log"}, "rate": {}}, "u", training=LINEAR)
    found = partwise.sensitivity(surrogate, data).u_total
    assert found.sel(input="k") == pytest.approx(0.2, abs=0.02)
    assert found.sel(input="rate") == pytest.approx(0.8, abs=0.02)
