"""The three problems of Karumuri, Graham-Brady and Goswami (arXiv 2409.13280), Table 1."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from partwise.config.data_schema import Generate
from partwise.data.tiles import pieces
from partwise.generators.antiderivative import Antiderivative
from partwise.generators.diffusion_reaction import DiffusionReaction
from partwise.generators.heat import Heat
from partwise.generators.samples import Simulate


@dataclass(frozen=True)
class Problem:
    settings: Callable[..., Simulate]
    """A dataclass of its constants, whose instances simulate."""
    samples: int
    batch: int
    """The samples in one job and one file: a second's work, since starting a job takes half."""
    description: dict[str, Any]
    """Its keys in the config's data set."""


_SOURCE = {"time_dim": "time", "inputs": ["source"], "outputs": ["u"]}
PROBLEMS = {
    "antiderivative": Problem(Antiderivative, 10_000, 5000, _SOURCE),
    "diffusion-reaction": Problem(DiffusionReaction, 2500, 1250, _SOURCE),
    "heat": Problem(
        Heat, 5500, 1375, {"inputs": {"conductivity": {"transform": "log"}}, "outputs": ["u"]}
    ),
}
SAMPLES_FILE = "samples.nc"
_OWN_JOBS = 8  # a user's function may be slow


def batches(generate: Generate) -> list[slice]:
    """The samples of each job."""
    samples, known = generate.samples or 0, PROBLEMS.get(generate.problem)
    return pieces(
        samples, generate.batch or (known.batch if known else math.ceil(samples / _OWN_JOBS))
    )


def files_in(generate: Generate, folder: str) -> str:
    """The data set's `files`, within the folder that one job wrote."""
    return f"{folder}/{SAMPLES_FILE}"
