"""du/dt = s(t) for t from 0 to 1, with u(0) = 0: the DeepONet paper's dynamical system."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.generators import gaussian_process
from partwise.generators.samples import Points, Positive, Samples
from partwise.schema.section import Section


def solve(source: Annotated[np.ndarray, "sample time"]) -> Annotated[np.ndarray, "sample time"]:
    """The trapezoidal rule, of second order."""
    areas = (source[:, 1:] + source[:, :-1]) / (2 * (source.shape[1] - 1))
    return np.pad(areas.cumsum(axis=1), ((0, 0), (1, 0)))


@dataclass(frozen=True)
class Antiderivative(Section):
    times: Points = 100
    """Equally spaced times, from 0 to 1."""
    length_scale: Positive = 0.2
    """Of the source's covariance."""
    variance: Positive = 1.0
    """Of the source."""

    def __call__(self, rngs: Sequence[np.random.Generator]) -> Samples:
        time = np.linspace(0, 1, self.times)
        source = gaussian_process.draw([time], [self.length_scale], self.variance, rngs)
        source = source.astype(np.float32)
        u = solve(source.astype(np.float64)).astype(np.float32)
        variables = {
            "source": (("time",), source, {"long_name": "external force"}),
            "u": (("time",), u, {"long_name": "solution"}),
        }
        return Samples(dict(variables), {"time": time})
