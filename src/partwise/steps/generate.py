"""Simulate one batch of a benchmark problem, or of a user's own."""

from collections.abc import Callable
from pathlib import Path

from partwise.generators.co2 import Co2
from partwise.generators.flow import write_runs
from partwise.generators.problems import SAMPLES_FILE
from partwise.generators.writing import write_samples
from partwise.schema.dataset import Generate


def run(generate: Generate, samples: slice, seed: int, code: str) -> Callable[[Path], None]:
    """`code`, the hash of a user's function, matters only to the job's key."""

    def write(folder: Path) -> None:
        folder.mkdir()
        numbers = range(samples.start, samples.stop)
        if generate.problem == "co2":
            write_runs(Co2(**generate.settings), numbers, seed, folder)
        else:
            write_samples(generate, numbers, seed, folder / SAMPLES_FILE)

    return write
