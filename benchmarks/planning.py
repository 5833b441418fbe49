"""How long a run takes that has nothing to do, and how long planning a large one takes.

python benchmarks/planning.py
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from partwise.workflow.layout import DEFAULT_CONFIG, SNAKEFILE

DATASET = {"time_dim": "time", "inputs": ["k"], "outputs": ["u"]}


def seconds(folder: Path, *words: object, repeats: int = 3) -> tuple[float, float]:
    """The least of several runs: on the clock, and of the processor, which load moves less."""
    found = []
    for _ in range(repeats):
        start, before = time.perf_counter(), sum(os.times()[2:4])
        command = [sys.executable, "-m", *map(str, words)]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        found.append((time.perf_counter() - start, sum(os.times()[2:4]) - before))
    return min(found)


def dry_run(folder: Path, **keys: object) -> tuple[float, float]:
    (folder / "config.yaml").write_text(json.dumps({"datasets": {"d": DATASET | keys}}))
    return seconds(folder, "partwise", "run", "config.yaml", "--dry-run")


def main(folder: Path) -> None:
    run = "partwise", "run", DEFAULT_CONFIG
    seconds(folder, *run, repeats=1)
    times = {
        "Nothing to do, partwise run": seconds(folder, *run),
        "Nothing to do, snakemake": seconds(folder, "snakemake", "--cores=1", "-s", SNAKEFILE),
    }
    # Planning opens no file, so empty and sparse ones will do.
    for number in range(10_000):
        (folder / f"runs/{number}").mkdir(parents=True)
        (folder / f"runs/{number}/out.nc").touch()
    times["Dry run, 10,000 files"] = dry_run(folder, files="runs/{sample}/out.nc")
    (folder / "long.nc").touch()
    os.truncate(folder / "long.nc", 80 * 1000 * 126 * 125 * 110 * 4)
    times["Dry run, 1,000 steps of the paper's grid (554 GB)"] = dry_run(folder, files="long.nc")
    times["The same, with a block for each step"] = dry_run(folder, files="long.nc", blocks=1000)
    for label, (clock, processor) in times.items():
        print(f"{label}: {clock:.2f} s ({processor:.2f} s of CPU)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
