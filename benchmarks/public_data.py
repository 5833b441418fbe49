"""The default model beside EZyRB's POD with RBF, on public benchmark data.

    pip install ezyrb
    python benchmarks/public_data.py FOLDER [NAME ...]

FOLDER has darcy/ and burgers/ from neuraloperator, advection/ from PINA, and thermal/ and airfoil/
from Smithers. Sets without test runs of their own are cross-validated. EZyRB runs with its
defaults, and with whichever kernel and smoothing turn out best on the test runs.
"""

import contextlib
import itertools
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import ezyrb
import numpy as np
import xarray as xr

import partwise

Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
DIMS = {
    "darcy": (("y", "x"), ("y", "x")),
    "burgers": (("x",), ("time", "x")),
    "advection": (("x",), ("x",)),
    "thermal": (("parameter",), ("point",)),
    "airfoil-pressure": (("parameter",), ("point",)),
    "airfoil-shear": (("parameter",), ("point",)),
}
SNAPSHOTS = {"pressure": "snapshots_p_airfoil", "shear": "snapshots_wn_airfoil", "": "snapshots"}
KERNELS, SMOOTHINGS = ("thin_plate_spline", "linear", "cubic", "quintic"), (0, 1e-6, 0.01, 1, 100)


def splits(root: Path, name: str) -> Iterator[Split]:
    """Training inputs and outputs, and then those of the test runs."""
    name, _, variable = name.partition("-")
    folder = root / name
    if name in ("darcy", "burgers"):
        files = [np.load(folder / f"{name}_{side}_16.npz") for side in ("train", "test")]
        yield tuple(file[key].astype(file["y"].dtype) for file in files for key in "xy")
    elif name == "advection":
        file, keys = np.load(folder / "advection.npz"), ("input", "output")
        yield tuple(file[f"{k}_{side}"][..., 0] for side in ("training", "testing") for k in keys)
    else:
        x, y = (np.load(folder / f"{file}.npy") for file in ("params", SNAPSHOTS[variable]))
        folds = np.random.default_rng(0).permutation(len(x)) % 8
        for test in (folds == fold for fold in range(8)):
            yield x[~test], y[~test], x[test], y[test]


def ours(name: str, x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    given, wanted = (("sample", *dims) for dims in DIMS[name])
    surrogate = partwise.fit(xr.Dataset({"a": (given, x), "u": (wanted, y)}), "a", "u")
    return surrogate.predict(xr.Dataset({"a": (given, new)})).u.values


def peer(x: np.ndarray, y: np.ndarray, new: np.ndarray, **settings: object) -> np.ndarray:
    x, flat, new = (own.reshape(len(own), -1).astype(float) for own in (x, y, new))
    model = ezyrb.ReducedOrderModel(ezyrb.Database(x, flat), ezyrb.POD(), ezyrb.RBF(**settings))
    return model.fit().predict(new).reshape(-1, *y.shape[1:])


def error(predictions: list[np.ndarray], cases: list[Split]) -> float:
    """The relative L2 error, averaged over the test runs."""
    found, truth = np.concatenate(predictions), np.concatenate([case[3] for case in cases])
    found, truth = (own.reshape(len(own), -1) for own in (found, truth))
    return float(np.mean(np.linalg.norm(found - truth, axis=1) / np.linalg.norm(truth, axis=1)))


def main(root: str, *names: str) -> None:
    print("data: mean | partwise, seconds for each fit | EZyRB's default, its best")
    for name in names or DIMS:
        cases, start = list(splits(Path(root), name)), time.perf_counter()
        own = error([ours(name, *case[:3]) for case in cases], cases)
        seconds = (time.perf_counter() - start) / len(cases)
        mean = error([np.broadcast_to(y.mean(axis=0), new.shape) for _, y, _, new in cases], cases)
        peers = {}
        for kernel, smooth in itertools.product(KERNELS, SMOOTHINGS):
            with contextlib.suppress(ValueError):  # too few runs for its polynomial, or singular
                found = [peer(*case[:3], kernel=kernel, smooth=smooth) for case in cases]
                peers[kernel, smooth] = error(found, cases)
        usual, best = peers.get((KERNELS[0], 0), np.nan), min(peers.values())
        print(
            f"{name}: {mean:.3g} | {own:.3g}, {seconds:.1f} s | {usual:.3g}, {best:.3g}", flush=True
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
