"""Which jobs an edit changes. A job's path holds its key, so these are the jobs that rerun."""

import os
from pathlib import Path

import pytest

from partwise.config.reading import parse_config
from partwise.config.validation import merged
from partwise.workflow import fingerprint
from partwise.workflow.plan import Plan

BASE = {
    "datasets": {"d": {"files": "a.nc", "time_dim": "t", "inputs": ["k"], "outputs": {"u": {}}}},
    "models": {"m": {"output_basis": {"u": {"modes": 4}}}},
}
PUBLISHING = {"export", "evaluate", "report"}
AFTER_RANKS = {"assemble_latent", "train", "modes"} | PUBLISHING
EVERYTHING = {"index", "input_kle", "step_svd", "temporal_kle"} | AFTER_RANKS


@pytest.fixture(autouse=True)
def a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.nc").write_text("planning reads no data")


def jobs(edit=None):
    return {
        (job.rule, job.output, job.key)
        for job in Plan(parse_config(merged(BASE, edit or {}), "")).jobs.values()
    }


def model(**keys):
    return {"models": {"m": keys}}


@pytest.mark.parametrize(
    ("edit", "rules"),
    [
        ({"seed": 0}, set()),
        ({"seed": 1}, EVERYTHING),
        (model(training={"epochs": 5}), {"train"} | PUBLISHING),
        (model(input_basis={"modes": 5}), AFTER_RANKS),
        (model(input_basis={"scale": False}), {"input_kle"} | AFTER_RANKS),
        (model(output_basis={"u": {"modes": 40, "kle": "full"}}), {"temporal_kle"} | AFTER_RANKS),
        (
            model(output_basis={"u": {"solver": "randomized"}}),
            {"step_svd", "temporal_kle"} | AFTER_RANKS,
        ),
        ({"datasets": {"d": {"outputs": {"u": {"bounds": [0, 1]}}}}}, PUBLISHING),
        ({"models": {"n": BASE["models"]["m"]}}, PUBLISHING),
    ],
)
def test_an_edit_changes_only_what_depends_on_it(edit, rules):
    assert {rule for rule, *_ in jobs(edit) - jobs()} == rules


def test_touched_data_changes_everything():
    before = jobs()
    os.utime("a.nc", (0, 0))
    assert not jobs() & before


@pytest.mark.parametrize(
    ("file", "first"),
    [("report/page.html", {"report"}), ("training/loop.py", {"train"} | PUBLISHING)],
)
def test_changed_code_changes_the_jobs_that_run_it(monkeypatch, file, first):
    before, read = jobs(), fingerprint._read

    def edited(path):
        return (b"edited", read(path)[1]) if path == fingerprint.PACKAGE / file else read(path)

    monkeypatch.setattr(fingerprint, "_read", edited)
    fingerprint.code_fingerprint.cache_clear()
    changed = jobs() - before
    fingerprint.code_fingerprint.cache_clear()
    assert {rule for rule, *_ in changed} == first
