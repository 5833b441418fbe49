"""An encoder that keeps each input's values as they are: the DeepONet paper's sensors."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.data.ensemble import Ensemble
from partwise.data.tiles import Window, everything
from partwise.storage import stored
from partwise.surrogate.encoder import refuse_faults


@stored
@dataclass(frozen=True)
class Scaling:
    """A branch reads (values - offset) * factor. The offset is NaN in inactive cells."""

    offset: Annotated[np.ndarray, "*grid"]
    factor: Annotated[np.ndarray, "*grid"]

    def active(self, window: Window) -> np.ndarray:
        return ~np.isnan(self.offset[window]).reshape(-1)


@stored
@dataclass(frozen=True)
class Sensors:
    fields: dict[str, Scaling]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.fields)

    def encode(
        self, ensemble: Ensemble, runs: np.ndarray
    ) -> list[Annotated[np.ndarray, "run *grid"]]:
        """Each input, without its axes of length 1."""
        encoded = []
        for name, scaling in self.fields.items():
            shape = scaling.offset.shape
            values = ensemble.inputs[name].read(runs, slice(0, 1), everything(shape))[:, 0]
            with np.errstate(invalid="ignore"):
                values = ((values - scaling.offset) * scaling.factor).astype(np.float32)
            np.copyto(values, 0, where=np.isnan(scaling.offset))
            encoded.append(values.reshape(len(runs), *([n for n in shape if n > 1] or [1])))
        if not all(np.isfinite(values).all() for values in encoded):
            refuse_faults(ensemble, runs, {name: own.active for name, own in self.fields.items()})
        return encoded
