"""An edit reruns what depends on it and nothing else, and leaves nothing stale."""

import json
import os
import random
import shutil

import pytest
from projects import CONFIG, TRAINING, command, rules_in

import partwise

PUBLISHING = {"export", "evaluate", "report"}
CALIBRATED = {"calibrate"} | PUBLISHING
TRAINED = {"train", "correct"} | CALIBRATED
RANKED = {"assemble_latent", "modes"} | TRAINED
INDEXED = {"index", "input_ranges", "input_kle"} | RANKED
DECOMPOSED = {"step_svd", "temporal_kle"} | RANKED
EVERYTHING = INDEXED | DECOMPOSED


def keys(**edit):
    return lambda project: project.edit(edit)


def model(**edit):
    return keys(models={"m": edit})


def data(**edit):
    return keys(datasets={"d": edit})


def basis(**edit):
    return model(output_basis={"u": edit})


def reorder(project):
    def backwards(value):
        return {k: backwards(value[k]) for k in reversed(value)} if type(value) is dict else value

    project.write(backwards(project.config))


def comment(project):
    (project.folder / "config.yaml").write_text(f"# a comment\n{json.dumps(project.config)}")


def delete(pattern):
    def edit(project):
        for path in project.folder.glob(pattern):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    return edit


def shuffle_times(project):
    """As a copy of the results may."""
    for path in (project.folder / "results").rglob("*"):
        os.utime(path, (0, random.Random(path.name + path.parent.name).uniform(1e9, 1.5e9)))


def rename(project):
    project.write(project.config | {"models": {"n": project.config["models"]["m"]}})


