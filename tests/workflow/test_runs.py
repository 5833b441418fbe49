"""Whole runs, through the commands that users type."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from ensembles import LINEAR, QUICK_DEEPONET, ensemble, rmse
from projects import OWN_PROBLEM, command

import partwise
from partwise.workflow.layout import HOME

TEST = [102, 105, 111, 120]
DATASET = {
    "files": "my runs/{sample}.nc",
    "sample_dim": "run",
    "time_dim": "time",
    "inputs": {"k": {"transform": "log"}, "rate": {}},
    "outputs": {"u": {"bounds": [-3, 3]}},
    "group_by": "kind",
    "test": TEST,
    "blocks": 2,
}
MODEL = {
    "training": LINEAR,
    "output_basis": {"u": {"modes": 3}},
    "groups": {1: {"output_basis": {"u": {"kle": "full"}}}},
}


def run(folder, *options, model=MODEL, succeeds=True):
    (folder / "config.yaml").write_text(
        json.dumps({"datasets": {"d": DATASET}, "models": {"my model": model}})
    )
    done = command(folder, "run", "config.yaml", "--cores", 2, *options)
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def metrics(folder, model="my model"):
    return json.loads((folder / "results/models" / model / "metrics.json").read_text())["u"]


def write_runs(folder, data):
    (folder / "my runs").mkdir(parents=True)
    for label in data.run.values:
        data.sel(run=label, drop=True).to_netcdf(folder / f"my runs/{label}.nc")


@pytest.fixture(scope="module")
def data():
    return ensemble(noise=0.1, dtype="f4").assign(kind=("run", np.arange(24) % 2))


@pytest.mark.long
def test_from_files_to_a_report_and_on_through_edits(data, tmp_path):
    folder = tmp_path / "it's here"
    write_runs(folder, data)
    assert "Job stats" in run(folder, "--dry-run")
    assert sorted(path.name for path in folder.iterdir()) == ["config.yaml", "my runs"]

    printed, first = run(folder), metrics(folder)
    assert f"{first['rmse']:.3g}" in printed
    assert str(folder / "results/report.html") in printed
    described = {key: DATASET[key] for key in ("inputs", "outputs", "group_by", "test")}
    assert first == pytest.approx(partwise.fit(data, **described, **MODEL).metrics["u"], rel=1e-4)
    again = run(folder)
    assert "Nothing to be done" in again
    assert f"{first['rmse']:.3g}" in again

    # An edit, and then its undoing with Snakemake's records gone and one result asked for.
    printed = run(folder, model=MODEL | {"output_basis": {"u": {"modes": 1}}})
    assert "step_svd" not in printed
    assert metrics(folder)["rmse"] > 1.2 * first["rmse"]
    shutil.rmtree(folder / ".snakemake")
    assert "train" not in run(folder, "results/models/my model/metrics.json")
    assert metrics(folder) == first
    run(
        folder,
        "results/models/my model/surrogate",
        model=MODEL | {"output_basis": {"u": {"modes": 1}}},
    )
    assert not (folder / "results/models/my model/metrics.json").exists()
    run(folder)

    assert len(list(folder.glob("results/datasets/d/train/*"))) == 2
    assert command(folder, "clean", "config.yaml").returncode == 0
    assert len(list(folder.glob("results/datasets/d/train/*"))) == 1
    assert "Nothing to be done" in run(folder)

    before = partwise.load(folder / "results/models/my model/surrogate").predict(data)
    shutil.copytree(folder / "results/models/my model/surrogate", tmp_path / "copy")
    shutil.rmtree(folder / "results")
    shutil.rmtree(folder / "my runs")
    data[["k", "rate", "kind"]].to_netcdf(folder / "new.nc")
    done = command(folder, "predict", tmp_path / "copy", "new.nc", "--output", "out.nc")
    assert done.returncode == 0
    assert xr.load_dataset(folder / "out.nc").u.equals(before.u)
    assert f"{first['rmse']:.3g}" in command(folder, "info", tmp_path / "copy").stdout
    error = (xr.load_dataset(folder / "out.nc").u - data.u).sel(run=TEST)
    assert rmse(error.values) == pytest.approx(first["rmse"], rel=1e-5)


def test_bad_data_stops_the_run_before_training_with_a_short_message(data, tmp_path):
    data = data.copy(deep=True)
    data["u"][3, 0] = data["u"][8, 4] = np.nan
    write_runs(tmp_path, data)
    printed = run(tmp_path, "--retries", 2, succeeds=False)
    assert "restart" not in printed
    assert "my runs/103.nc: u is NaN or missing in 42 active cell-steps of run 103." in printed
    assert "exclude: [103, 108]" in printed
    assert "printf" not in printed
    assert "train:" not in printed
    printed = run(tmp_path, model={"groups": {2: {}}, "train_runs": 12}, succeeds=False)
    assert "groups has settings for 2, but kind is 0, 1" in printed
    assert "step_svd:" not in printed


@pytest.mark.long
def test_both_kinds_of_model_learn_a_users_own_problem_side_by_side(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_PROBLEM)
    dataset = {
        "generate": {"problem": "mine.py:decay", "samples": 30, "batch": 15},
        "time_dim": "time",
        "inputs": ["height"],
        "outputs": ["u"],
        "test": 5,
        "blocks": 2,
    }
    models = {"modes": {"training": LINEAR}, "net": QUICK_DEEPONET | {"repeats": 2}}
    (tmp_path / "c.yaml").write_text(json.dumps({"datasets": {"d": dataset}, "models": models}))
    done = command(tmp_path, "run", "c.yaml", "--cores", 2)
    assert done.returncode == 0, done.stdout
    assert done.stdout.count("input_kle:") == 1
    found = metrics(tmp_path, "net")
    assert found["mean_rmse"] == pytest.approx(metrics(tmp_path, "modes")["mean_rmse"])
    assert found["rmse"] < 0.02 * found["mean_rmse"]
    assert f"{found['rmse']:.3g} +- " in done.stdout
    assert "<h3>Losses" in (tmp_path / "results/report.html").read_text()
    losses = pd.read_csv(tmp_path / "results/models/net/losses.csv").groupby("repeat").last()
    assert losses.epoch.tolist() == [300, 300]
    assert (losses[["seconds", "training", "validation", "test"]] > 0).all(axis=None)

    surrogate = partwise.load(tmp_path / "results/models/net/surrogate")
    u = surrogate.predict(xr.Dataset({"height": 1.5}), at={"time": [0.45], "x": [0.33]}).u
    assert u.item() == pytest.approx(1.5 * np.exp(-0.45) * np.cos(0.33), rel=0.01)


@pytest.mark.long
def test_plain_snakemake_runs_the_default_config(tmp_path):
    done = command(HOME, "--cores", 2, "--directory", tmp_path, module="snakemake")
    assert done.returncode == 0, done.stdout
    found = metrics(tmp_path, "diffusion-reaction")
    assert found["truncation_rmse"] < found["rmse"] < 1e-3 * found["mean_rmse"]
    assert (tmp_path / "results/report.html").read_text().count("data:image/png") == 4


@pytest.mark.long
def test_a_wheel_runs_on_its_own(tmp_path):
    assert (
        command(HOME, "--wheel", "--no-isolation", "--outdir", tmp_path, module="build").returncode
        == 0
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (folder := tmp_path / "empty").mkdir()
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    assert str(tmp_path / "site") in command(folder, "init", env=env).stdout
    config = folder / "config.yaml"
    config.write_text(config.read_text().replace("1200", "40").replace("test: 200", "test: 0"))
    done = command(tmp_path, "run", config, "--directory", folder, env=env)
    assert done.returncode == 0, done.stdout
    assert metrics(folder, "diffusion-reaction")["rmse"] is None
    done = command(folder, "run", config, "--profile", "slurm", "--dry-run", env=env)
    assert done.returncode == 0, done.stdout
    assert str(tmp_path / "site/partwise/bundled/workflow/profiles/slurm") in done.stdout


@pytest.mark.parametrize(
    "module", ["partwise.cli", "partwise.workflow.wiring", "partwise.steps.export"]
)
def test_planning_and_small_steps_import_nothing_heavy(module):
    code = f"import sys, {module}; print(*{{'torch', 'dask', 'xarray'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
