"""A user's own feature, and the screening that keeps only what helps."""

import shutil

import numpy as np
import pytest
import xarray as xr
from ensembles import LINEAR
from projects import Project, command, rules_in

import partwise
from partwise import PartwiseError
from partwise.surrogate import own_features as own

CODE = """
import numpy as np, xarray as xr

def terms(run):
    noise = np.random.default_rng(int(1e6 * run.k.sum())).random(run.k.shape)
    return xr.Dataset({"wave": np.cos(9 * run.k), "noise": run.k.copy(data=noise)})
"""


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(own, "_ALLOWED", {})
    (tmp_path / "mine.py").write_text(CODE)
    rng = np.random.default_rng(0)
    k = xr.DataArray(rng.random((60, 3, 4)), dims=("run", "y", "x"))
    return xr.Dataset({"k": k, "u": np.cos(9 * k) + 0.01 * rng.standard_normal(k.shape)})


@pytest.mark.parametrize("kind", ["auto", "deeponet"])
def test_a_field_that_helps_is_kept_and_noise_is_not(any_size, data, kind):
    keys = {"kind": kind, "test": 10, "intervals": False, "training": {"epochs": 200}}
    surrogate = partwise.fit(data, "k", "u", features="mine.py:terms", **keys)
    assert surrogate.derived.kept == ("terms.wave",)
    errors = surrogate.metrics["u"]
    assert errors["rmse"] < (0.1 if kind == "auto" else 0.6) * errors["mean_rmse"]


def test_a_loaded_surrogate_runs_only_the_code_that_is_named_and_unchanged(data, tmp_path):
    surrogate = partwise.fit(data, "k", "u", features="mine.py:terms")
    expected = surrogate.predict(data)
    surrogate.save("model")
    own._ALLOWED.clear()
    with pytest.raises(PartwiseError, match=r"add --code mine\.py"):
        partwise.load("model").predict(data)
    (tmp_path / "other.py").write_text(CODE + "open('ran', 'w')")
    with pytest.raises(PartwiseError, match="as it was in training"):
        partwise.load("model", code="other.py").predict(data)
    assert not (tmp_path / "ran").exists()
    (tmp_path / "mine.py").rename("moved.py")
    xr.testing.assert_identical(partwise.load("model", code="moved.py").predict(data), expected)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1 / 0", r"mine.py, line 2: ZeroDivisionError"),
        ("3", "returned int"),
        ("run.k.where(run.k > 0.002)", "terms is NaN"),
        ("run.k[: 1 + int(run.k[0, 0] > 0.5)]", "other fields or sizes"),
    ],
)
def test_a_faulty_feature_is_named(data, tmp_path, body, message):
    (tmp_path / "mine.py").write_text(f"def terms(run):\n    return {body}\n")
    with pytest.raises(PartwiseError, match=message):
        partwise.fit(data, "k", "u", features="mine.py:terms")


@pytest.mark.long
def test_the_workflow_derives_features_once_and_again_when_their_code_changes(data, tmp_path):
    data.to_netcdf("runs.nc")
    project = Project(tmp_path)
    dataset = {"files": "runs.nc", "sample_dim": "run", "inputs": "k", "outputs": "u"}
    flow = {"permeability": "k", "boundaries": {"x-": 1, "x+": 0}}
    model = {"features": ["flow", "mine.py:terms"], "flow": flow, "training": LINEAR}
    project.write({"datasets": {"d": dataset}, "models": {"m": model}})
    project.run()
    folder = "results/models/m/surrogate"
    fitted = partwise.fit(data, "k", "u", test=0.1, **model)
    assert partwise.load(folder).metrics["u"]["rmse"] == pytest.approx(fitted.metrics["u"]["rmse"])
    assert "terms.wave" in (tmp_path / "results/report.html").read_text()
    assert "Prediction needs mine.py:terms" in command(tmp_path, "info", folder).stdout
    words = ["predict", folder, "runs.nc", "--output", "out.nc"]
    assert command(tmp_path, *words).returncode == 1
    assert command(tmp_path, *words, "--code", "mine.py").returncode == 0

    project.edit({"models": {"m": {"corrector": True}}})
    assert "features" not in rules_in(project.run("--dry-run"))
    shutil.rmtree("results/datasets/d/features")
    assert "features" in rules_in(project.run("--dry-run"))
    (tmp_path / "mine.py").write_text(CODE.replace("9", "8"))
    printed = project.run("--dry-run")
    assert "the code of mine.py:terms has changed" in printed
    assert "step_svd" not in rules_in(printed)
