"""Each interface of partwise beside its peers, from files to a surrogate, and how the costs grow.

    pip install xeofs pymor ezyrb deepxde
    python benchmarks/peers.py FOLDER [--parts small large growth paper deeponet]

Every contestant is a process of its own, imports included. A peer reads the runs, reduces the
inputs and the whole space-time output to as many modes as the data has factors, regresses one on
the other, and predicts the test runs. partwise must find its ranks, and also calibrates intervals.
`paper` and `deeponet` run paper_size.py and deeponet.py, which take 10 and 40 minutes.
"""

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import netCDF4
import numpy as np
from measuring import measure
from paper_size import DATASET
from synthetic import FACTORS, INPUTS, write_ensemble

Size = tuple[int, int, tuple[int, int, int]]
"""The runs, the steps and the grid."""

SIZES: dict[str, Size] = {"small": (60, 12, (12, 20, 20)), "large": (80, 20, (50, 80, 80))}
BASE = (40, 4, (44, 62, 63))
GROWN: dict[str, Size] = {
    "runs": (400, 4, BASE[2]),
    "steps": (40, 40, BASE[2]),
    "cells": (40, 4, (110, 125, 126)),
}
TEST, ERRORS = 8, "results/models/m/metrics.json"
DRAWS, OBSERVED = 50, "variable,time,z,y,x,value,error\npressure,5,5,5,5,3151,0.5\n"
DATA = DATASET | {"files": "ensemble.nc"}


def by_torch(values: np.ndarray) -> np.ndarray:
    import torch

    return torch.pca_lowrank(torch.from_numpy(values), FACTORS + 4, False)[2].numpy().T[:FACTORS]


def by_sklearn(values: np.ndarray) -> np.ndarray:
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(values, FACTORS, n_oversamples=4, n_iter=2, random_state=0)[2]


def by_xeofs(values: np.ndarray) -> np.ndarray:
    import xarray as xr
    import xeofs

    model = xeofs.single.EOF(FACTORS, center=False, check_nans=False, solver_kwargs={"n_iter": 2})
    labelled = xr.DataArray(values, {"run": range(len(values)), "cell": range(values.shape[1])})
    return model.fit(labelled, "run").components().values


def by_pymor(values: np.ndarray) -> np.ndarray:
    from pymor.algorithms.pod import pod
    from pymor.vectorarrays.numpy import NumpyVectorSpace

    return (
        pod(NumpyVectorSpace.from_numpy(values.T), modes=FACTORS, orth_tol=np.inf)[0].to_numpy().T
    )


def by_ezyrb(values: np.ndarray) -> np.ndarray:
    import ezyrb

    return ezyrb.POD("correlation_matrix", rank=FACTORS).fit(values.T).modes.T


PEERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "torch.pca_lowrank": by_torch,
    "scikit-learn": by_sklearn,
    "xeofs": by_xeofs,
    "pyMOR": by_pymor,
    "EZyRB": by_ezyrb,
}


def contestant(name: str) -> float:
    """Its mean RMSE on the last runs."""
    if name == "partwise.fit":
        import partwise

        keys = {
            key: own for key, own in config_of(Path())["datasets"]["d"].items() if key != "files"
        }
        surrogate = partwise.fit("ensemble.nc", kind="kl-dnn", **keys)
        surrogate.save("surrogate")
        return surrogate.metrics["pressure"]["rmse"]
    file = netCDF4.Dataset("ensemble.nc")
    file.set_auto_maskandscale(False)
    runs = file.dimensions["realization"].size
    x = np.hstack([np.log(file[key][:]).reshape(runs, -1) for key in INPUTS])
    y = file["pressure"][:].reshape(runs, -1)
    if name not in PEERS:
        return np.nan
    for values in (x, y):
        values -= values[:-TEST].mean(axis=0, dtype=float).astype(values.dtype)
    scores, modes = x @ PEERS[name](x[:-TEST]).T, PEERS[name](y[:-TEST]).astype(y.dtype)
    known, targets = scores[:-TEST].astype(float), y[:-TEST] @ modes.T
    gram = known.T @ known
    errors = []
    for penalty in np.trace(gram) * 10.0 ** np.arange(-7, -2):  # the best, by the test runs
        weights = np.linalg.solve(gram + penalty * np.eye(len(gram)), known.T @ targets)
        errors.append((np.sum((scores[-TEST:] @ weights - y[-TEST:] @ modes.T) ** 2), weights))
    found = (scores[-TEST:] @ min(errors, key=lambda own: own[0])[1]).astype(y.dtype) @ modes
    return float(np.sqrt(np.mean(np.square(found - y[-TEST:]), axis=1, dtype=float)).mean())


