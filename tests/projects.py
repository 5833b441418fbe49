"""Folders with data and a config, driven through the commands that users type."""

import json
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ensembles import ensemble

import partwise
from partwise.config.validation import merged

TRAINING = {"epochs": 20, "width": 4, "weight_decay": 0.0, "members": 1, "linear": False}
CONFIG = {
    "seed": 0,
    "datasets": {
        "d": {
            "files": "runs/{sample}.nc",
            "sample_dim": "run",
            "time_dim": "time",
            "inputs": {"k": {"transform": "log"}, "rate": {}},
            "outputs": {"u": {}},
            "test": 4,
        }
    },
    "models": {"m": {"training": TRAINING, "output_basis": {"u": {"modes": 3, "time_modes": 2}}}},
}
OWN_PROBLEM = """
import numpy as np, xarray as xr

def decay(rng):
    height, axis = rng.uniform(1, 2), np.linspace(0, 1, 11)
    u = height * np.outer(np.exp(-axis), np.cos(axis))
    return xr.Dataset({"height": height, "u": (("time", "x"), u)}, {"time": axis, "x": axis})
"""
HELD_PROBLEM = f'''{OWN_PROBLEM}
import os, pathlib, time

def held(rng):
    """Waits for the file `go`, and fails if that says so."""
    pathlib.Path("started", str(os.getpid())).touch()
    while not (go := pathlib.Path("go")).exists():
        time.sleep(0.05)
    if go.read_text() == "fail":
        go.write_text("")
        raise RuntimeError("the licence server is busy")
    return decay(rng)
'''


def command(folder, *words, module="partwise", **options):
    done = subprocess.run(
        [sys.executable, "-m", module, *map(str, words)],
        cwd=folder,
        text=True,
        timeout=600,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        **options,
    )
    assert "Traceback" not in done.stdout, done.stdout
    return done


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def rules_in(printed):
    """Those in Snakemake's table of jobs, with their counts."""
    table = printed.partition("Job stats:")[2].partition("total")[0]
    return {rule: int(n) for rule, n in re.findall(r"^(\w+) +(\d+)$", table, re.M) if rule != "all"}


@dataclass(frozen=True)
class Project:
    folder: Path

    @classmethod
    def made(cls, folder):
        """Twenty runs in a file each."""
        (folder / "runs").mkdir(parents=True)
        project = cls(folder)
        project.write_runs(range(20))
        project.write(CONFIG)
        return project

    @classmethod
    def held(cls, folder):
        """Generated data, whose one `generate` job waits until it is let go."""
        (folder / "started").mkdir(parents=True)
        (folder / "mine.py").write_text(HELD_PROBLEM)
        generate = {"problem": "mine.py:held", "samples": 20, "batch": 20}
        dataset = {"generate": generate, "time_dim": "time", "inputs": ["height"], "outputs": ["u"]}
        project = cls(folder)
        project.write({"datasets": {"my d": dataset}, "models": {"my m": {"training": TRAINING}}})
        return project

    def copy(self, folder, results=True):
        left = shutil.ignore_patterns(*[] if results else ["results", ".snakemake"])
        return Project(shutil.copytree(self.folder, folder, ignore=left))

    def write_runs(self, numbers, seed=0):
        data = ensemble(runs=40, noise=0.1, seed=seed)
        data["v"] = data.u**2
        for number in numbers:
            data.isel(run=number, drop=True).to_netcdf(self.folder / f"runs/{number}.nc")

    @property
    def config(self):
        return json.loads((self.folder / "config.yaml").read_text())

    def write(self, config):
        (self.folder / "config.yaml").write_text(json.dumps(config))

    def edit(self, keys):
        self.write(merged(self.config, keys))

    def run(self, *words, succeeds=True, **options):
        done = command(self.folder, "run", "config.yaml", "--cores", 2, *words, **options)
        assert (done.returncode == 0) == succeeds, done.stdout
        return done.stdout

    def start(self, *words):
        """Python with these arguments, in a process group of its own. It prints to `printed`."""
        with (self.folder / "printed").open("w") as out:
            return subprocess.Popen(
                [sys.executable, *map(str, words)],
                cwd=self.folder,
                stdout=out,
                stderr=out,
                start_new_session=True,
            )

    def logs(self, rule):
        return [log.read_text() for log in self.folder.glob(f"results/logs/{rule}/*.log")]

    def leftovers(self):
        patterns = ["**/.*.scratch", "**/.*.checkpoints", ".runs/run-*"]
        return [path for pattern in patterns for path in (self.folder / "results").glob(pattern)]

    def results(self):
        """All that is published, but for the seconds that training took."""
        found = {}
        for model in (self.folder / "results/models").iterdir():
            surrogate = partwise.load(model / "surrogate")
            inputs = ensemble(seed=7).assign(height=("run", np.linspace(1, 2, 24)))
            prediction = surrogate.predict(inputs)
            found[model.name] = (
                (model / "metrics.json").read_text(),
                surrogate.metrics,
                surrogate.provenance,
                {name: values.values.tobytes() for name, values in prediction.items()},
            )
        report = (self.folder / "results/report.html").read_text()
        return found, re.sub(r'<img src="[^"]*" alt="Losses', "", report)
