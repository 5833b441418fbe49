import numpy as np
import pytest
import xarray as xr
from ensembles import LINEAR, ensemble, plumes
from scipy import ndimage, stats

import partwise
from partwise import PartwiseError
from partwise.schema.study import Study
from partwise.studies.priors import Prior

NORMAL = dict.fromkeys("abc", "normal(0, 1)")


@pytest.mark.parametrize("batched", [False, True])
def test_a_linear_model_has_its_gaussian_distribution(linear, batched, request):
    if batched:
        request.getfixturevalue("small_batches")
    matrix, _, surrogate = linear
    found = partwise.monte_carlo(surrogate, distributions=NORMAL, draws=4000, exceed={"u": 1})
    spread = np.linalg.norm(matrix, axis=0)
    np.testing.assert_allclose(found.u_mean / spread, 0 * spread, atol=0.01)
    np.testing.assert_allclose(found.u_std, spread, rtol=0.04)
    np.testing.assert_allclose(found.u_percentile.sel(percentile=10), -1.2816 * spread, rtol=0.08)
    np.testing.assert_allclose(found.u_exceedance[0], stats.norm.sf(1 / spread), atol=0.025)
    assert found.u_mean.units == "bar" and found.time.dtype.kind == "M"


def test_statistics_and_quantities_are_those_of_the_predictions(linear, small_batches):
    _, data, surrogate = linear
    keys = {"plume": {"u": 1.5}, "buildup": {"u": 3}, "initial": -1, "errors": False}
    found = partwise.monte_carlo(surrogate, data, quantities=[lambda run: run.well * run.a], **keys)
    u, order = data.u, {"draw": slice(None)}
    np.testing.assert_allclose(found.u_mean, u.mean("run"), atol=1e-6)
    np.testing.assert_allclose(found.u_std, u.std("run", ddof=1, skipna=False), atol=1e-6)
    np.testing.assert_array_equal(found.plume_volume[order], (u > 1.5).sum([*"zyx"]) * 6000)
    np.testing.assert_array_equal(found.plume_footprint, (u > 1.5).any("z").sum([*"yx"]) * 600)
    np.testing.assert_allclose(found.peak_buildup, u.max([*"zyx"]) + 1, atol=1e-6)
    np.testing.assert_allclose(found.area_of_review, (u > 1.5).any(["time", "z"]).mean("run"))
    np.testing.assert_allclose(found["lambda"], data.rate * data.a, atol=1e-6)
    assert found.plume_volume.units == "m3" and found.contour_x.units == "m"


def test_build_up_is_over_each_run_own_initial_pressure():
    data = ensemble(noise=0)
    data["u_init"] = np.log(data.k) * 50
    data["u"] = data.u + data.u_init
    surrogate = partwise.fit(data, ["u_init", "rate"], "u", training=LINEAR)
    found = partwise.monte_carlo(surrogate, data, buildup={"u": 1}, errors=False)
    rise = surrogate.predict(data).u - data.u_init
    np.testing.assert_allclose(found.peak_buildup, rise.max(["y", "x"]), atol=1e-6)
    with pytest.raises(PartwiseError, match="initial state of well is not known"):
        partwise.monte_carlo(linear_without_start(), buildup={"well": 1})


def linear_without_start():
    data = ensemble().assign_coords(time=np.arange(5.0) + 1)
    return partwise.fit(data, "rate", {"well": {"from": "u"}}, training=LINEAR)


def test_the_surrogate_own_error_restores_the_spread_and_correlation_that_it_misses():
    data = ensemble(runs=300, noise=0)
    data["u"] = data.u / 10 + xr.DataArray(np.random.default_rng(1).normal(size=300), dims="run")
    surrogate = partwise.fit(data, {"k": {"transform": "log"}, "rate": {}}, "u", training=LINEAR)

    def level(run):
        return run.u.mean()

    for errors, expected in ((True, 1), (False, 0)):
        found = partwise.monte_carlo(surrogate, data, quantities=level, errors=errors)
        assert float(found.level.std()) == pytest.approx(expected, abs=0.25)


def test_a_corrector_takes_part(small_batches):
    data = plumes(runs=16, shape=(8, 8))
    surrogate = partwise.fit(data, "k", "u", corrector=True, budget=2)
    found, predicted = (
        partwise.monte_carlo(surrogate, data, errors=False),
        surrogate.predict(data).u,
    )
    assert float(abs(found.u_std / predicted.std("run", ddof=1) - 1).mean()) < 0.2


