"""A training step as a CUDA graph beside eager torch's, and the errors on a GPU and on the CPU."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import xarray as xr

import partwise
from partwise.generators.writing import write_samples
from partwise.latent.networks import Task, train_stack
from partwise.schema.dataset import Generate
from partwise.schema.model import PAPER_PRESET, Training

RUNS, INPUTS, OUTPUTS = 72, 18, 12
RECIPE = Training(**PAPER_PRESET["training"])
STEPS_PER_EPOCH = RUNS // RECIPE.batch_size
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
RNG = np.random.default_rng(0)
X, Y = (RNG.standard_normal((RUNS, size), "f4") for size in (INPUTS, OUTPUTS))


def ours(epochs: int) -> None:
    task = Task(X[None], Y[None], np.zeros((1, RUNS), bool), np.ones(OUTPUTS))
    train_stack(task, np.array([RECIPE.weight_decay]), RECIPE.width, epochs, RECIPE, RNG)


def eager(epochs: int) -> None:
    """The same network and batches, as one would write them in plain torch."""
    linear, tanh = torch.nn.Linear, torch.nn.Tanh
    layers = linear(INPUTS, 33), tanh(), linear(33, 48), tanh(), linear(48, 30), tanh()
    network = torch.nn.Sequential(*layers, linear(30, OUTPUTS)).to(DEVICE)
    adam = torch.optim.Adam(network.parameters(), weight_decay=RECIPE.weight_decay)
    x, y = torch.tensor(X, device=DEVICE), torch.tensor(Y, device=DEVICE)
    for _ in range(epochs):
        for batch in torch.randperm(RUNS, device=DEVICE).split(RECIPE.batch_size):
            adam.zero_grad()
            torch.nn.functional.mse_loss(network(x[batch]), y[batch]).backward()
            adam.step()
    network[0].weight.cpu()  # waits for the device


def milliseconds(train: Callable[[int], None], epochs: int = 500) -> float:
    train(5)
    start = time.perf_counter()
    train(epochs)
    return 1000 * (time.perf_counter() - start) / (epochs * STEPS_PER_EPOCH)


def main() -> None:
    fast, plain = milliseconds(ours), milliseconds(eager)
    print(f"step on {DEVICE}: {fast:.3f} ms, eager torch {plain:.3f} ms, ratio {plain / fast:.1f}")
    with tempfile.TemporaryDirectory() as folder:
        write_samples(Generate("diffusion-reaction"), range(400), 0, Path(folder, "runs.nc"))
        data = xr.load_dataset(Path(folder, "runs.nc"))
    for device in dict.fromkeys(["cpu", DEVICE]):
        settings = {"test": list(range(100)), "training": {"device": device}}
        fits = [partwise.fit(data, "source", "u", seed=seed, **settings) for seed in range(5)]
        errors = [fit.metrics["u"]["rmse"] for fit in fits]
        mean = fits[0].metrics["u"]["mean_rmse"]
        print(f"RMSE on {device}: {np.mean(errors):.3g} +- {np.std(errors):.2g} (mean: {mean:.3g})")


if __name__ == "__main__":
    main()
