import numpy as np
import pytest
import xarray as xr
from ensembles import LINEAR
from scipy.optimize import approx_fprime

import partwise
from partwise.latent import gaussian_process as fitting
from partwise.surrogate.kernel import SHAPES, Kernel
from partwise.surrogate.validation import Trial

RNG = np.random.default_rng(0)
X, Y = RNG.standard_normal((20, 3)), RNG.standard_normal((20, 2))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_likelihoods_gradient_matches_finite_differences(shape):
    logs, others = np.array([-0.3, -1, -2, 0.2, -0.4, 0.1]), (shape, X, Y, np.eye(3))
    expected = approx_fprime(logs, lambda own: fitting._unlikelihood(own, *others)[0], 1e-4)
    np.testing.assert_allclose(fitting._unlikelihood(logs, *others)[1], expected, atol=2e-4)


def test_leave_one_out_errors_equal_those_of_fitting_again():
    matrix = Kernel("Matern 3/2", np.ones(3), 0.5)(X, X)
    eigenvalues, vectors = np.linalg.eigh(matrix)
    damped, norms = matrix + fitting._NOISES[-6] * eigenvalues[-1] * np.eye(20), []
    for out in np.eye(20, dtype=bool):
        found = damped[out][:, ~out] @ np.linalg.solve(damped[~out][:, ~out], Y[~out])
        norms.append(np.linalg.norm(found - Y[out]))
    found = fitting._left_out(eigenvalues, vectors, Y)[-6]
    assert found == pytest.approx(np.sqrt(norms).mean() ** 2)


def test_a_smooth_problem_is_fitted_closely_and_an_idle_input_is_ignored():
    a, b, idle = (xr.DataArray(v, dims="run") for v in np.random.default_rng(1).random((3, 70)))
    x = xr.DataArray(np.linspace(0, 1, 30), dims="x")
    data = xr.Dataset({"a": a, "b": b, "idle": idle, "u": np.sin(3 * a + 2 * x) * np.exp(b * x)})
    auto, plain = (
        partwise.fit(data, ["a", "b", "idle"], "u", test=15, training=LINEAR, kind=kind)
        for kind in ("auto", "kl-dnn")
    )
    assert auto.metrics["u"]["rmse"] < 0.02 * plain.metrics["u"]["rmse"]
    model = auto.groups[""].outputs["u"]
    assert model.map.process.kernel.scales.argmin() == 2
    assert [trial.part.split()[0] for trial in model.trials if trial.weight] == ["Gaussian"]
    assert plain.groups[""].outputs["u"].map.process is None


def test_a_linear_problem_needs_no_other_part():
    data = xr.Dataset({"p": (("run", "entry"), X), "u": (("run", "x"), X @ RNG.random((3, 9)))})
    (trial,) = partwise.fit(data, "p", "u").groups[""].outputs["u"].trials
    assert trial.part == "linear map"


def test_a_learning_curve_is_extended_as_a_power_law():
    assert Trial("", 0, 1, ((10, 0.4), (20, 0.1), (40, 0.025))).doubled == pytest.approx(0.5)
    assert Trial("", 0, 1, ((10, 0.4), (20, 0.5))).doubled == 1
