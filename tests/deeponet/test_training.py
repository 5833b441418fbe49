import numpy as np
import pytest
import torch
import xarray as xr
from ensembles import QUICK_DEEPONET as QUICK
from ensembles import ensemble, last, rmse, waves

import partwise

BRIEF = QUICK | {"training": {"epochs": 20, "width": 8}}


def fit(data, outputs="u", **settings):
    return partwise.fit(data, ["a", "b"], outputs, **({"test": 8} | QUICK | settings))


@pytest.mark.parametrize(
    "settings",
    [{}, {"points": 20}, {"points": 3, "per_step": True}, {"points": 100, "sampling": "uniform"}],
    ids=str,
)
def test_it_learns_a_smooth_operator(any_size, settings):
    found = fit(waves(), **settings).metrics["u"]
    assert found["rmse"] < 0.03 * found["mean_rmse"]
    assert found["truncation_rmse"] is None


def test_uniform_sampling_never_sees_the_other_points():
    data = waves().isel(time=0, drop=True)
    changed = data.copy(deep=True)
    changed["u"][:, 1:10] += 0.1 * data.a  # between the first two of three points
    settings = {"preset": "paper", "points": 3, "sampling": "uniform", **BRIEF}
    first, second = (fit(own, **settings).predict(data).u for own in (data, changed))
    xr.testing.assert_identical(first, second)
    assert not first.equals(fit(changed, **settings | {"sampling": "random"}).predict(data).u)


@pytest.mark.parametrize("preset", [None, "paper"])
def test_test_runs_decide_nothing_and_a_seed_decides_all(any_size, preset):
    data = ensemble(dtype="f4")
    changed = data.copy(deep=True)
    changed["u"][-4:] *= -3
    changed["k"][-4:] *= 2
    state = torch.random.get_rng_state()
    first, second, other = (
        partwise.fit(own, ["k", "rate"], "u", test=last(data), preset=preset, seed=seed, **BRIEF)
        for own, seed in ((data, 0), (changed, 0), (data, 1))
    )
    np.testing.assert_allclose(first.predict(data).u, second.predict(data).u, atol=1e-4)
    assert not np.allclose(first.predict(data).u, other.predict(data).u, atol=1e-2)
    assert torch.equal(state, torch.random.get_rng_state())


@pytest.mark.parametrize("preset", [None, "paper"])
def test_reported_errors_are_those_of_a_loaded_surrogates_predictions(any_size, preset, tmp_path):
    data = ensemble(level=3000, dtype="f4").assign(kind=("run", np.arange(24) % 2))
    data["u"][:, :, :2, :2] = data["k"][:, 0, 0] = np.nan
    data["total"], data["same"] = data.u.mean(["time", "y", "x"]), (("run", "x"), np.ones((24, 7)))
    outputs = {"u": {"bounds": [2999, None]}, "total": {}, "same": {}}
    settings = {"test": last(data), "group_by": "kind", "preset": preset, **BRIEF}
    surrogate = partwise.fit(data, ["k", "rate"], outputs, **settings)
    surrogate.save(tmp_path / "surrogate")
    predicted = partwise.load(tmp_path / "surrogate").predict(data)
    assert predicted.u.isnull().equals(data.u.isnull())
    assert predicted.u.min() >= 2999
    assert abs(predicted.u - 3000).max() < 30
    for name in outputs:
        error = (predicted[name] - data[name])[-4:].values
        assert surrogate.metrics[name]["rmse"] == pytest.approx(rmse(error), rel=1e-3, abs=1e-6)
    means = data.u[:-4].astype(float).groupby(data.kind[:-4]).mean().sel(kind=data.kind[-4:])
    expected = rmse((data.u[-4:] - means).values)
    assert surrogate.metrics["u"]["mean_rmse"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    "settings",
    [BRIEF, {"kind": "kl-dnn", "training": {"linear": False, "epochs": 20, "width": 8}}],
    ids=["deeponet", "kl-dnn"],
)
def test_repeats_report_single_seeds_and_predict_their_average(settings):
    data = ensemble()
    surrogate = partwise.fit(data, ["k", "rate"], "u", test=last(data), repeats=3, **settings)
    found, group = surrogate.metrics["u"], surrogate.groups[""]
    average, fields = surrogate.predict(data).u, []
    for model in group.outputs["u"].repeats:
        group.outputs["u"] = model
        fields.append(surrogate.predict(data).u)
    errors = [rmse((field - data.u)[-4:].values) for field in fields]
    assert [own["rmse"] for own in found["repeats"]] == pytest.approx(errors, rel=1e-5)
    assert found["rmse"] == pytest.approx(np.mean(errors), rel=1e-5)
    assert found["rmse_std"] == pytest.approx(np.std(errors, ddof=1), rel=1e-2)
    assert found["rmse_std"] > 0
    np.testing.assert_allclose(average, sum(fields) / 3, atol=1e-5)


