"""The memory and time that a job asks for, from the config and the files' sizes alone.

Files are not opened, so the number of runs is often a guess. A retry asks for twice as much.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from partwise.generators.problems import PROBLEMS
from partwise.schema.dataset import Generate
from partwise.schema.model import Training
from partwise.workflow.job import Data, Needs

_SMALL_BYTES = 1e9  # up to here a pass gains nothing from threads, and the joins take seconds
_SLOWEST_READ = 20e6 * 60  # bytes in a minute, of compressed files on a busy file system
_START_MINUTES, _MOST_MINUTES = 10, 720
_SIMULATION_MINUTES, _STEPS_IN_A_MINUTE = 5, {"train": 10_000, "train_deeponet": 300}
_LIKELY_RUNS, _TIMING_MINUTES = 1000, 30
_FEATURE_BYTES, _MOST_FEATURE_JOBS = 3e8, 64
_FEATURE_READS = 10  # what features cost where the files hold few steps
_STUDY_MINUTES = 60
_CORRECTOR_SECONDS = 2400  # for a few groups on a slow core

# Megabytes for the libraries and two Snakemake processes, and the most that grows with the data.
_MEMORY = {
    "generate": (2000, 0),
    "index": (1000, 1000),
    "input_ranges": (1000, 1000),
    "prepare_features": (1200, 2000),
    "features": (1200, 2000),
    "screen_features": (1000, 1000),
    "input_kle": (1200, 4000),
    "step_svd": (1200, 3000),
    "temporal_kle": (800, 4000),
    "assemble_latent": (800, 2000),
    "modes": (1000, 2000),
    "moments": (1000, 1000),
    "branch_inputs": (1000, 3000),
    "train": (1500, 1000),
    "train_deeponet": (2500, 4000),
    "correct": (2000, 2000),
    "calibrate": (1500, 2000),
    "export": (600, 500),
    "evaluate": (1500, 2000),
    "study": (2000, 2000),
    "report": (1000, 0),
    "kle_costs": (1200, 4000),
    "step_times": (16000, 0),  # a trunk for each sample holds every point of a whole batch
    "paper_figure": (1000, 0),
    "paper_table": (1000, 0),
    "paper_page": (600, 0),
}
_HOLD_SCORES = {"step_svd", "temporal_kle"}
_SCORES_MEGABYTES = 0.2  # of one run: 64 modes in each of 100 steps, their duals, and a copy
_IN_MEMORY = {"temporal_kle", "assemble_latent", "train", "export", "report"}


def is_large(data: Data) -> bool:
    return _extent(data)[0] > _SMALL_BYTES


def feature_jobs(data: Data) -> int:
    """Among which the runs are shared. Their cost goes with the cells, and so with the bytes."""
    return min(math.ceil(_extent(data)[0] / _FEATURE_BYTES) or 1, _MOST_FEATURE_JOBS)


def needs_of(step: str, arguments: Mapping[str, Any], data: Data | None, siblings: int) -> Needs:
    size, runs = _extent(data) if data else (0.0, 0)
    fixed, growing = _MEMORY[step]
    megabytes = fixed + min(4 * size / 1e6, growing)  # float64, and one copy
    megabytes += runs * _SCORES_MEGABYTES * (step in _HOLD_SCORES)
    share = 1 / arguments["block"].count if "block" in arguments else 1
    minutes = size * (0.1 if step in _IN_MEMORY else share) / _SLOWEST_READ
    device = "cpu"
    if step == "generate":
        samples = arguments["samples"].stop - arguments["samples"].start
        minutes = samples * (_SIMULATION_MINUTES if _is_slow(arguments["generate"]) else 0.001)
    elif step in _STEPS_IN_A_MINUTE:
        given = arguments.get("settings") or arguments["requests"]
        trainings = [getattr(own, "training", own) for own in given.values]
        steps = arguments["repeats"] * max(_steps(own, runs) for own in trainings)
        minutes += steps / _STEPS_IN_A_MINUTE[step]
        device = _device(own.device for own in trainings)
    elif step == "features":
        minutes *= _FEATURE_READS
    elif step == "correct":
        requests = arguments["requests"].values
        minutes += (requests[0].effort.seconds or _CORRECTOR_SECONDS) / 60
        device = _device(own.device for own in requests)
    elif step == "study":
        minutes = _STUDY_MINUTES + _FEATURE_READS * minutes
    elif step == "step_times":
        minutes, device = _TIMING_MINUTES, arguments["requests"][0].training.device
    minutes = min(_START_MINUTES + math.ceil(minutes), _MOST_MINUTES)
    return Needs(100 * math.ceil(megabytes / 100), minutes, siblings, device)


def _device(wanted: Iterable[str]) -> str:
    return min(wanted, key=["cuda", "auto", "cpu"].index)


def _extent(data: Data) -> tuple[float, int]:
    """The data's bytes and runs, or generous guesses."""
    if generate := data.dataset.generate:
        samples = generate.samples or 0
        return samples * (5e6 if _is_slow(generate) else 5e4), samples
    return data.size, max(data.count, _LIKELY_RUNS)


def _is_slow(generate: Generate) -> bool:
    """Whether each sample may be a whole simulation. A quick problem has large batches."""
    return generate.problem not in PROBLEMS or PROBLEMS[generate.problem].batch < 100


def _steps(training: Training, runs: int) -> int:
    """Of the optimiser. Where the epochs are open, training takes no more than 10,000."""
    return training.epochs * math.ceil(runs / training.batch_size) if training.epochs else 10_000
