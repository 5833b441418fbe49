"""What a job's key covers, and what the job asks for."""

import os
import re
import sys
from pathlib import Path

import pytest

from partwise.config.reading import parse_config
from partwise.config.validation import merged
from partwise.workflow import fingerprint, layout, libraries
from partwise.workflow.plan import Plan
from partwise.workflow.reasons import explanation

BASE = {
    "datasets": {"d": {"files": "a.nc", "time_dim": "t", "inputs": ["k"], "outputs": {"u": {}}}},
    "models": {"m": {"output_basis": {"u": {"modes": 4}}}},
}
PUBLISHING = {"export", "evaluate", "report"}


@pytest.fixture(autouse=True)
def a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.nc").write_text("planning reads no data")


def planned(edit=None, conda=False):
    return Plan(parse_config(merged(BASE, edit or {}), ""), conda).jobs.values()


def jobs(edit=None, conda=False):
    return {(job.rule, job.output, job.key) for job in planned(edit, conda)}


def needs(edit=None):
    return {job.rule: job.needs for job in planned(edit)}


def model(**keys):
    return {"models": {"m": keys}}


def test_touched_data_changes_everything():
    before = jobs()
    os.utime("a.nc", (0, 0))
    assert not jobs() & before


@pytest.mark.parametrize(
    ("file", "first"),
    [
        ("report/page.html", {"report"}),
        ("training/loop.py", {"train", "correct", "calibrate"} | PUBLISHING),
    ],
)
def test_changed_code_changes_the_jobs_that_run_it(monkeypatch, file, first):
    before, read = jobs(), fingerprint._read

    def edited(path):
        return (b"edited", *read(path)[1:]) if path == fingerprint.PACKAGE / file else read(path)

    monkeypatch.setattr(fingerprint, "_read", edited)
    fingerprint.code_fingerprint.cache_clear()
    changed = jobs() - before
    fingerprint.code_fingerprint.cache_clear()
    assert {rule for rule, *_ in changed} == first


@pytest.mark.parametrize(
    ("library", "rules"),
    [
        ("torch", {"train", "correct", "calibrate"} | PUBLISHING),
        ("matplotlib", {"report"}),
        ("tqdm", set()),
    ],
)
def test_an_upgraded_library_changes_the_jobs_that_compute_with_it(monkeypatch, library, rules):
    before, version = jobs(), libraries.version
    monkeypatch.setattr(libraries, "version", lambda name: version(name) + "1" * (name == library))
    libraries.installed.cache_clear()
    changed = jobs() - before
    libraries.installed.cache_clear()
    assert {rule for rule, *_ in changed} == rules


def test_an_upgraded_simulator_changes_only_its_own_problem(monkeypatch):
    def generated():
        edits = ({"files": [], "generate": {"problem": name}} for name in ("co2", "heat"))
        return [jobs({"datasets": {"d": edit}}) for edit in edits]

    (co2, heat), version = generated(), libraries.version
    monkeypatch.setattr(libraries, "version", lambda name: version(name) + "1" * ("opm" in name))
    assert not generated()[0] & co2
    assert generated()[1] == heat


def test_results_of_the_conda_environment_are_filed_apart():
    assert not jobs() & jobs(conda=True)


def test_every_library_of_a_step_has_a_known_version_and_is_pinned_for_conda():
    steps = [file.stem for file in layout.PACKAGE.glob("steps/[a-z]*.py")]
    versions = {name: own for step in steps for name, own in libraries.installed(step).items()}
    assert {"numpy", "torch", "dask", "scikit-learn", "xarray"} <= versions.keys()
    assert "unknown" not in versions.values()
    renamed = {"dask": "dask-core", "matplotlib": "matplotlib-base"}
    assert {renamed.get(name, name.lower()) for name in versions} <= libraries.pinned().keys()

    modules = {module for step in steps for module in fingerprint.imports(step)}
    others = modules - sys.stdlib_module_names - {"partwise", "PIL", *versions}
    listed = re.findall(r"- ([\w-]+)", layout.ENVIRONMENT.read_text())
    assert {name.replace("_", "-") for name in others} <= set(listed)


def test_larger_data_asks_for_more_and_blocks_share_the_time():
    small = needs()
    os.truncate("a.nc", 15 * 10**9)  # sparse
    large, split = needs(), needs({"datasets": {"d": {"blocks": 10}}})
    for rule in ("step_svd", "modes", "input_kle", "evaluate"):
        assert large[rule].megabytes > small[rule].megabytes
        assert large[rule].minutes > small[rule].minutes
        assert large[rule].siblings > small[rule].siblings == 0
    assert split["step_svd"].minutes < large["step_svd"].minutes


def test_longer_training_and_slower_simulations_ask_for_more_time():
    assert needs(model(training={"epochs": 100_000}))["train"].minutes > needs()["train"].minutes
    Path("mine.py").write_text("")
    own, known = (
        needs({"datasets": {"d": {"files": [], "generate": {"problem": name, "samples": 80}}}})
        for name in ("mine.py:f", "heat")
    )
    assert own["generate"].minutes > 50 > known["generate"].minutes


@pytest.mark.parametrize("kind", ["kl-dnn", "deeponet"])
def test_only_training_may_want_a_gpu(kind):
    edit = {"models": {"n": {"kind": kind, "training": {"device": "cuda"}}}}
    devices = {(job.rule, job.needs.device) for job in planned(edit) if job.needs.device != "cpu"}
    assert devices == {("train", "auto"), ("correct", "auto"), ("train", "cuda")}


def test_among_files_side_by_side_only_a_transform_spares_the_first_pass():
    def first_pass(**inputs):
        edit = {"datasets": {"d": {"files": ["a.nc", "b.csv"], "inputs": inputs}}}
        return {job for job in jobs(edit) if job[0] == "step_svd"}

    Path("b.csv").touch()
    assert first_pass(k={}) == first_pass(k={"transform": "log"}) != first_pass(k={}, rate={})


def test_an_upgrade_is_given_as_the_reason(finished, monkeypatch):
    version, read = libraries.version, fingerprint._read

    def edited(path):
        return (b"edited", *read(path)[1:]) if path.name == "ridge.py" else read(path)

    def forget():
        libraries.installed.cache_clear()
        fingerprint.code_fingerprint.cache_clear()

    monkeypatch.chdir(finished.folder)
    monkeypatch.setattr(
        libraries, "version", lambda name: "99" if name == "torch" else version(name)
    )
    monkeypatch.setattr(fingerprint, "_read", edited)
    forget()
    text = explanation(Plan(parse_config(finished.config, "")))
    forget()
    assert text.splitlines()[1:] == [
        "m will run:",
        f"  torch is 99, was {version('torch')}",
        "  partwise's code has changed, in assemble_latent, train",
    ]
