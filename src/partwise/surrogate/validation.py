"""What held-out training runs showed of a model's parts."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.storage import stored

MOST_HELD = 128  # runs; more would cost accuracy or time, and change no choice


@stored
@dataclass(frozen=True)
class HeldOut:
    """Training runs as predicted by a map that was fitted without them."""

    runs: Annotated[np.ndarray, "held"]
    """Positions among the group's training runs."""
    coefficients: Annotated[np.ndarray, "held latent"]


@stored
@dataclass(frozen=True)
class Trial:
    """One part that was tried."""

    part: str
    left: float
    """The held-out MSE with it, as a share of the training mean's."""
    weight: float
    """Its factor in the prediction: 0 if it was dropped."""
    curve: tuple[tuple[int, float], ...] = ()
    """`left` for several numbers of training runs."""

    @property
    def doubled(self) -> float | None:
        """The factor on the RMSE for twice the runs, if the curve goes on as a power law."""
        if len(dict(self.curve)) < 2 or min(left for _, left in self.curve) <= 0:
            return None
        runs, left = np.log(self.curve[-3:]).T
        slope = np.polyfit(runs, left, 1)[0]
        return float(2 ** (min(slope, 0) / 2))
