"""`partwise info`."""

import re
from pathlib import Path

import numpy as np
import pytest
from ensembles import LINEAR, ensemble

import partwise
from partwise.cli import main
from partwise.config.reading import parse_config, read_config
from partwise.config.resolved import resolved
from partwise.surrogate.description import config_text
from partwise.workflow.layout import HOME


@pytest.fixture
def info(capsys):
    def info(*words, status=0):
        assert main(["info", *map(str, words)]) == status
        return re.sub(r"\s+", " ", "".join(capsys.readouterr()))

    return info


def test_it_tells_units_ranges_and_errors(tmp_path, info, any_size):
    data = ensemble().assign(kind=("run", np.arange(24) % 2))
    data["k"][:, 0, 0] = np.nan
    data["k"][-1] *= 100  # a test run
    data["knobs"] = (("run", "knob"), np.arange(48.0).reshape(24, 2) * [1, -1])
    data = data.assign_coords(knob=["depth", "\x1b[2J"])
    inputs = {"k": {"transform": "log"}, "knobs": {}}
    surrogate = partwise.fit(
        data, inputs, {"u": {"bounds": [-9, None]}}, group_by="kind", test=[123], training=LINEAR
    )
    surrogate.save(tmp_path / "s")
    text, k = info(tmp_path / "s"), data.k[1:-1:2]
    assert "k y: 6, x: 7 mD" in text
    assert f"{k.min().item():.4g} to {k.max().item():.4g} (kind = 1)" in text
    assert "0 to 44 (kind = 0, knob = depth) -45 to -1 (kind = 0, knob = \\x1b[2J)" in text
    assert "u time: 5, y: 6, x: 7 bar time 0 to 120 days; at least -9" in text
    assert "Trained on 11 runs where kind is 1, and tested on 1" in text
    assert f"u {surrogate.metrics['u']['rmse']:.3g}" in text
    assert "inputs and outputs can be recovered" in text
    assert f"numpy {np.__version__}" in text
    assert "group_by: kind" in info(tmp_path / "s", "--config")


def test_a_deeponet_on_the_inputs_values_holds_runs_only_with_intervals(tmp_path, info):
    settings = {"network": {"branch": "dense"}, "training": {"epochs": 1, "width": 2}}
    for intervals, said in ((False, "No single training run's"), (True, "keeps some runs' errors")):
        surrogate = partwise.fit(
            ensemble(), "k", "u", kind="deeponet", intervals=intervals, **settings
        )
        surrogate.save(tmp_path / "s")
        assert said in info(tmp_path / "s")


@pytest.mark.parametrize("kind", ["kl-dnn", "deeponet"])
def test_a_surrogate_of_format_1_is_described(info, kind):
    folder = Path(__file__).with_name("format-1") / kind / "surrogate"
    assert "not recorded" in info(folder)
    assert kind in info(folder).lower()
    assert "holds no config" in info(folder, "--config", status=1)


def test_the_workflow_records_the_data_and_a_config_that_is_up_to_date(finished, tmp_path, info):
    project = finished.copy(tmp_path / "copy")
    surrogate = partwise.load(project.folder / "results/models/m/surrogate")
    text = info(project.folder / "results/models/m/surrogate")
    assert re.search(r"runs/\{sample\}.nc \(20 files, .* MB\), fingerprint [0-9a-f]{16}", text)
    (project.folder / "config.yaml").write_text(config_text(surrogate))
    assert "Nothing to be done" in project.run()


@pytest.mark.parametrize("file", sorted(HOME.glob("config/*.yaml")), ids=lambda file: file.name)
def test_a_resolved_config_reads_back_the_same(file):
    config = read_config([file])
    for name, model in config.models.items():
        again = parse_config(resolved(config, name), "")
        assert vars(again.models[name]).items() <= vars(model).items()  # a sweep's have more
        assert again.datasets == {model.dataset: config.datasets[model.dataset]}
