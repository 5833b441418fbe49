"""A DeepONet's trunk as a basis: functions of the coordinates, evaluated a window at a time."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from partwise.data.tiles import Place, extent, pieces
from partwise.storage import stored
from partwise.surrogate.axes import Axis, trunk_inputs
from partwise.surrogate.basis import Blocks, Patch
from partwise.training.layers import NUMPY, Layers, Operations, hidden, of_members, residual

_POINTS = 1024  # at a time, so that the layers' values stay in cache


@stored
@dataclass(frozen=True)
class Trunk:
    layers: Layers
    activation: str
    residual: bool

    def hidden(
        self, on: Operations, features: Annotated[Any, "member point feature"]
    ) -> Annotated[Any, "member point unit"]:
        """What the last layer reads."""
        layers = residual if self.residual else hidden
        return layers(on, self.layers[:-2], self.activation, features)

    def forward(self, on: Operations, features: Any) -> Annotated[Any, "member point latent"]:
        return on.affine(self.hidden(on, features), *self.layers[-2:])


@stored
@dataclass(frozen=True)
class TrunkBasis(Blocks):
    """u = mean + spread * (branch . trunk), or else offset + scale * (branch . trunk).

    The blocks hold the training runs' mean and, as their one mode, their spread.
    """

    trunk: Trunk
    axes: tuple[Axis, ...]
    places: tuple[Annotated[np.ndarray, "step *grid"], ...]
    """Each axis's values on the grid. They have length 1 where they do not change."""
    plain: tuple[float, float] | None
    """The offset and the scale."""

    @property
    def modes(self) -> int:
        repeats, _, latent = self.trunk.layers[-1].shape
        return repeats * latent

    def repeat(self, number: int) -> TrunkBasis:
        layers = of_members(self.trunk.layers, slice(number, number + 1))
        return replace(self, trunk=replace(self.trunk, layers=layers))

    def scores(self, coefficients: np.ndarray, step: int) -> Annotated[np.ndarray, "run mode"]:
        return coefficients

    def patch(self, step: int, window: Place) -> Patch:
        moments = self.block(step).patch(step, window)
        offset, factors = None, moments.modes[0]
        if self.plain:
            offset, factors = self.plain[0], np.where(np.isnan(moments.mean), 0, self.plain[1])
        block = (slice(step, step + 1), *window)
        values = [cut(place, block) for place in self.places]
        features = trunk_inputs(self.axes, values, (1, *extent(window)))
        modes, needed = (
            np.zeros((len(factors), self.modes), moments.mean.dtype),
            factors.nonzero()[0],
        )
        for part in pieces(len(needed), _POINTS):
            cells = needed[part]
            functions = self.trunk.forward(NUMPY, features[None, cells])
            modes[cells] = np.concatenate(functions, axis=1) * factors[cells, None]
        return Patch(moments.mean, modes.T, offset)


def cut(values: np.ndarray, block: tuple[Any, ...]) -> np.ndarray:
    """The part in `block` of values that broadcast over the grid."""
    parts = zip(block, values.shape, strict=True)
    return values[
        tuple(part if n > 1 else slice(None) if isinstance(part, slice) else 0 for part, n in parts)
    ]
