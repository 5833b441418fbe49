"""Settings that the config leaves open: ours by the data's size, or Table 2's by its shape."""

import math
from dataclasses import dataclass, fields
from typing import Any

from partwise.data.grid import Grid
from partwise.schema.model import Model, Network, Sampling, Settings, Training
from partwise.storage import stored

_SHARED_POINTS = 256
_TRIAL_STEPS = 1000

# The paper's Table 2, and the fewest points that it found to do as well as all.
_TABLE_2: dict[str, dict[str, Any]] = {
    "curve": {"width": 40, "latent": 40, "points": 10},
    "space-time": {"width": 64, "latent": 128, "points": 10, "per_step": True},
    "steady": {
        "width": 150,
        "latent": 150,
        "depth": 2,
        "residual_blocks": 2,
        "learning_rate": 1e-4,
        "epochs": 20_000,
        "points": 16,
    },
}


@stored
@dataclass(frozen=True)
class Request:
    """The part of a model's settings that training a DeepONet reads."""

    sampling: Sampling
    network: Network
    training: Training
    paper: bool

    @classmethod
    def of(cls, model: Model, settings: Settings) -> Request:
        sampling = Sampling(**{f.name: getattr(settings, f.name) for f in fields(Sampling)})
        return cls(sampling, settings.network, settings.training, model.preset == "paper")


@dataclass(frozen=True)
class Recipe:
    """What a request may leave open."""

    points: int | str
    sampling: str = "random"
    per_step: bool = False
    width: int = 128
    latent: int = 64
    depth: int = 3
    residual_blocks: int = 0
    learning_rate: float = 0.001
    epochs: int = 1000
    trial_epochs: int = 0
    """Those of a first schedule, after which validation may find that more would not pay."""

    @property
    def stages(self) -> list[int]:
        return [epochs for epochs in (self.trial_epochs, self.epochs - self.trial_epochs) if epochs]


def recipe_for(request: Request, grid: Grid, runs: int) -> Recipe:
    """The request, completed for an output on this grid with this many runs to fit."""
    given = vars(request.sampling) | vars(request.network) | vars(request.training)
    given = {f.name: given[f.name] for f in fields(Recipe) if given.get(f.name) is not None}
    if request.paper:
        space = sum(size > 1 for size in grid.shape)
        timed = "space-time" if space else "curve"
        shape = timed if grid.steps > 1 else "steady" if space > 1 else "curve"
        return Recipe(**(_TABLE_2[shape] | given))
    steps = min(max(2 * runs, 3000), 10_000)  # more runs can pin down a finer fit
    per_epoch = math.ceil(runs / request.training.batch_size)
    tried = request.network.validate and "epochs" not in given
    ours: dict[str, Any] = {
        "points": math.ceil(_SHARED_POINTS / (grid.steps if given.get("per_step") else 1)),
        "sampling": "random" if "points" in given else "shared",
        "learning_rate": 0.005,
        "epochs": math.ceil(steps / per_epoch),
        "trial_epochs": math.ceil(_TRIAL_STEPS / per_epoch) if tried else 0,
    }
    return Recipe(**(ours | given))
