"""The expansions against dense SVDs, through the error that they leave in test runs."""

import logging

import numpy as np
import pytest
from ensembles import LINEAR, centred, ensemble, full_kle, last, nested_kle, rmse
from hypothesis import given
from hypothesis import strategies as st

import partwise


def fitted(data, **basis):
    return partwise.fit(
        data,
        ["k", "rate"],
        "u",
        kind="kl-dnn",
        intervals=False,
        test=last(data),
        output_basis={"u": basis},
        training=LINEAR,
        input_basis={"modes": 6},
    )


def truncation(data, **basis):
    return fitted(data, **basis).metrics["u"]["truncation_rmse"]


def basis_of(surrogate):
    return surrogate.groups[""].outputs["u"].basis


FIELDS = {
    "ordinary": {},
    "3000 plus little, in float32": {"level": 3000, "size": 0.02, "dtype": "f4"},
    "nothing but rounding left": {"level": 3000, "size": 1, "noise": 1e-5, "dtype": "f4"},
    "more runs than the randomized solver keeps": {"runs": 64, "shape": (9, 10), "noise": 0.2},
    "more runs than cells": {"runs": 60, "shape": (3, 4)},
    "float32 products suffice": {"level": 3000, "noise": 0.3, "dtype": "f4"},
}


@pytest.mark.parametrize("solver", ["exact", "randomized"])
@pytest.mark.parametrize("field", FIELDS)
def test_both_kles_leave_a_dense_svds_error(any_size, field, solver):
    data = ensemble(**{"steps": 3} | FIELDS[field])
    train, test = centred(data.u)
    for basis, dense in [
        ({"modes": 7, "kle": "full"}, full_kle(train, test, 7)),
        ({"modes": 7, "time_modes": 3}, nested_kle(train, test, 7, 3)),
        ({"modes": 3, "time_modes": 2, "temporal": "paper"}, nested_kle(train, test, 3, 2)),
    ]:
        assert truncation(data, solver=solver, **basis) == pytest.approx(
            rmse(test - dense), rel=0.01
        )


@pytest.mark.parametrize("solver", ["exact", "randomized"])
def test_modes_a_hundred_thousand_times_smaller_than_the_first_are_right(any_size, solver):
    data = ensemble(runs=60, steps=1, shape=(10, 10), dtype="f4")
    rng = np.random.default_rng(0)
    weights = rng.standard_normal((60, 40)) * 0.5 ** np.arange(40)
    data["u"][:] = (weights @ rng.standard_normal((40, 100))).reshape(data.u.shape)
    train, test = centred(data.u)
    expected = rmse(test - full_kle(train, test, 16))
    assert truncation(data, modes=16, solver=solver) == pytest.approx(expected, rel=0.01)


@given(
    st.integers(8, 20), st.integers(1, 4), st.integers(1, 5), st.integers(1, 3), st.integers(0, 99)
)
def test_any_shape_gives_the_dense_answer(runs, steps, width, modes, seed):
    data = ensemble(runs, steps, (4, width), seed=seed)
    train, test = centred(data.u)
    expected = rmse(test - full_kle(train, test, modes))
    assert truncation(data, modes=modes, kle="full") == pytest.approx(expected, rel=1e-3)


def test_the_randomized_solver_repeats_itself(any_size):
    data = ensemble(runs=64, steps=2, shape=(9, 10), noise=1)
    first, second = (basis_of(fitted(data, modes=5, solver="randomized")) for _ in range(2))
    np.testing.assert_array_equal(first.blocks[0].modes, second.blocks[0].modes)


def test_aligning_modes_undoes_their_swapping():
    data = ensemble(runs=40, steps=8)
    rng = np.random.default_rng(1)
    patterns = np.linalg.qr(rng.standard_normal((42, 2)))[0].T
    sizes = np.array([np.linspace(1, 2, 8), np.linspace(2, 1, 8)])  # they cross halfway
    values = np.einsum("rm,mt,mc->rtc", rng.standard_normal((40, 2)), sizes, patterns)
    data["u"][:] = values.reshape(data.u.shape)
    errors = [
        truncation(data, modes=2, time_modes=1, temporal=kind) for kind in ("aligned", "paper")
    ]
    assert errors[0] < 0.05 * errors[1]


def test_weights_give_the_svd_of_the_weighted_matrix(any_size):
    data = ensemble(noise=0.3)
    data["volume"] = (("x", "y"), np.random.default_rng(0).lognormal(0, 2, (7, 6)))
    root = np.sqrt(data.volume.T.values.ravel())
    train, test = centred(data.u)
    expected = rmse(test - full_kle(train * root, test * root, 3) / root)
    assert abs(expected / rmse(test - full_kle(train, test, 3)) - 1) > 1e-3
    assert truncation(data, modes=3, kle="full", weights="volume") == pytest.approx(
        expected, rel=1e-4
    )


