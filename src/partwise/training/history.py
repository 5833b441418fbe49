"""How the losses fell during training."""

from collections.abc import Sequence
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

    @classmethod
    def joined(cls, stages: Sequence[History]) -> History:
        """Stages of training, one after another."""

        def running(parts: list[np.ndarray]) -> np.ndarray:
            return np.concatenate([np.diff(part, prepend=0) for part in parts]).cumsum()

        return cls(
            running([stage.epochs for stage in stages]),
            running([stage.seconds for stage in stages]),
            {key: np.concatenate([own.losses[key] for own in stages]) for key in stages[0].losses},
        )

    def scaled(self, factor: float) -> History:
        return replace(self, losses={key: factor * own for key, own in self.losses.items()})
