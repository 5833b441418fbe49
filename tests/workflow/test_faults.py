"""Kills, full disks and two runs at once."""

import contextlib
import errno
import os
import random
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest
from projects import TRAINING, Project, command, rules_in, wait_for

from partwise import PartwiseError
from partwise.workflow import ownership
from partwise.workflow.layout import SNAKEFILE

PARTWISE = ["partwise", "run", "config.yaml", "--cores=2"]
SNAKEMAKE = ["snakemake", "--cores=2", f"--snakefile={SNAKEFILE}", "--configfile=config.yaml"]
SHORT_CHECKPOINTS = "import partwise.training.checkpoints as c; c.SECONDS = 0.2"


def pytest_generate_tests(metafunc):
    if "kill" in metafunc.fixturenames:
        metafunc.parametrize("kill", range(metafunc.config.getoption("kills")))


def has_ended(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.long
def test_after_a_kill_the_same_command_ends_in_the_same_results(finished, tmp_path, kill):
    """Even kills take the whole process group. Odd ones leave its jobs running."""
    rng, project = random.Random(kill), finished.copy(tmp_path / "copy", results=False)
    module, *words = SNAKEMAKE if kill % 4 in (1, 2) else PARTWISE
    process = project.start("-m", module, *words)
    # A random moment within a random job's time, however fast the machine is.
    started = rng.randint(0, len(finished.logs("*")) - 1)
    wait_for(lambda: len(list(project.folder.glob("results/logs/*/*"))) >= started)
    time.sleep(rng.uniform(0, 0.6))
    (os.kill if kill % 2 else os.killpg)(process.pid, signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL
    for manifest in project.folder.glob("results/*/*/**/manifest.json"):
        assert ".scratch" in str(manifest) or manifest.read_text().endswith("}")

    done = command(project.folder, *words, module=module)
    assert done.returncode == 0, done.stdout
    assert project.results() == finished.results()
    assert not project.leftovers()


@pytest.mark.long
def test_a_live_run_keeps_others_out_and_a_dead_ones_jobs_are_dismissed(tmp_path):
    project, words = Project.held(tmp_path), [*SNAKEMAKE, "--until", "generate"]
    first = project.start("-m", *words)
    wait_for(lambda: any((tmp_path / "started").iterdir()))
    assert "Another run is at work" in project.run(succeeds=False)
    assert rules_in(project.run("--dry-run"))["generate"] == 1

    first.kill()
    first.wait()
    (orphan,) = (int(file.name) for file in (tmp_path / "started").iterdir())
    assert not has_ended(orphan)
    second = project.start("-m", *words)
    wait_for(lambda: has_ended(orphan))
    assert not list(tmp_path.glob("results/datasets/*/generate/[0-9a-f]*"))
    (tmp_path / "go").touch()
    assert second.wait(180) == 0, (tmp_path / "printed").read_text()
    assert not project.leftovers()


@pytest.mark.parametrize("locks", ["within one machine", "none"])
def test_where_locks_fail_a_run_is_known_by_its_pulse(tmp_path, monkeypatch, locks):
    def flock(*_):
        if locks == "none":
            raise OSError(errno.ENOSYS, "no locks")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ownership.fcntl, "flock", flock)
    monkeypatch.setattr(ownership, "_BEAT_SECONDS", 0.2)
    elsewhere = (
        "import time; from partwise.workflow import ownership as o\n"
        "o._BEAT_SECONDS, o.socket.gethostname = 0.01, lambda: 'elsewhere'\n"
        "with o.owning('run-1'): print(flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", elsewhere], stdout=subprocess.PIPE) as other:
        try:
            other.stdout.readline()
            with pytest.raises(PartwiseError, match="Another run"), ownership.owning("run-2"):
                pass
            assert ownership.is_live("run-1")
        finally:
            other.kill()
    with ownership.owning("run-3"):
        assert [folder.name for folder in ownership.runs()] == ["run-3"]


@pytest.mark.long
def test_a_killed_training_job_resumes(finished, tmp_path, monkeypatch):
    project = finished.copy(tmp_path / "copy")
    project.edit({"models": {"m": {"training": TRAINING | {"epochs": 6000}}}})
    (tmp_path / "sitecustomize.py").write_text(SHORT_CHECKPOINTS)
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        process = project.start("-m", *PARTWISE)
    wait_for(lambda: any(project.folder.glob("results/datasets/d/train/.*.checkpoints/*.npz")))
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert rules_in(project.run("--until", "train")) == {"train": 1}
    assert any("Resuming a training at step" in log for log in project.logs("train"))
    assert not project.leftovers()


@pytest.mark.long
def test_without_room_a_run_stops_with_a_short_message_and_later_goes_on(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    project, words = Project(tmp_path), ["--until", "generate"]
    project.write({"datasets": {"d": {"generate": {"problem": "heat", "samples": 100}}}})
    printed = project.run(*words, succeeds=False, preexec_fn=limit)
    assert f"There is no room left for the results in {tmp_path}" in printed
    assert not list(tmp_path.glob("results/datasets/d/generate/*"))
    assert rules_in(project.run(*words)) == {"generate": 1}


def test_data_that_changes_under_a_run_is_not_filed_under_its_old_key(finished, tmp_path):
    project = finished.copy(tmp_path / "copy", results=False)
    process = project.start("-m", *PARTWISE)
    wait_for(lambda: any(project.folder.glob("results/.runs/*/orders.json")))
    os.utime(project.folder / "runs/3.nc")
    assert process.wait(180) != 0
    assert "datasets.d have changed during this run" in (project.folder / "printed").read_text()
    assert not list(project.folder.glob("results/datasets/d/step_svd/*"))
