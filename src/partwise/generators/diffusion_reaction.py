"""u_t = D u_xx + k u^2 + s(x) on the unit square, with u = 0 at t = 0 and at both ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.errors import PartwiseError
from partwise.generators import gaussian_process
from partwise.generators.samples import Points, Positive, Samples
from partwise.schema.section import Section


def solve(
    source: Annotated[np.ndarray, "sample x"], times: int, diffusion: float, reaction: float
) -> Annotated[np.ndarray, "sample time x"]:
    """Second order in space and time: Crank-Nicolson diffusion, and Heun's rule for reaction."""
    from scipy.linalg import lapack  # not at the top: planning a run reads the problems' settings

    inner, dt = source.shape[1] - 2, 1 / (times - 1)
    ratio = diffusion * dt * (inner + 1) ** 2 / 2
    *factors, _ = lapack.dpttrf(np.full(inner, 1 + 2 * ratio), np.full(inner - 1, -ratio))

    def implicit(right: np.ndarray) -> np.ndarray:
        # Unlike a matrix product, this rounds a sample alike whichever others are solved with it.
        return lapack.dpttrs(*factors, right.T)[0].T

    solution = np.zeros((len(source), times, inner + 2))
    for step in range(1, times):
        last = solution[:, step - 1]
        u, rate = last[:, 1:-1], dt * reaction / 2
        known = u + ratio * np.diff(last, 2) + dt * source[:, 1:-1] + rate * u**2
        guess = implicit(known + rate * u**2)
        solution[:, step, 1:-1] = implicit(known + rate * guess**2)
    return solution


@dataclass(frozen=True)
class DiffusionReaction(Section):
    points: Points = 100
    """Equally spaced points, from 0 to 1."""
    times: Points = 101
    """Equally spaced times, from 0 to 1."""
    diffusion: Positive = 0.01
    """The coefficient D."""
    reaction: float = 0.01
    """The coefficient k."""
    length_scale: Positive = 0.2
    """Of the source's covariance."""
    variance: Positive = 1.0
    """Of the source."""

    def __call__(self, rngs: Sequence[np.random.Generator]) -> Samples:
        x = np.linspace(0, 1, self.points)
        source = gaussian_process.draw([x], [self.length_scale], self.variance, rngs)
        source = source.astype(np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            u = solve(source.astype(np.float64), self.times, self.diffusion, self.reaction)
            u = u.astype(np.float32)
        if not np.isfinite(u).all():
            raise PartwiseError(
                "diffusion-reaction: a solution grows without bound before time 1.\n"
                "Bring generate.settings.reaction nearer to 0, or lower variance."
            )
        variables = {
            "source": (("x",), source, {"long_name": "source term"}),
            "u": (("time", "x"), u, {"long_name": "solution"}),
        }
        return Samples(dict(variables), {"time": np.linspace(0, 1, self.times), "x": x})
