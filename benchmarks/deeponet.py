"""The default DeepONet, whole workflow included, beside DeepXDE and a plain torch loop.

    pip install deepxde
    python benchmarks/deeponet.py [PROBLEM ...]

All see the same runs. The peers are timed for their training alone, and get at most ten minutes.
"""

import argparse
import contextlib
import io
import itertools
import json
import math
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import xarray as xr
from measuring import measure

BATCH, RATE, MINUTES = 256, 1e-3, 10


@dataclass(frozen=True)
class Case:
    samples: int
    test: int
    layers: tuple[int, ...]
    epochs: int


# Table 2, but for heat: in ten minutes its convolutional branch gets through a few hundred epochs
# at a step size of 1e-4, and does far worse than this dense one.
CASES = {
    "antiderivative": Case(10_000, 2000, (40, 40, 40, 40), 1000),
    "diffusion-reaction": Case(2500, 500, (64, 64, 64, 128), 1000),
    "heat": Case(5500, 500, (150, 150, 150, 150), 20_000),
}
Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]


def ours(problem: str, case: Case, cores: str) -> tuple[float, float, Arrays]:
    """Seconds, the test MSE, and the inputs, points and outputs. The last runs are test runs."""
    dataset = {
        "generate": {"problem": problem, "samples": case.samples},
        "test": list(range(case.samples - case.test, case.samples)),
    }
    config = {"datasets": {"d": dataset}, "models": {"m": {"kind": "deeponet"}}}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config.yaml").write_text(json.dumps(config))
        seconds, _, _ = measure(folder, "-m", "partwise", "run", "config.yaml", "--cores", cores)
        mse = json.loads((folder / "results/models/m/metrics.json").read_text())["u"]["mse"]
        files = folder.glob("results/datasets/d/generate/*/*.nc")
        runs = xr.concat(map(xr.load_dataset, files), "sample").sortby("sample")
    inputs = np.log(runs.conductivity) if problem == "heat" else runs.source
    axes = np.meshgrid(*(runs[dim] for dim in runs.u.dims[1:]), indexing="ij")
    points = np.column_stack([axis.ravel() for axis in axes]).astype("f4")
    x, y = (own.values.reshape(case.samples, -1) for own in (inputs, runs.u))
    return seconds, mse, (x, points, y)


def deepxde(case: Case, arrays: Arrays) -> tuple[float, float]:
    os.environ["DDE_BACKEND"] = "pytorch"
    import deepxde as dde

    (x, points, y), split = arrays, case.samples - case.test
    dde.config.set_random_seed(0)
    data = dde.data.TripleCartesianProd(
        (x[:split], points), y[:split], (x[split:], points), y[split:]
    )
    sizes = ([x.shape[1], *case.layers], [points.shape[1], *case.layers])
    model = dde.Model(data, dde.nn.DeepONetCartesianProd(*sizes, "relu", "Glorot normal"))
    steps, timer = case.epochs * math.ceil(split / BATCH), dde.callbacks.Timer(MINUTES)
    with contextlib.redirect_stdout(io.StringIO()):
        model.compile("adam", lr=RATE)
        start = time.perf_counter()
        model.train(iterations=steps, batch_size=BATCH, display_every=steps, callbacks=[timer])
        seconds = time.perf_counter() - start
    return seconds, float(np.mean((model.predict((x[split:], points)) - y[split:]) ** 2))


def network(inputs: int, case: Case) -> torch.nn.Module:
    pairs = itertools.pairwise((inputs, *case.layers))
    layers = [own for pair in pairs for own in (torch.nn.Linear(*pair), torch.nn.ReLU())]
    return torch.nn.Sequential(*layers[:-1])


def plain(case: Case, arrays: Arrays) -> tuple[float, float]:
    """Table 2's network on all points, with the trunk evaluated once in each step."""
    (x, points, y), split = map(torch.from_numpy, arrays), case.samples - case.test
    torch.manual_seed(0)
    branch, trunk = network(x.shape[1], case), network(points.shape[1], case)
    adam = torch.optim.Adam([*branch.parameters(), *trunk.parameters()], RATE)

    def loss(runs: torch.Tensor | slice) -> torch.Tensor:
        return torch.nn.functional.mse_loss(branch(x[runs]) @ trunk(points).T, y[runs])

    start = time.perf_counter()
    for _ in range(case.epochs):
        for batch in torch.randperm(split).split(BATCH):
            adam.zero_grad()
            loss(batch).backward()
            adam.step()
    return time.perf_counter() - start, loss(slice(split, None)).item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", metavar="PROBLEM", default=list(CASES))
    parser.add_argument("--cores", default=str(os.cpu_count()))
    options = parser.parse_args()
    torch.set_num_threads(int(options.cores))
    for problem in options.problems:
        case = CASES[problem]
        seconds, mse, arrays = ours(problem, case, options.cores)
        train, test = np.split(arrays[2], [case.samples - case.test])
        print(
            f"{problem}: the training mean has an MSE of {np.mean((test - train.mean(0)) ** 2):.2g}"
        )
        print(f"  partwise {seconds:6.1f} s  MSE {mse:.2g}", flush=True)
        for peer in (deepxde, plain) if problem == "diffusion-reaction" else (deepxde,):
            took, error = peer(case, arrays)
            ratios = f"partwise has {seconds / took:.2g} of its time, {mse / error:.2g} of its MSE"
            print(f"  {peer.__name__:8} {took:6.1f} s  MSE {error:.2g}  ({ratios})", flush=True)


if __name__ == "__main__":
    main()
