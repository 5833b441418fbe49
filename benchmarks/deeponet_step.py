"""One step of Table 2's diffusion-reaction DeepONet, beside two ways to write it in plain torch.

It runs on a GPU if there is one.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import xarray as xr
from deeponet import BATCH, CASES, network

import partwise
from partwise.generators.writing import write_samples
from partwise.schema.dataset import Generate

PROBLEM, RUNS, POINTS = "diffusion-reaction", 2048, 10  # in each time step
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def ours(data: xr.Dataset, epochs: int, **settings: object) -> float:
    """Milliseconds for each step, from the loss history, without the first round's warm-up."""
    recipe = {"kind": "deeponet", "preset": "paper", "training": {"epochs": epochs}}
    surrogate = partwise.fit(data, "source", "u", **recipe, **settings)
    history = surrogate.groups[""].outputs["u"].map.history
    return 1000 * np.ptp(history.seconds) / (np.ptp(history.epochs) * RUNS / BATCH)


def plain(data: xr.Dataset, steps: int, each_sample: bool) -> float:
    axes = np.meshgrid(data.time, data.x, indexing="ij")
    arrays = data.source.values, np.stack(axes, axis=-1), data.u.values
    x, points, y = (torch.tensor(a, dtype=torch.float32, device=DEVICE) for a in arrays)
    branch, trunk = (network(n, CASES[PROBLEM]).to(DEVICE) for n in (x.shape[1], 2))
    adam = torch.optim.Adam([*branch.parameters(), *trunk.parameters()])
    times = torch.arange(len(points), device=DEVICE)[:, None]

    def looped(runs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Algorithm 1 as it is written: points are drawn in a loop over samples."""
        places, truth = [], []
        for run in runs.tolist():
            cells = torch.rand(points.shape[:2], device=DEVICE).argsort()[:, :POINTS]
            places.append(points[times, cells].flatten(0, 1))
            truth.append(y[run][times, cells].flatten())
        functions = trunk(torch.stack(places))
        return torch.einsum("rk,rpk->rp", branch(x[runs]), functions), torch.stack(truth)

    def everywhere(runs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return branch(x[runs]) @ trunk(points.flatten(0, 1)).T, y[runs].flatten(1)

    def train(forward: Callable, count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            adam.zero_grad()
            loss = torch.nn.functional.mse_loss(
                *forward(torch.randperm(RUNS, device=DEVICE)[:BATCH])
            )
            loss.backward()
            adam.step()
        loss.item()  # waits for the device
        return 1000 * (time.perf_counter() - start) / count

    forward = looped if each_sample else everywhere
    train(forward, 2)
    return train(forward, steps)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_samples(Generate(PROBLEM), range(RUNS), 0, Path(folder, "runs.nc"))
        data = xr.load_dataset(Path(folder, "runs.nc"))
    scale = 20 if DEVICE == "cuda" else 1
    loop, eager = plain(data, 5 * scale, True), plain(data, 80 * scale, False)
    print(f"On {DEVICE}: a loop over samples {loop:.3g} ms, eager on all points {eager:.3g} ms")
    cases = {
        "Algorithm 1": {"points": POINTS},
        "all points": {"points": "all"},
        "shared points": {"points": POINTS, "sampling": "shared"},
        "Algorithm 1, ten seeds, for each": {"points": POINTS, "repeats": 10},
    }
    for name, settings in cases.items():
        repeats = settings.get("repeats", 1)
        step = ours(data, (10 if repeats == 1 else 3) * scale, **settings) / repeats
        print(f"{name}: {step:.3g} ms, {loop / step:.1f} and {eager / step:.1f} times faster")


if __name__ == "__main__":
    main()
