"""div(a grad u) = 0 on the unit square: u is 1 at x = 0 and 0 at x = 1; other sides insulate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Le

from partwise.generators import gaussian_process
from partwise.generators.samples import Positive, Samples
from partwise.schema.section import Section


def solve(conductivity: Annotated[np.ndarray, "y x"]) -> Annotated[np.ndarray, "y x"]:
    """Finite volumes on square cells, with harmonic means at their faces: second order."""
    from scipy.linalg import solveh_banded  # not at the top: planning a run reads the settings

    size = len(conductivity)
    resistance = 0.5 / conductivity  # of half a cell
    sides, ends = np.pad(resistance, ((0, 0), (1, 1))), np.zeros((size + 1, size))
    sides = 1 / (sides[:, 1:] + sides[:, :-1])
    ends[1:-1] = 1 / (resistance[1:] + resistance[:-1])

    bands, inflow = np.zeros((size + 1, size, size)), np.zeros((size, size))
    bands[0] = sides[:, 1:] + sides[:, :-1] + ends[1:] + ends[:-1]
    bands[1, :, :-1], bands[size] = -sides[:, 1:-1], -ends[1:]
    inflow[:, 0] = sides[:, 0]
    u = solveh_banded(bands.reshape(size + 1, -1), inflow.ravel(), lower=True, check_finite=False)
    return u.reshape(size, size)


@dataclass(frozen=True)
class Heat(Section):
    points: Annotated[int, Ge(4), Le(256)] = 32
    """Cells along each side. Values lie at their centres."""
    length_scale_x: Positive = 0.1
    """Of the covariance of the conductivity's logarithm."""
    length_scale_y: Positive = 0.15
    """The same, across the flow of heat."""
    variance: Annotated[float, Gt(0), Le(16)] = 1.0
    """Of the conductivity's logarithm."""
    mean: Annotated[float, Ge(-30), Le(30)] = 0.0
    """Of the conductivity's logarithm."""

    def __call__(self, rngs: Sequence[np.random.Generator]) -> Samples:
        centres = (np.arange(self.points) + 0.5) / self.points
        lengths = [self.length_scale_y, self.length_scale_x]
        logarithm = gaussian_process.draw([centres] * 2, lengths, self.variance, rngs)
        conductivity = np.exp(self.mean + logarithm).astype(np.float32)
        u = np.array([solve(a.astype(np.float64)) for a in conductivity], np.float32)
        variables = {
            "conductivity": (("y", "x"), conductivity, {"long_name": "conductivity"}),
            "u": (("y", "x"), u, {"long_name": "temperature"}),
        }
        return Samples(dict(variables), {"y": centres, "x": centres})
