"""Small made-up ensembles, and dense answers to compare with."""

import numpy as np
import xarray as xr

from partwise.config.reading import parse_config
from partwise.data.indexing import index_files
from partwise.data.tiles import everything

DIMS = ("run", "time", "y", "x")
LINEAR = {"epochs": 1, "width": 2, "weight_decay": 0.0, "members": 1}  # all but skips the network


def ensemble(runs=24, steps=5, shape=(6, 7), level=0.0, size=1.0, noise=0.01, dtype="f8", seed=0):
    """A field `k`, a scalar `rate`, and a field `u` that depends on both."""
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((runs, 6))
    rate = rng.uniform(1, 2, runs)
    k = np.exp(0.3 * np.tensordot(factors, rng.standard_normal((6, *shape)), 1))
    drivers = np.column_stack([factors, 3 * rate]) * 0.6 ** np.arange(7)
    u = np.tensordot(drivers, rng.standard_normal((7, steps, *shape)), 1)
    u = level + size * (u + noise * rng.standard_normal(u.shape))
    return xr.Dataset(
        {
            "k": (("run", "y", "x"), k.astype(dtype), {"units": "mD"}),
            "rate": ("run", rate),
            "u": (DIMS, u.astype(dtype), {"units": "bar", "long_name": "pressure"}),
        },
        coords={
            "run": np.arange(runs) + 100,
            "time": ("time", np.arange(steps) * 30.0, {"units": "days"}),
            "y": np.arange(shape[0]) * 10.0,
            "x": np.arange(shape[1]) * 20.0,
        },
    )


def last(dataset, count=4):
    """The labels of the last runs, to use as test runs."""
    return [str(label) for label in dataset.run.values[-count:]]


def centred(variable, test=4):
    """Training and test runs as (run, step, cell), less the training mean, in float64."""
    values = variable.values.astype(float).reshape(*variable.shape[:2], -1)
    values = values[:, :, ~np.isnan(values[0, 0])]
    values = values - values[:-test].mean(axis=0)
    return values[:-test], values[-test:]


def projected(train, test, modes):
    """`test` projected on the leading right singular vectors of `train`."""
    axes = np.linalg.svd(train, full_matrices=False)[2][:modes]
    return test @ axes.T @ axes


def full_kle(train, test, modes):
    flat = [runs.reshape(len(runs), -1) for runs in (train, test)]
    return projected(*flat, modes).reshape(test.shape)


def nested_kle(train, test, modes, time_modes):
    """Eq 16 to 20, as the paper writes them."""
    _, singular, axes = np.linalg.svd(train.transpose(1, 0, 2), full_matrices=False)
    singular, axes = singular[:, :modes], axes[:, :modes]
    known, new = (
        np.einsum("rtc,tmc->mrt", runs, axes) / singular.T[:, None] for runs in (train, test)
    )
    kept = np.array([projected(a, b, time_modes) for a, b in zip(known, new, strict=True)])
    return np.einsum("mrt,tm,tmc->rtc", kept, singular, axes)


def rmse(error):
    """Eq 23."""
    return np.sqrt(np.nanmean(np.reshape(error, (len(error), -1)) ** 2, axis=1)).mean()


def waves(runs=40, times=None, x=None):
    """A smooth field that is linear in two scalars, on any coordinates."""
    a, b = (xr.DataArray(v, dims="run") for v in np.random.default_rng(0).uniform(1, 2, (2, runs)))
    times = np.linspace(0, 1, 13) if times is None else times
    x = np.linspace(0, 1, 21) ** 1.3 if x is None else x
    t, x = (
        v if isinstance(v, xr.DataArray) else xr.DataArray(v, {name: v})
        for name, v in (("time", times), ("x", x))
    )
    u = 5 + a * np.exp(-t) * (2 + np.sin(3 * x)) + b * (1 + t) * np.cos(2 * x)
    return xr.Dataset({"a": a, "b": b, "u": u.astype("f4").assign_attrs(units="m")})


QUICK_DEEPONET = {
    "kind": "deeponet",
    "network": {"latent": 12, "depth": 2, "fourier": 3},
    "training": {"epochs": 300, "width": 24, "learning_rate": 0.01},
}


def indexed(weights=(), **keys):
    """The index of a data set with these keys."""
    dataset = parse_config({"datasets": {"d": keys}}, "config").datasets["d"]
    return index_files(dataset, seed=0, weights=weights)


def values_of(field):
    """A field whole, as (run, step, ...), with its own inactive cells."""
    runs, grid = np.arange(len(field.places)), field.grid
    return field.filled(False).read(runs, slice(0, grid.steps), everything(grid.shape))


def plumes(runs=40, shape=(12, 12), steps=3, drift=0.0, seed=0):
    """`u` is a nonlinear function of the nearby values of `k`, which is white noise.

    No few modes hold it. With a `drift`, it follows only the neighbour on one side along `y`.
    """
    k = np.random.default_rng(seed).standard_normal((runs, *shape))
    padded = np.pad(k, ((0, 0), (1, 1), (1, 1)))
    sides = padded[:, 1:-1, :-2] + padded[:, 1:-1, 2:]
    near = sides + (1 + drift) * padded[:, :-2, 1:-1] + (1 - drift) * padded[:, 2:, 1:-1]
    u = np.tanh(0.5 * near[:, None] * np.linspace(0.5, 1, steps)[:, None, None])
    return xr.Dataset({"k": (("run", "y", "x"), k.astype("f4")), "u": (DIMS, u.astype("f4"))})