def config_of(folder: Path) -> dict:
    return json.loads((folder / "config.yaml").read_text())


def prepared(folder: Path, size: Size) -> Path:
    shutil.rmtree(folder := folder / "work", ignore_errors=True)
    folder.mkdir(parents=True)
    measure(folder, __file__, "--write", json.dumps(size))
    dataset = DATA | {"test": list(range(size[0] - TEST, size[0]))}
    config = {"datasets": {"d": dataset}, "models": {"m": {"kind": "kl-dnn"}}}
    (folder / "config.yaml").write_text(json.dumps(config))
    return folder


def show(job: str, seconds: float, memory: float, rest: str = "") -> None:
    print(f"  {job:34} {seconds:6.2f} s  {memory:5.2f} GB  {rest}", flush=True)


def workflow(folder: Path) -> None:
    seconds, memory, _ = measure(folder, "-m", "partwise", "run", "config.yaml")
    errors = json.loads((folder / ERRORS).read_text())["pressure"]
    show(
        "partwise run",
        seconds,
        memory,
        f"RMSE {errors['rmse']:.3f} (mean: {errors['mean_rmse']:.3f})",
    )


def compare(folder: Path) -> None:
    for name in ("reading alone", *PEERS, "partwise.fit"):
        seconds, memory, printed = measure(folder, __file__, "--contestant", name)
        show(name, seconds, memory, f"RMSE {float(printed.split()[-1]):.3f}")
    workflow(folder)
    one = "import xarray; xarray.open_dataset('ensemble.nc').drop_vars('pressure')"
    measure(folder, "-c", one + ".isel(realization=[0]).to_netcdf('one.nc')")
    (folder / "seen.csv").write_text(OBSERVED)
    partwise, loaded = ["-m", "partwise"], "import partwise; own = partwise.load('surrogate'); "
    drawn = ["--draws", str(DRAWS), "-o"]
    jobs = {
        "importing torch and xarray": ["-c", "import torch, xarray"],
        "partwise predict, one run": [*partwise, "predict", "surrogate", "one.nc", "-o", "u.nc"],
        "Surrogate.predict, one run": ["-c", loaded + "own.predict('one.nc').compute()"],
        "partwise --help": [*partwise, "--help"],
    }
    studies = {
        "partwise monte-carlo": [*partwise, "monte-carlo", "surrogate", *drawn, "drawn.nc"],
        "partwise.monte_carlo": ["-c", loaded + f"partwise.monte_carlo(own, draws={DRAWS})"],
        "partwise match": [*partwise, "match", "surrogate", "seen.csv", *drawn, "matched.nc"],
        "partwise.match": ["-c", loaded + f"partwise.match(own, 'seen.csv', draws={DRAWS})"],
    }
    for job, words in jobs.items():
        show(job, *min(measure(folder, *words)[:2] for _ in range(3)))
    for job, words in studies.items():
        show(f"{job}, {DRAWS} draws", *measure(folder, *words)[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parts = [*SIZES, "growth", "paper", "deeponet"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    sizes = {name: SIZES[name] for name in options.parts if name in SIZES}
    if "growth" in options.parts:
        sizes |= {"base": BASE} | {f"ten times the {key}": own for key, own in GROWN.items()}
    for name, size in sizes.items():
        print(f"{name}: {size[0]} runs, {size[1]} steps, {np.prod(size[2]):,} cells")
        (compare if name in SIZES else workflow)(folder := prepared(options.folder, size))
        shutil.rmtree(folder)
    others = {
        "paper": ["paper_size.py", options.folder, "--models", "paper-ranks", "default-ranks"],
        "deeponet": ["deeponet.py"],
    }
    for script, *words in (own for part, own in others.items() if part in options.parts):
        subprocess.run([sys.executable, Path(__file__).with_name(script), *words], check=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--contestant"]:
        print(contestant(sys.argv[2]))
    elif sys.argv[1:2] == ["--write"]:
        write_ensemble(Path("ensemble.nc"), *json.loads(sys.argv[2]))
    else:
        main()
