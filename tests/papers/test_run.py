"""Both papers' studies at the smallest size, through the command."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from projects import command
from ruamel.yaml import YAML

import partwise
from partwise.config.validation import merged
from partwise.papers.verdicts import FAILS, HOLDS, OPEN
from partwise.workflow.layout import HOME

pytest.importorskip("opm")


def smallest():
    """The quick config with one sweep of each shape, and hardly any training."""
    config = YAML(typ="safe").load(HOME / "config/papers-quick.yaml")
    site = {
        "samples": 12,
        "batch": 6,
        "settings": {"nx": 6, "ny": 6, "nz": 4, "steps": 4, "barrier_share": 0.5},
    }
    bases = {"PRESSURE": {"solver": "exact"}, "SGAS": {"modes": 2, "solver": "exact"}}
    brief = {"training": {"epochs": 3}, "input_basis": {"solver": "exact"}, "output_basis": bases}
    ablation = {
        "repeats": 2,
        "training": {"epochs": 3},
        "sweep": {"train_runs": [10, 20], "points": [2, 20]},
    }
    models = dict.fromkeys(["co2", "co2-nested", "co2-weighted"], brief) | {
        "co2-ranks": brief | {"sweep": {"output_basis.SGAS.modes": [1, 2, 3]}},
        "co2-deeponet": {"training": {"epochs": 3}},
        "diffusion-reaction": ablation,
    }
    datasets = {
        "co2": {"generate": site, "test": 4},
        "diffusion-reaction": {"generate": {"samples": 30}, "test": 5},
    }
    config = merged(config, {"datasets": datasets, "models": models})
    for name in ("antiderivative", "spacing", "heat"):
        del config["models"][name], config["papers"]["deeponet"][name]
    return config


@pytest.mark.long
def test_figures_tables_and_claims_hold_the_models_own_numbers(tmp_path):
    (tmp_path / "c.yaml").write_text(json.dumps(smallest()))
    done = command(tmp_path, "run", "c.yaml", "--cores", 2, "results/papers/index.html")
    assert done.returncode == 0, done.stdout
    papers, models = tmp_path / "results/papers", tmp_path / "results/models"

    def table(name):
        return pd.read_csv(papers / f"{name}.csv")

    def metrics(model, output):
        return json.loads((models / model / "metrics.json").read_text())[output]

    links = re.findall(
        r'(?:src|href)="([\w/-]+\.(?:png|pdf|csv))"', (papers / "index.html").read_text()
    )
    assert len(links) == 3 * (9 + 4) + 3 + 1
    assert all((papers / link).stat().st_size for link in links)

    close = {"rel": 1e-4}
    assert table("kl-dnn/figure04").rmse.mean() == pytest.approx(
        metrics("co2", "PRESSURE")["rmse"], **close
    )
    assert table("kl-dnn/figure10").rmse[2] == pytest.approx(
        metrics("co2-ranks+modes=3", "SGAS")["rmse"], **close
    )
    rivals = table("kl-dnn/table3").set_index(["output", "model"]).loc[["saturation"]]
    expected = [
        metrics("co2", "SGAS")["rmse"],
        0.0146,
        metrics("co2-deeponet", "SGAS")["rmse"],
        0.0157,
    ]
    assert rivals.rmse.tolist() == pytest.approx(expected, **close)
    assert rivals.source.str.contains("other data").tolist() == [False, True] * 2
    seeds = metrics("diffusion-reaction+points=2+train_runs=20", "u")["repeats"]
    boxes = table("deeponet/figure08").query("points == 2 and train_runs == 20")
    assert boxes.mse.tolist() == pytest.approx([own["mse"] for own in seeds], **close)

    # A slice is that of a prediction from the run's own files, through the well.
    runs = f"{tmp_path}/results/datasets/co2/generate/*/realization-{{sample}}/CASE"
    shown = table("kl-dnn/figure08").query("slice == 'Along x'")
    predicted = (
        partwise.load(models / "co2/surrogate").predict(runs).SGAS.sel(sample=shown.case.iloc[0])
    )
    np.testing.assert_allclose(shown.prediction, predicted[-1, :, 3].values.ravel(), atol=1e-5)

    # The inputs' KLE keeps every mode here, so its error is that of a least-squares fit.
    fields = partwise.open_runs(runs, ["PERMX", "PERMZ", "PORO", "BARRIER"])
    fields = fields.sel(sample=fields.sample[fields.BARRIER.values == 1])
    x = np.stack([np.log(fields.PERMX), np.log(fields.PERMZ), fields.PORO], axis=1)
    x, tested = (
        x[:, :, ~np.isnan(x[0, 0])],
        fields.sample.isin(table("kl-dnn/figure04").case).values,
    )
    train, test = (
        (own - x[~tested].mean(axis=0)).reshape(len(own), -1) for own in (x[~tested], x[tested])
    )
    left = (test - test @ np.linalg.pinv(train, 1e-5) @ train).reshape(len(test), 3, -1)
    found = table("kl-dnn/table1").loc[0, ["ln_kh_rmse", "ln_kv_rmse", "porosity_rmse"]]
    assert found.tolist() == pytest.approx(np.sqrt((left**2).mean(axis=2)).mean(axis=0), rel=1e-3)

    claims = table("claims").set_index("claim")
    assert set(claims.verdict) <= {HOLDS, FAILS, OPEN}
    assert claims.verdict["2 points per step match all"] == OPEN  # three epochs show nothing
    cases = table("kl-dnn/figure07")
    share = np.exp(np.log(cases.truncation_rmse / cases.rmse).mean()) ** 2
    assert claims.value["Truncation dominates the error of saturation"] == pytest.approx(
        share, **close
    )

    config = smallest()
    del config["papers"]["kl_dnn"]
    (tmp_path / "c.yaml").write_text(json.dumps(config))
    assert command(tmp_path, "run", "c.yaml", "results/papers/index.html").returncode == 0
    assert not list((papers / "kl-dnn").iterdir())
    assert "KL-DNN" not in set(table("claims").study)
