"""Simulate one batch of a benchmark problem."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from partwise.generators.problems import write_samples


def run(problem: str, samples: slice, seed: int) -> Callable[[Path], None]:
    return partial(write_samples, problem, range(samples.start, samples.stop), seed)
