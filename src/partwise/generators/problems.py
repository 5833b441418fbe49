"""The table of problems, and the netCDF file that a batch of their samples becomes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from partwise.generators import diffusion_reaction

if TYPE_CHECKING:
    import xarray as xr

BATCH = 2500  # samples in one job and one file


@dataclass(frozen=True)
class Problem:
    """A function from one random generator for each sample to those samples, and its config."""

    simulate: Callable[[Sequence[np.random.Generator]], xr.Dataset]
    description: dict[str, Any]


PROBLEMS = {
    "diffusion-reaction": Problem(
        diffusion_reaction.simulate,
        {"sample_dim": "sample", "time_dim": "time", "inputs": ["source"], "outputs": ["u"]},
    ),
}


def write_samples(problem: str, samples: range, seed: int, path: Path) -> None:
    """Write these samples. Each depends on the seed and its own number alone."""
    dataset = PROBLEMS[problem].simulate([np.random.default_rng([seed, n]) for n in samples])
    dataset.assign_coords(sample=np.array(samples)).to_netcdf(path, engine="netcdf4")
