"""What the training of a corrector is asked for, and what it gives."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.data.ensemble import Group, Index
from partwise.latent.effort import Effort
from partwise.schema.model import Model, Settings
from partwise.storage import stored
from partwise.surrogate.corrector import Corrector
from partwise.surrogate.scene import lies_on
from partwise.surrogate.validation import Trial

_FEWEST_CELLS, _FEWEST_RUNS = 64, 12


def is_promising(index: Index, name: str, group: Group) -> bool:
    """Whether an output has an input on its own grid, and enough cells and runs to learn from."""
    grid = index.ensemble.outputs[name].grid
    local = any(lies_on(field, grid) for field in index.ensemble.inputs.values())
    return local and math.prod(grid.shape) >= _FEWEST_CELLS and len(group.train) >= _FEWEST_RUNS


@stored
@dataclass(frozen=True)
class CorrectorRequest:
    forced: bool
    device: str
    effort: Effort

    @classmethod
    def of(cls, model: Model, outputs: int, settings: Settings) -> CorrectorRequest:
        return cls(model.corrector is True, settings.training.device, Effort.of(model, outputs))


@stored
@dataclass(frozen=True)
class Correction:
    """Empty if no corrector was tried."""

    corrector: Corrector | None = None
    trial: Trial | None = None
    rehearsal: Corrector | None = None
    """The corrector before it had seen `runs`."""
    runs: Annotated[np.ndarray, "held"] | None = None
    context: Annotated[np.ndarray, "held feature"] | None = None


UNCORRECTED = Correction()
