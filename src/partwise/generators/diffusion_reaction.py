"""u_t = D u_xx + k u^2 + s(x) on the unit square, with u = 0 at t = 0 and at both ends.

The constants and the grid are those of Karumuri, Graham-Brady and Goswami (arXiv 2409.13280).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import numpy as np

from partwise.generators import gaussian_process

if TYPE_CHECKING:
    import xarray as xr

DIFFUSION = 0.01
REACTION = 0.01
LENGTH_SCALE = 0.2
POINTS, TIMES = 100, 101


def solve(
    source: Annotated[np.ndarray, "sample x"],
    times: int,
    diffusion: float = DIFFUSION,
    reaction: float = REACTION,
) -> Annotated[np.ndarray, "sample time x"]:
    """Second order in space and time: Crank-Nicolson diffusion, and Heun's rule for reaction."""
    inner = source.shape[1] - 2
    dt, dx = 1 / (times - 1), 1 / (inner + 1)
    identity = np.eye(inner)
    half_step = (
        (np.eye(inner, k=1) + np.eye(inner, k=-1) - 2 * identity) * diffusion * dt / dx**2 / 2
    )
    implicit = np.linalg.inv(identity - half_step)
    diffuse = (identity + half_step) @ implicit
    forcing = dt * source[:, 1:-1] @ implicit

    solution = np.zeros((len(source), times, inner + 2))
    u = np.zeros_like(forcing)
    for step in range(1, times):
        linear = u @ diffuse + forcing
        guess = linear + dt * reaction * u**2 @ implicit
        u = linear + dt * reaction * (u**2 + guess**2) / 2 @ implicit
        solution[:, step, 1:-1] = u
    return solution


def simulate(rngs: Sequence[np.random.Generator]) -> xr.Dataset:
    """A random source and its solution for each generator."""
    import xarray as xr  # not at the top: planning a run reads the table of problems

    x = np.linspace(0, 1, POINTS)
    source = gaussian_process.draw(x, LENGTH_SCALE, rngs).astype(np.float32)
    u = solve(source.astype(np.float64), TIMES).astype(np.float32)
    return xr.Dataset(
        {
            "source": (("sample", "x"), source, {"long_name": "source term"}),
            "u": (("sample", "time", "x"), u, {"long_name": "solution"}),
        },
        coords={"time": np.linspace(0, 1, TIMES), "x": x},
    )