def test_weights_follow_a_selection():
    data = ensemble(noise=0.3).assign(volume=(("y", "x"), np.arange(1.0, 43).reshape(6, 7) ** 2))
    basis = {"modes": 2, "kle": "full", "weights": "volume"}
    outputs = {"u": {"select": {"x": "2:", "y": 1}}}
    found = partwise.fit(
        data, "k", outputs, test=last(data), output_basis={"u": basis}, training=LINEAR
    )
    cut = data.assign(u=data.u[:, :, 1, 2:].drop_vars("y").rename(x="i"))
    cut["volume"] = data.volume[1, 2:].drop_vars("y").rename(x="i")
    assert found.metrics["u"]["truncation_rmse"] == pytest.approx(truncation(cut, **basis))


@pytest.mark.parametrize("size", [1e-25, 1e25])
def test_errors_scale_with_data_whose_squares_float32_cannot_hold(any_size, size):
    expected = size * truncation(ensemble(steps=2, dtype="f4"), modes=2, kle="full")
    found = truncation(ensemble(steps=2, size=size, dtype="f4"), modes=2, kle="full")
    assert found == pytest.approx(expected, rel=1e-3, abs=0)


def test_regularised_projection_solves_equation_9():
    data = ensemble()
    train, test = (runs.reshape(len(runs), -1) for runs in centred(data.u))
    _, singular, axes = np.linalg.svd(train, full_matrices=False)
    scaled = axes[:4] * (singular[:4] / np.sqrt(len(train) - 1))[:, None]
    coefficients = np.linalg.solve(scaled @ scaled.T + 20 * np.eye(4), scaled @ test.T).T
    found = truncation(data, modes=4, kle="full", regularization=20)
    assert found == pytest.approx(rmse(test - coefficients @ scaled), rel=1e-4)


@pytest.mark.parametrize("rtol", [0.3, 0.03, 0.003])
def test_rtol_keeps_the_fewest_modes_that_meet_it(rtol):
    data = ensemble()
    train, _ = centred(data.u)
    variance = np.linalg.svd(train.reshape(len(train), -1), compute_uv=False) ** 2
    fewest = 1 + np.argmax(1 - variance.cumsum() / variance.sum() <= rtol)
    assert basis_of(fitted(data, rtol=rtol, kle="full")).modes == fewest
    nested = basis_of(fitted(data, rtol=rtol))
    assert 1 - (nested.temporal**2).sum() * (len(train) - 1) / variance.sum() <= rtol


@pytest.mark.parametrize("solver", ["exact", "randomized"])
@pytest.mark.parametrize("field", [{}, {"level": 3000, "dtype": "f4"}])
def test_modes_beyond_the_numerical_rank_are_dropped_with_a_notice(caplog, field, solver):
    with caplog.at_level(logging.WARNING):
        surrogate = fitted(ensemble(noise=0, **field), modes=12, time_modes=5, solver=solver)
    assert basis_of(surrogate).modes == 7
    assert "keeping 7 of 12 modes" in caplog.text


@pytest.mark.parametrize(
    "basis", [{}, {"kle": "full"}, {"temporal": "paper"}, {"solver": "randomized"}]
)
def test_a_step_without_variance_is_predicted_exactly(any_size, basis):
    data = ensemble(steps=3)
    data["u"][:, 0] = 5.0
    assert (fitted(data, **basis).predict(data).u[:, 0] == 5).all()


def test_an_output_that_never_varies_is_its_mean():
    data = ensemble()
    data["u"][:] = data.u[0]
    surrogate = fitted(data)
    np.testing.assert_allclose(surrogate.predict(data).u, data.u)
    assert surrogate.metrics["u"]["rmse"] == 0


def test_modes_are_kept_only_in_the_box_where_training_runs_differ(any_size):
    data = ensemble()
    background = data.u.values[0].copy()
    inside = np.zeros((6, 7), bool)
    inside[2:4, 1:5] = True
    data["u"][:] = np.where(inside, data.u, background)
    data["u"][-1, :, 0, 0] += 9  # in a test run, so it must not widen the box, yet must count
    surrogate = fitted(data, modes=3, kle="full")
    assert basis_of(surrogate).blocks[0].modes.shape == (5, 3, 2, 4)
    np.testing.assert_allclose(
        surrogate.predict(data).u.values[0][:, ~inside], background[:, ~inside], rtol=1e-6
    )
    train, test = centred(data.u)
    expected = rmse(test - full_kle(train, test, 3))
    assert surrogate.metrics["u"]["truncation_rmse"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("solver", ["exact", "randomized"])
def test_inactive_cells_take_no_part(any_size, solver):
    data = ensemble(steps=2)
    data["u"][:, :, :2, :3] = np.nan
    data["k"][:, :2, :3] = np.nan
    train, test = centred(data.u)
    surrogate = fitted(data, modes=3, kle="full", solver=solver)
    assert surrogate.metrics["u"]["truncation_rmse"] == pytest.approx(
        rmse(test - full_kle(train, test, 3)), rel=1e-3
    )
    np.testing.assert_array_equal(surrogate.predict(data).u.isnull(), data.u.isnull())
