"""How the losses fell during training."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from partwise.storage import stored


@stored
@dataclass(frozen=True)
class History:
    epochs: Annotated[np.ndarray, "record"]
    seconds: Annotated[np.ndarray, "record"]
    losses: dict[str, Annotated[np.ndarray, "record member"]]
    """`training` is the mean over the batches since the record before."""

    def scaled(self, factor: float) -> History:
        return replace(self, losses={key: factor * own for key, own in self.losses.items()})