# The edit, the rules that then run, and the reason that a dry run gives.
EDITS = {
    "keys reordered": (reorder, set(), "m is up to date"),
    "a comment": (comment, set(), "m is up to date"),
    "other cores": (lambda project: ["--cores=7"], set(), "m is up to date"),
    "a default written out": (model(repeats=1), set(), "m is up to date"),
    "a dask scheduler": (keys(dask_scheduler="dask.json"), set(), "m is up to date"),
    "no .snakemake": (delete(".snakemake"), set(), "m is up to date"),
    "results copied": (shuffle_times, set(), "m is up to date"),
    "metrics deleted": (
        delete("results/models/m/metrics.json"),
        {"evaluate", "report"},
        "it has not been evaluated",
    ),
    "bounds": (data(outputs={"u": {"bounds": [0, 1]}}), CALIBRATED, "u.bounds is [0.0, 1.0], was"),
    "a corrector": (model(corrector=True), {"correct"} | CALIBRATED, "m.corrector is true, was"),
    "a budget": (model(budget=60), TRAINED, "models.m.budget is 60.0, was left open"),
    "epochs": (model(training={"epochs": 5}), TRAINED, "models.m.training.epochs is 5, was 20"),
    "input modes": (model(input_basis={"modes": 2}), RANKED, "modes is 2, was left open"),
    "input scale": (model(input_basis={"scale": False}), {"input_kle"} | RANKED, "scale is false"),
    "time modes": (basis(time_modes=1), {"temporal_kle"} | RANKED, "u.time_modes is 1, was 2"),
    "output modes": (basis(modes=40), {"temporal_kle"} | RANKED, "u.modes is 40, was 3"),
    "solver": (basis(solver="randomized"), DECOMPOSED, "solver is randomized, was auto"),
    "blocks": (data(blocks=2), DECOMPOSED, "datasets.d.blocks is 2"),
    "an input's transform": (
        data(inputs={"k": {"transform": "sqrt"}}),
        INDEXED,
        "datasets.d.inputs.k.transform is sqrt, was log",
    ),
    "seed": (keys(seed=1), EVERYTHING, "seed is 1, was 0"),
    "a run added": (lambda p: p.write_runs([20]), EVERYTHING, "changed (21 files, were 20)"),
    "a run replaced": (lambda p: p.write_runs([3], 1), EVERYTHING, "files of datasets.d have"),
    "a model renamed": (rename, PUBLISHING, "m is not in the config"),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_reruns_exactly_what_depends_on_it(finished, tmp_path, name):
    edit, rules, reason = EDITS[name]
    project = finished.copy(tmp_path / "copy")
    printed = project.run("--dry-run", *edit(project) or [])
    assert set(rules_in(printed)) == rules
    assert reason in printed


@pytest.mark.parametrize(
    ("edit", "jobs", "reason"),
    [
        (
            keys(models={"n": CONFIG["models"]["m"] | {"training": TRAINING | {"width": 8}}}),
            dict.fromkeys(TRAINED, 1),
            "m is up to date.\nn will run:\n  it has no surrogate yet",
        ),
        (
            model(sweep={"training.epochs": [20, 30, 40]}),
            dict.fromkeys(TRAINED, 2) | {"export": 3, "evaluate": 3},
            "m+epochs=30 will run",
        ),
        (
            data(outputs={"v": {}}),
            dict.fromkeys(EVERYTHING, 1) | dict.fromkeys(RANKED - PUBLISHING, 2) | {"modes": 3},
            "m will run:\n  datasets.d.outputs.v is new\n  models.m.output_basis.v is new\n",
        ),
    ],
    ids=["a second model", "a sweep", "a second output"],
)
def test_an_addition_repeats_no_job_that_it_can_share(finished, tmp_path, edit, jobs, reason):
    edit(project := finished.copy(tmp_path / "copy"))
    printed = project.run("--dry-run")
    assert rules_in(printed) == jobs | {"report": 1}
    assert reason in printed


@pytest.mark.long
def test_a_forced_rule_takes_what_follows_it_along(finished, tmp_path):
    project = finished.copy(tmp_path / "copy")
    assert set(rules_in(project.run("--forcerun", "train"))) == TRAINED
    assert project.results() == finished.results()


@pytest.mark.long
def test_a_failed_run_and_a_dropped_model_leave_nothing_that_looks_current(finished, tmp_path):
    project = finished.copy(tmp_path / "copy")
    results = project.folder / "results"
    (results / "models/m/notes.txt").write_text("mine")
    data(exclude=["no such run"])(project)
    project.run(succeeds=False)
    assert [path.name for path in (results / "models/m").glob("[!.]*")] == ["notes.txt"]
    assert not (results / "report.html").exists()
    assert partwise.load(results / "outdated/m/surrogate").metrics["u"]["rmse"] > 0
    assert "datasets.d.exclude is" in project.run("--dry-run")

    project.write(CONFIG)
    (results / "models/m/notes.txt").unlink()
    assert set(rules_in(project.run())) == PUBLISHING
    assert not (results / "outdated").exists()
    rename(project)
    assert "m is not in the config" in project.run()
    assert [path.name for path in (results / "models").iterdir()] == ["n"]
    assert (results / "outdated/m/metrics.json").exists()

    (project.folder / "other.yaml").write_text(json.dumps(CONFIG))
    assert command(project.folder, "run", "other.yaml").returncode == 0
    assert sorted(path.parent.name for path in results.glob("models/*/surrogate")) == ["m", "n"]
    (project.folder / "bare.yaml").write_text(json.dumps(CONFIG | {"models": {"o": {}}}))
    assert "/train/" not in command(project.folder, "clean", "bare.yaml", "--dry-run").stdout
    (project.folder / "third.yaml").write_text(json.dumps(CONFIG | {"seed": 1}))
    assert command(project.folder, "run", "third.yaml", "--until", "index").returncode == 0
    assert partwise.load(results / "outdated/m of other/surrogate").metrics["u"]["rmse"] > 0


def pytest_generate_tests(metafunc):
    if "history" in metafunc.fixturenames:
        metafunc.parametrize("history", range(metafunc.config.getoption("histories")))


@pytest.mark.long
def test_after_any_edits_the_results_are_those_of_a_fresh_run(finished, tmp_path, history):
    rng, project = random.Random(history), finished.copy(tmp_path / "start")
    unusable = ("a comment", "other cores", "a dask scheduler", "a model renamed")
    unusable += ("a budget", "a corrector")  # one goes by the clock, and the other is slow
    edits = [edit for name, (edit, _, _) in EDITS.items() if name not in unusable] + [
        keys(models={"n": {"training": TRAINING | {"epochs": 3}}}),
        model(sweep={"training.width": [2, 4]}),
        data(test=5),
        delete("results/datasets/d/temporal_kle"),
        *[lambda project: project.write(CONFIG)] * 3,
    ]
    for turn in range(2):
        for edit in rng.sample(edits, 3):
            edit(project)
        project = project.copy(tmp_path / str(turn)) if rng.random() < 0.5 else project
        project.run(*rng.choice([[], [], ["--until", "train"], ["--until", "export"]]))
    project.run()
    fresh = project.copy(tmp_path / "fresh", results=False)
    fresh.run("--cores=1")
    assert project.results() == fresh.results() != finished.results()
