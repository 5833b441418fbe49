"""Seconds for one step's SVD with each solver, by shape. `solver: auto` is set from this."""

import time

import numpy as np
import xarray as xr

from partwise.data.indexing import index_dataset
from partwise.data.sources import Source
from partwise.kle.first_pass import decompose_output
from partwise.kle.scores import Decomposition
from partwise.kle.solvers import chosen_solver
from partwise.schema.dataset import Dataset, Input, Output

SHAPES = [
    (100, 400_000),
    (1000, 40_000),
    (2000, 5000),
    (2000, 40_000),
    (3000, 40_000),
    (5000, 1000),
    (5000, 10_000),
]


def seconds(runs: int, cells: int, solver: str) -> float:
    rng = np.random.default_rng(0)
    values = rng.standard_normal((runs, 50), "f4") @ rng.standard_normal((50, cells), "f4")
    values += rng.standard_normal((runs, cells), "f4")
    data = xr.Dataset({"a": ("sample", values[:, 0]), "u": (("sample", "x"), values)})
    dataset = Dataset(inputs={"a": Input()}, outputs={"u": Output()}, test=0)
    index = index_dataset([Source.held(data, "data")], dataset, seed=0)
    start = time.perf_counter()
    field, group = index.ensemble.outputs["u"], index.groups[""]
    decompose_output(index, field, group, range(1), Decomposition(solver), seed=0)
    return time.perf_counter() - start


if __name__ == "__main__":
    seconds(10, 20, "randomized")  # imports dask-ml
    print(" runs    cells   exact  randomized  auto takes")
    for runs, cells in SHAPES:
        exact, randomized = (seconds(runs, cells, solver) for solver in ("exact", "randomized"))
        choice = chosen_solver("auto", runs, cells)
        print(f"{runs:5} {cells:8} {exact:7.2f} {randomized:11.2f}  {choice}", flush=True)