def test_the_history_ends_at_the_reported_error():
    surrogate = fit(waves(), preset="paper", repeats=2)
    history = surrogate.groups[""].outputs["u"].map.history
    assert history.epochs[-1] == 300
    assert (np.diff(history.seconds) > 0).all()
    errors = [own["mse"] for own in surrogate.metrics["u"]["repeats"]]
    assert history.losses["test"][-1] == pytest.approx(errors, rel=1e-3)


def test_training_goes_on_only_while_more_steps_would_pay(monkeypatch):
    monkeypatch.setattr("partwise.deeponet.recipe._TRIAL_STEPS", 300)
    settings = {"network": {"depth": 1}, "training": {"width": 32}}

    def epochs(data, inputs):
        surrogate = partwise.fit(data, inputs, "u", kind="deeponet", **settings)
        branch = surrogate.groups[""].outputs["u"].map
        assert (np.diff(branch.history.epochs) > 0).all()
        return branch.settings["epochs"]

    line = waves().isel(time=0, x=slice(4), drop=True)
    assert epochs(line, ["a", "b"]) == 300  # exact
    assert epochs(line.assign(u=np.sin(3 * line.u)), ["a", "b"]) == 3000
    noise = (("run", "cell"), np.random.default_rng(1).random((40, 300)))
    assert epochs(line.assign(k=noise), "k") == 300  # the inputs say nothing


def test_inputs_that_say_nothing_leave_the_error_of_the_mean():
    data = ensemble(runs=60).assign(k=ensemble(runs=60, seed=1).k)
    found = partwise.fit(data, "k", "u", test=20, **QUICK).metrics["u"]
    assert found["rmse"] < 1.1 * found["mean_rmse"]


@pytest.mark.parametrize("branch", ["kle", "dense"])
def test_an_input_that_never_varied_has_no_effect(branch):
    data = waves().assign(c=lambda d: 0 * d.a + 5)
    settings = BRIEF | {"preset": "paper", "network": {"branch": branch}}
    surrogate = partwise.fit(data, ["a", "c"], "u", **settings)
    assert surrogate.predict(data).equals(surrogate.predict(data.assign(c=data.c * 2)))
    with pytest.raises(partwise.PartwiseError, match="no input differs"):
        partwise.fit(data, "c", "u", **settings)


def test_bad_values_are_named_in_training_and_in_prediction():
    data = ensemble()
    surrogate = partwise.fit(data, "k", "u", preset="paper", **BRIEF)
    data["u"][5, 1, 1, 1] = np.inf
    with pytest.raises(
        partwise.PartwiseError, match="u is infinite in 1 active cell-step of run 105"
    ):
        partwise.fit(data, "k", "u", **BRIEF)
    data["k"][2, 1, 1] = np.nan
    with pytest.raises(
        partwise.PartwiseError, match="k is NaN or missing in 1 active cell of run 102"
    ):
        surrogate.predict(data)


def test_what_cannot_work_is_refused(out_of_core):
    for sampling in ("random", "uniform"):
        with pytest.raises(partwise.PartwiseError, match=r"do not fit in memory.\nSet points"):
            fit(waves(runs=100), points="all", sampling=sampling)
    with pytest.raises(partwise.PartwiseError, match="diverged"):
        fit(waves(), preset="paper", training={"learning_rate": 1e9, "epochs": 50})
    with pytest.raises(partwise.PartwiseError, match="output_basis needs kind: kl-dnn"):
        fit(waves(), output_basis={"u": {"modes": 2}})
    with pytest.raises(partwise.PartwiseError, match="points needs kind: deeponet"):
        partwise.fit(waves(), "a", "u", points=3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("settings", [{}, {"points": 20, "repeats": 3}], ids=str)
def test_a_captured_step_learns_on_a_gpu(any_size, settings):
    found = fit(waves(), training=QUICK["training"] | {"device": "cuda"}, **settings).metrics["u"]
    assert found["rmse"] < 0.03 * found["mean_rmse"]
