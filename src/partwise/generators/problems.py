"""CO2 storage, and Table 1 of Karumuri, Graham-Brady and Goswami (arXiv 2409.13280)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from partwise.data.tiles import pieces
from partwise.generators.antiderivative import Antiderivative
from partwise.generators.co2 import Co2
from partwise.generators.diffusion_reaction import DiffusionReaction
from partwise.generators.heat import Heat
from partwise.schema.dataset import Generate


@dataclass(frozen=True)
class Problem:
    settings: Callable[..., Any]
    """A dataclass of its constants. Its instances simulate, unless OPM Flow does."""
    samples: int
    batch: int
    """The samples in one job: a second's work or more, since starting a job takes half."""
    description: dict[str, Any]
    """Its keys in the config's data set."""


_SOURCE = {"time_dim": "time", "inputs": ["source"], "outputs": ["u"]}
_STORAGE = {
    "inputs": {"PERMX": {"transform": "log"}, "PERMZ": {"transform": "log"}, "PORO": {}},
    "outputs": {"PRESSURE": {}, "SGAS": {"bounds": [0, 1]}},
}
PROBLEMS = {
    "antiderivative": Problem(Antiderivative, 10_000, 5000, _SOURCE),
    "diffusion-reaction": Problem(DiffusionReaction, 2500, 1250, _SOURCE),
    "heat": Problem(
        Heat, 5500, 1375, {"inputs": {"conductivity": {"transform": "log"}}, "outputs": ["u"]}
    ),
    "co2": Problem(Co2, 100, 5, _STORAGE),
}
SAMPLES_FILE = "samples.nc"
_OWN_JOBS = 8  # a user's function may be slow


def description_of(problem: str, settings: Any, samples: int) -> dict[str, Any]:
    """A problem's keys in the config's data set, with `group_by` if its runs are of two kinds."""
    mixed = isinstance(settings, Co2) and 0 < settings.with_barrier(samples) < samples
    return PROBLEMS[problem].description | ({"group_by": "BARRIER"} if mixed else {})


def batches(generate: Generate) -> list[slice]:
    """The samples of each job."""
    samples, known = generate.samples or 0, PROBLEMS.get(generate.problem)
    return pieces(
        samples, generate.batch or (known.batch if known else math.ceil(samples / _OWN_JOBS))
    )


def files_in(generate: Generate, folder: str) -> str:
    """The data set's `files`, within the folder that one job wrote."""
    own = "realization-{sample}/CASE" if generate.problem == "co2" else SAMPLES_FILE
    return f"{folder}/{own}"
