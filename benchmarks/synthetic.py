"""Write a synthetic ensemble of any size, shaped like the KL-DNN paper's pressure data."""

from pathlib import Path

import netCDF4
import numpy as np

SPACE = ("z", "y", "x")
INPUTS = {"permx": (4.0, 1.0), "permz": (1.7, 1.0), "poro": (-1.8, 0.2)}  # mean and sd of the log
FACTORS = 24


def write_ensemble(path: Path, runs: int, steps: int, grid: tuple[int, int, int]) -> None:
    """Three log-normal fields and a pressure near 3,150 psi, driven by shared random factors.

    Every field also has noise of its own, so each matrix has full rank, as real data does.
    """
    rng = np.random.default_rng(0)
    cells = int(np.prod(grid))
    axes = np.meshgrid(*(np.linspace(0, np.pi, n) for n in grid), indexing="ij", sparse=True)
    patterns = np.empty((FACTORS, cells), np.float32)
    for order, pattern in enumerate(patterns):
        z, y, x = (np.cos(rng.uniform(1, 3 + order) * a + rng.uniform(0, 6)) for a in axes)
        pattern[:] = (z * y * x).ravel() * 2 / (1 + order)
    factors = rng.standard_normal((runs, FACTORS))
    mixing = np.linalg.qr(np.eye(FACTORS) + 0.1 * rng.standard_normal((FACTORS, FACTORS)))[0]
    phases = rng.uniform(0, 6, FACTORS)
    pool = rng.standard_normal(8 * cells, np.float32)

    def fields(weights: np.ndarray, noise: float) -> np.ndarray:
        values = weights.astype(np.float32) @ patterns
        for row in values:
            row += noise * pool[rng.integers(7 * cells) :][:cells]
        return values.reshape(-1, *grid)

    with netCDF4.Dataset(path, "w") as file:
        file.set_fill_off()
        for name, size in {
            "realization": runs,
            "time": steps,
            **dict(zip(SPACE, grid, strict=True)),
        }.items():
            file.createDimension(name, size)
            file.createVariable(name, "i4", (name,))[:] = np.arange(size)
        for name, (mean, spread) in INPUTS.items():
            variable = file.createVariable(name, "f4", ("realization", *SPACE))
            for run in range(runs):
                variable[run] = np.exp(mean + spread * fields(factors[[run]], 0.3))[0]
        pressure = file.createVariable("pressure", "f4", ("realization", "time", *SPACE))
        pressure.units = "psi"
        time = np.linspace(0.1, 1, steps)[:, None]
        for run in range(runs):
            response = np.tanh(0.7 * factors[run] @ mixing) * time * (2 + np.sin(4 * time + phases))
            pressure[run] = 3150 + fields(2 * response, 0.2)
