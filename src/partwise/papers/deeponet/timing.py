"""The seconds of one step of training, with the trunk evaluated as the paper does and as we do.

Both ways give the same model, and every step costs the same. So a few steps of one seed are timed,
and a training's time is that of its steps.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from partwise.deeponet.recipe import Request
from partwise.storage import stored
from partwise.training.history import History

TRUNKS = {
    "per_sample": "trunk for each sample, as in the paper",
    "shared": "trunk once for each point",
}
_FEWEST_STEPS, _SECONDS = 30, 1.0


@stored
@dataclass(frozen=True)
class StepTimes:
    batch_size: int
    seconds: dict[str, dict[str, float]]
    """By the way to evaluate the trunk, and then by the config's `points`."""

    def of_epochs(
        self, trunk: str, points: int | str, runs: int, epochs: np.ndarray | int
    ) -> np.ndarray:
        steps = np.asarray(epochs) * math.ceil(runs / self.batch_size)
        return steps * self.seconds[trunk][str(points)]


def step_times(
    train: Callable[[Request], History], requests: list[Request], runs: int
) -> StepTimes:
    """`train` fits one seed to that many runs."""
    batch_size = requests[0].training.batch_size
    per_epoch = math.ceil(runs / batch_size)

    def timed(request: Request, steps: float) -> Annotated[float, "seconds"]:
        training = replace(request.training, epochs=math.ceil(steps / per_epoch))
        history = train(replace(request, training=training))
        return float(np.median(np.diff(history.seconds) / np.diff(history.epochs) / per_epoch))

    seconds: dict[str, dict[str, float]] = {trunk: {} for trunk in TRUNKS}
    for request in requests:
        for trunk, found in seconds.items():
            own = replace(
                request, sampling=replace(request.sampling, share_trunk=trunk == "shared")
            )
            step = timed(own, _FEWEST_STEPS)
            quick = step * _FEWEST_STEPS < _SECONDS / 2
            found[str(request.sampling.points)] = timed(own, _SECONDS / step) if quick else step
    return StepTimes(batch_size, seconds)