def test_draws_of_a_rough_field_have_its_variance_and_fewer_chance_correlations():
    noise = np.random.default_rng(0).standard_normal((30, 40, 40))
    k = ndimage.gaussian_filter(noise, (0, 1.5, 1.5), mode="wrap")
    data = xr.Dataset({"k": (("run", "y", "x"), k), "q": ("run", np.linspace(1, 2, 30) ** 4)})
    data["u"] = data.k.mean(["y", "x"]) + data.q
    surrogate = partwise.fit(data, ["k", "q"], "u", training=LINEAR)
    prior = Prior.of(surrogate, Study(draws=600), None, 0)
    drawn = prior.ensemble(np.arange(600)).inputs["k"].pieces[0].values.values

    def correlation(fields, lag):
        fields = (fields - fields.mean(axis=0)) / fields.std(axis=0)
        return (fields[..., lag:] * fields[..., :-lag]).mean(axis=0)

    assert drawn.std(axis=0).mean() == pytest.approx(k.std(axis=0, ddof=1).mean(), rel=0.03)
    assert correlation(drawn, 2).mean() == pytest.approx(correlation(k, 2).mean(), rel=0.15)
    assert correlation(drawn, 15).std() < correlation(k, 15).std() / 2
    assert stats.ks_2samp(prior.scalars["q"][:, 0], data.q).statistic < 0.1


def test_groups_are_drawn_as_often_as_they_were_trained_or_as_asked():
    data = ensemble(runs=40).assign(case=("run", ["low"] * 30 + ["high"] * 10))
    data["u"] = data.u + 1000 * (data.case == "high")
    surrogate = partwise.fit(data, "rate", "u", group_by="case", training=LINEAR)
    found = partwise.monte_carlo(surrogate, exceed={"u": 500})
    assert float(found.u_exceedance.mean()) == pytest.approx(0.25, abs=0.03)
    high = partwise.monte_carlo(surrogate, exceed={"u": 500}, distributions={"case": "high"})
    assert float(high.u_exceedance.min()) == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"exceed": {"v": 1}}, "exceed: v is not an output"),
        ({"distributions": {"d": 1}}, "d is not a scalar input"),
        ({"distributions": {"a": "uniform(2, 1)"}}, r"one of uniform\(low, high\)"),
        ({"distributions": {"a": "__import__('os')"}}, "Give a number"),
        ({"members": 20}, "members needs kind: match"),
        ({"draws": 10**9}, "draws is 1000000000"),
        ({"quantities": [lambda run: run.u]}, "Return a number"),
    ],
)
def test_wrong_settings_are_named(linear, keys, message):
    with pytest.raises(PartwiseError, match=message):
        partwise.monte_carlo(linear[2], **keys)


def test_contours_have_x_as_x_and_a_shorter_series_its_own_axis(linear):
    data = linear[1].transpose("run", "time", "x", "z", "y").assign_coords(x=linear[1].x + 5000)
    surrogate = partwise.fit(data, [*"abc"], "u", training=LINEAR)

    def change(run):
        return run.u.max([*"xyz"]).diff("time")

    found = partwise.monte_carlo(surrogate, plume={"u": 2}, quantities=change, draws=50)
    assert found.contour_x.min() > 4900 and found.change.dims == ("draw", "change_time")


def test_a_blurred_front_passes_low_thresholds_as_often_as_the_true_one():
    """The front's place is partly hidden from the surrogate, whose predictions are thus ramps."""
    known, hidden = xr.DataArray(np.random.default_rng(0).normal(size=(2, 200)), dims=("n", "run"))
    behind = 0.5 + 0.1 * known + 0.05 * hidden - xr.DataArray(np.linspace(0, 1, 200), dims="x")
    data = xr.Dataset({"a": known, "s": (behind > 0) * (0.3 + behind)})
    surrogate = partwise.fit(data, "a", {"s": {"bounds": [0, 1]}}, training=LINEAR)
    levels = [0.01, 0.1, 0.25]
    found = partwise.monte_carlo(surrogate, data, exceed={"s": levels}).s_exceedance.mean("x")
    assert float((surrogate.predict(data).s > 0.01).mean()) > 0.55
    np.testing.assert_allclose(found, [(data.s > own).mean() for own in levels], atol=0.01)


def test_time_is_never_taken_for_depth():
    surrogate = partwise.fit(ensemble(), "rate", "u", time_dim=None, training=LINEAR)
    with pytest.raises(PartwiseError, match="Train with time_dim: time"):
        partwise.monte_carlo(surrogate, plume={"u": 0})
