"""Runs on SLURM (see .ci/slurm), on dask.distributed and in conda's environment."""

import json
import os
import re
import shutil
import subprocess

import pytest
from distributed import Client
from projects import Project, rules_in, wait_for

from partwise import PartwiseError
from partwise.workflow import layout, profiles

SITE = """\
slurm-init-seconds-before-status-checks: 1
seconds-between-status-checks: 1
default-resources: {slurm_partition: main, runtime: 1}
set-resources: {evaluate: {runtime: 77}}
"""


@pytest.fixture
def submitted(tmp_path):
    """The test's SLURM jobs: their rules, megabytes, time limits, states and GPUs."""
    up = shutil.which("sinfo") and subprocess.getoutput("timeout 5 sinfo -h -o %P") == "main*"
    if not up:
        (pytest.fail if os.environ.get("PARTWISE_NEEDS_SLURM") else pytest.skip)("needs .ci/slurm")

    def jobs():
        lines = subprocess.getoutput("squeue -h -t all -S i -o '%Z|%k|%m|%l|%T|%b'").splitlines()
        rows = [line.split("|") for line in lines if line.startswith(str(tmp_path))]
        return [(re.match(r"rule_(.*?)_wild", row[1])[1], *row[2:]) for row in rows]

    return jobs


@pytest.mark.long
def test_slurm_gives_the_local_results_despite_a_failure_and_an_edit(tmp_path, submitted):
    project = Project.held(tmp_path / "on slurm")
    local = project.copy(tmp_path / "local")
    (project.folder / "site.yaml").write_text(SITE)
    process = project.start(
        "-m", "partwise", "run", "config.yaml", "--profile=slurm", "--profile=site.yaml"
    )
    wait_for(submitted)
    (project.folder / "config.yaml").write_text("half an edit: [")
    (project.folder / "go").write_text("fail")
    (local.folder / "go").touch()
    local.run()
    status, printed = process.wait(600), (project.folder / "printed").read_text()
    assert status == 0, printed
    assert "the licence server is busy" in printed
    assert project.results() == local.results()

    first, second, *others = jobs = submitted()
    assert first[:4] == ("generate", "2000M", "1:50:00", "FAILED")
    assert second[:4] == ("generate", "4000M", "3:40:00", "COMPLETED")
    rules = [
        "calibrate",
        "correct",
        "evaluate",
        "index",
        "input_kle",
        "modes",
        "modes",
        "step_svd",
        "train",
    ]
    assert sorted(job[0] for job in others) == rules
    assert others[-1][2] == "1:17:00"
    assert {job[4] for job in jobs} == {"N/A"}


def test_bad_input_is_not_submitted_again_and_a_gpu_is_asked_for_by_name(
    finished, tmp_path, submitted
):
    project, words = finished.copy(tmp_path / "copy"), ["--profile=slurm", "--profile=site.yaml"]
    (project.folder / "site.yaml").write_text(SITE)
    project.edit({"models": {"m": {"training": {"device": "cuda"}}}})
    assert "--gpus=1" in project.run(*words, "--retries=0", succeeds=False)  # the node has none
    project.edit({"datasets": {"d": {"exclude": ["x"]}}})
    assert "exclude names x" in project.run(*words, succeeds=False)
    assert [job[0] for job in submitted()] == ["index"]


def test_a_sites_profiles_lie_over_ours(tmp_path, monkeypatch):
    ours = str(layout.PROFILES / "slurm")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SNAKEMAKE_PROFILE", raising=False)
    assert profiles.layered(["site"], dry=True) == ["site"]
    assert profiles.layered(["site", "slurm"], dry=True) == [ours, "site"]
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm/config.yaml").touch()
    monkeypatch.setenv("SNAKEMAKE_PROFILE", "usual")
    assert profiles.layered(["slurm"], dry=True) == [ours, "usual", "slurm"]
    monkeypatch.setenv("PATH", "")
    with pytest.raises(PartwiseError, match="needs sbatch"):
        profiles.layered(["slurm"], dry=False)


@pytest.mark.long
def test_trainings_take_turns_on_a_machines_gpu(finished, tmp_path, monkeypatch):
    project = finished.copy(tmp_path / "copy")
    project.edit({"models": {"m": {"sweep": {"training.width": [2, 3]}}}})
    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    printed = project.run("--until", "train", "--verbose")
    assert re.findall(r"^(localrule|Finished job).*train", printed, re.M) == [
        *["localrule", "Finished job"] * 2
    ]


@pytest.mark.long
def test_a_dask_cluster_gives_the_local_results(finished, tmp_path, scheduler):
    project = finished.copy(tmp_path / "copy", results=False)
    with Client(scheduler_file=scheduler, set_as_default=False) as client:

        def tasks():
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        before = tasks()
        project.edit({"dask_scheduler": client.scheduler.address})
        project.run()
        assert tasks() > before + 10
    assert project.results() == finished.results()
    assert all("Workers: 2" in log for log in project.logs("step_svd") + project.logs("modes"))


@pytest.mark.long
def test_workers_with_other_code_and_a_missing_scheduler_are_refused(
    finished, tmp_path, scheduler, monkeypatch
):
    project = finished.copy(tmp_path / "copy")
    project.edit({"dask_scheduler": "gone.json", "models": {"m": {"input_basis": {"modes": 1}}}})
    assert "there is no gone.json" in project.run("--until", "modes", succeeds=False)

    home = tmp_path / "partwise"
    shutil.copytree(layout.PACKAGE, home)
    for name in ("Snakefile", "workflow", "envs"):
        (home / "bundled").mkdir(exist_ok=True)
        (home / "bundled" / name).symlink_to(layout.HOME / name)
    with (home / "kle/modes.py").open("a") as file:
        file.write("# a later version\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    project.edit({"dask_scheduler": scheduler})
    printed = project.run("--until", "modes", succeeds=False)
    assert "lack this version of partwise" in printed


@pytest.mark.skipif(not os.environ.get("PARTWISE_CONDA_PREFIX"), reason="downloads 500 MB")
def test_jobs_run_in_the_conda_environment(finished, tmp_path):
    prefix, project = os.environ["PARTWISE_CONDA_PREFIX"], finished.copy(tmp_path / "copy")
    assert "step_svd" in rules_in(project.run("--sdm=conda", f"--conda-prefix={prefix}"))
    for rule in ("export", "evaluate", "report"):
        assert f"Environment: {prefix}/" in project.logs(rule)[0]
    found, expected = (
        json.loads((own.folder / "results/models/m/metrics.json").read_text())["u"]
        for own in (project, finished)
    )
    assert found == pytest.approx(expected, rel=1e-4)
