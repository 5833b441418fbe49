"""What cross-validation chooses, and what it may not look at."""

import numpy as np
import pytest
import xarray as xr
from ensembles import LINEAR, ensemble, last

import partwise


def output_of(surrogate):
    return surrogate.groups[""].outputs["u"]


def waves(runs=80):
    """A wave whose phase is the one input, so no linear map comes close."""
    phase, x = np.random.default_rng(0).uniform(0, 9, runs), np.linspace(0, 6, 40)
    return xr.Dataset({"phase": ("run", phase), "u": (("run", "x"), np.sin(x + phase[:, None]))})


def test_test_runs_have_no_say_in_the_model():
    data = ensemble(runs=30, shape=(6, 7), noise=0.3)
    spoilt = data.copy(deep=True)
    for name in ("k", "rate", "u"):
        spoilt[name][-4:] = 7 * spoilt[name][-4:] + 1
    a, b = (partwise.fit(d, ["k", "rate"], "u", test=last(d)).predict(data) for d in (data, spoilt))
    xr.testing.assert_allclose(a, b, atol=1e-9)


def test_open_ranks_keep_the_signal_and_drop_the_noise():
    data = ensemble(runs=60, shape=(12, 12), noise=0.6)
    inputs = {"k": {"transform": "log"}, "rate": {}}
    surrogate = partwise.fit(data, inputs, "u", test=10, training=LINEAR)
    assert 3 <= output_of(surrogate).basis.modes <= 8
    assert surrogate.metrics["u"]["rmse"] < 1.15 * 0.6


def test_a_linear_problem_is_solved_to_rounding():
    inputs = {"k": {"transform": "log"}, "rate": {}}
    found = partwise.fit(ensemble(noise=0), inputs, "u", test=4).metrics["u"]
    assert found["rmse"] < 1e-6 * found["mean_rmse"]


def test_the_network_learns_what_a_linear_map_cannot():
    found = partwise.fit(waves(), "phase", "u", test=15).metrics["u"]
    assert found["rmse"] < 0.02 * found["mean_rmse"]


def test_inputs_that_say_nothing_give_the_mean():
    data = ensemble(runs=60)
    data["rate"][:] = np.random.default_rng(5).random(60)
    found = partwise.fit(data, "rate", "u", test=15).metrics["u"]
    assert found["rmse"] < 1.05 * found["mean_rmse"]


def test_no_training_setting_moves_a_rank():
    data = ensemble(noise=0.3)
    settings = LINEAR, {"epochs": 20, "loss": "plain", "whiten": True, "linear": False}
    a, b = (output_of(partwise.fit(data, "k", "u", training=own)) for own in settings)
    assert (a.map.ranks, a.basis.temporal.shape) == (b.map.ranks, b.basis.temporal.shape)


def test_a_seed_repeats_exactly_and_another_differs():
    a, b, c = (
        partwise.fit(
            waves(), "phase", "u", seed=seed, kind="kl-dnn", training={"epochs": 60}
        ).predict(waves())
        for seed in (1, 1, 2)
    )
    assert a.identical(b)
    assert not a.identical(c)


def test_the_papers_preset_has_its_authors_network():
    surrogate = partwise.fit(
        ensemble(noise=0.3),
        "k",
        "u",
        preset="paper",
        training={"epochs": 2},
        input_basis={"modes": 18},
        output_basis={"u": {"modes": 4, "time_modes": 3}},
    )
    found = output_of(surrogate).map
    assert [w.shape for w in found.parameters[::2]] == [
        (1, 18, 33),
        (1, 33, 48),
        (1, 48, 30),
        (1, 30, 12),
    ]
    assert found.activation == "tanh"
    assert not found.linear.any()
    features = surrogate.groups[""].encoder.scores[0] * found.scales
    assert features.var(axis=0, ddof=1) == pytest.approx(1)


def test_the_eigenvalue_loss_favours_the_modes_that_carry_the_variance():
    data = ensemble(runs=60, steps=1, noise=0.1)
    training = {"linear": False, "width": 1, "epochs": 600, "weight_decay": 0, "members": 1}
    errors = {
        loss: partwise.fit(
            data,
            {"k": {"transform": "log"}, "rate": {}},
            "u",
            test=15,
            training=training | {"loss": loss},
            input_basis={"modes": 6},
            output_basis={"u": {"modes": 6}},
        ).metrics["u"]["rmse"]
        for loss in ("eigenvalue", "plain")
    }
    assert errors["eigenvalue"] < 0.8 * errors["plain"]
