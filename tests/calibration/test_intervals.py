"""Intervals hold their share of new values, for every kind of model."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from ensembles import LINEAR, QUICK_DEEPONET, ensemble, waves
from scipy.stats import norm

import partwise
from partwise import PartwiseError
from partwise.calibration import residuals
from partwise.cli import main

NOISE = xr.DataArray(np.geomspace(0.02, 0.5, 21), dims="x")
PLAIN = QUICK_DEEPONET | {"network": QUICK_DEEPONET["network"] | {"validate": False}}
KINDS = {
    "auto": {"training": LINEAR},
    "truncated": {"kind": "kl-dnn", "training": LINEAR, "output_basis": {"u": {"modes": 1}}},
    "recipe": {"preset": "paper", "training": {"epochs": 10}},
    "deeponet": QUICK_DEEPONET,
    "deeponet that holds none out": PLAIN,
}


def split():
    data = waves(500).transpose("run", "time", "x")
    data["u"] += (NOISE.values * np.random.default_rng(1).standard_normal(data.u.shape)).astype(
        "f4"
    )
    return data.isel(run=slice(200)), data.isel(run=slice(200, None))


def coverage(found, truth):
    return float(((found.u_lower <= truth) & (truth <= found.u_upper)).mean())


@pytest.fixture(scope="module")
def linear():
    return partwise.fit(split()[0], ["a", "b"], "u", training=LINEAR)


@pytest.mark.parametrize("kind", KINDS)
def test_an_interval_holds_its_share_of_new_values(kind):
    known, new = split()
    surrogate = partwise.fit(known, ["a", "b"], "u", **KINDS[kind])
    for level in (0.5, 0.9):
        found = surrogate.predict(new, interval=level)
        assert coverage(found, new.u) == pytest.approx(level, abs=0.05)
        assert ((found.u_lower <= found.u) & (found.u <= found.u_upper)).all()


def test_the_width_is_that_of_the_noise_in_each_cell(linear):
    found = linear.predict(split()[1], interval=0.9)
    widths = (found.u_upper - found.u_lower).mean(["run", "time"])
    np.testing.assert_allclose(widths[4:], 2 * norm.ppf(0.95) * NOISE[4:], rtol=0.15)
    assert found.u_lower.attrs == {"units": "m", "long_name": "lower end of the 90% interval of u"}
    xr.testing.assert_identical(found.u, linear.predict(split()[1]).u)


def test_maps_of_a_few_steps_serve_the_others_in_large_data(monkeypatch):
    monkeypatch.setattr(residuals, "_MAPPED_VALUES", 2 * 42)
    data = ensemble(120, steps=7, noise=0.2)
    data["u"] *= 1 + data.time
    known, new = data.isel(run=slice(90)), data.isel(run=slice(90, None))
    surrogate = partwise.fit(known, {"k": {"transform": "log"}, "rate": {}}, "u", training=LINEAR)
    assert surrogate.groups[""].outputs["u"].error_model.stride == 4
    found = surrogate.predict(new, interval=0.9).compute()
    for step in range(7):
        assert 0.8 < coverage(found.isel(time=step), new.u[:, step]) < 0.97


def test_bounds_inactive_cells_and_the_reported_coverage():
    data = ensemble(60, noise=0.3)
    data["u"] = data.u.clip(-1, 1)
    data["u"][:, :, 0, 0], data["u"][:, :, 1, 1] = np.nan, 0.5
    test = [str(label) for label in range(140, 160)]
    surrogate = partwise.fit(
        data, ["k", "rate"], {"u": {"bounds": [-1, 1]}}, test=test, training=LINEAR
    )
    found, truth = surrogate.predict(data.isel(run=slice(40, None)), interval=0.9), data.u[40:]
    assert (found.u_lower.min(), found.u_upper.max()) == (-1, 1)
    assert found.u_upper[:, :, 0, 0].isnull().all()
    np.testing.assert_allclose(found.u_upper[:, :, 1, 1], 0.5, rtol=1e-5)
    inside = ((found.u_lower <= truth) & (truth <= found.u_upper)).where(truth.std("run") > 0)
    assert surrogate.metrics["u"]["coverage"] == pytest.approx(float(inside.mean()), abs=0.005)


def test_a_deeponet_has_intervals_between_its_points():
    known, new = split()
    surrogate = partwise.fit(known, ["a", "b"], "u", **QUICK_DEEPONET)
    at = {"x": known.x.values[[3, 17]], "time": known.time.values[[2]]}
    expected = surrogate.predict(new, interval=0.9).sel(at)
    xr.testing.assert_allclose(surrogate.predict(new, at, interval=0.9), expected, atol=1e-4)


def test_the_command_writes_the_same_and_names_bad_requests(linear, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    new = split()[1].isel(run=slice(3))
    linear.save("saved")
    new.to_netcdf("new.nc")
    words = ["predict", "saved", "new.nc", "--output"]
    assert main([*words, "out.nc", "--interval", "0.8"]) == 0
    xr.testing.assert_allclose(xr.load_dataset("out.nc"), linear.predict(new, interval=0.8))
    assert main([*words, "out.nc", "--interval", "90"]) == 1
    assert main([*words, "OUT.UNRST", "--interval", "0.9"]) == 1
    printed = capsys.readouterr().err
    assert "Write 0.9 for 90%" in printed
    assert "only 8 letters" in printed


def test_a_surrogate_without_intervals_says_how_to_get_them():
    data = ensemble()
    old = partwise.load(Path(__file__).parents[1] / "surrogate/format-1/kl-dnn/surrogate")
    for own in (old, partwise.fit(data, "k", "u", intervals=False, training=LINEAR)):
        with pytest.raises(PartwiseError, match="Train it again"):
            own.predict(data, interval=0.9)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"rate": lambda d: d.rate + 1}, "rate lies outside its training range in run 10"),
        ({"k": lambda d: 3 * d.k}, "the log of k's"),
        ({"k": lambda d: d.k**0.01}, "k lies outside"),
    ],
)
def test_an_input_unlike_the_training_runs_is_named(change, words, caplog, any_size):
    data, inputs = ensemble(90), {"k": {"transform": "log"}, "rate": {}}
    surrogate = partwise.fit(data.isel(run=slice(30, None)), inputs, "u", training=LINEAR)
    assert "warning" not in surrogate.predict(data.isel(run=slice(30))).attrs
    assert not caplog.text
    assert words in surrogate.predict(data.isel(run=slice(5)).assign(change)).warning
    assert words in caplog.text


@pytest.mark.parametrize("cells", [1, 30])
@pytest.mark.parametrize("seed", range(3))
def test_an_error_that_all_cells_share_has_its_gaussian_width(cells, seed):
    a, noise = np.random.default_rng(seed).standard_normal((2, 300))
    data = xr.Dataset({"a": ("run", a), "u": (("run", "x"), np.outer(a + noise, np.ones(cells)))})
    found = partwise.fit(data, "a", "u", training=LINEAR).predict(data, interval=0.9)
    assert float((found.u_upper - found.u).mean()) == pytest.approx(1.645, rel=0.2)
