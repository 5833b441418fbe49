import numpy as np
import pytest
import xarray as xr
from ensembles import LINEAR

import partwise


@pytest.fixture(scope="session")
def linear():
    """Runs in which `u` is `matrix` times three standard normal inputs, and their surrogate."""
    rng = np.random.default_rng(0)
    matrix, x = rng.standard_normal((3, 4, 2, 3, 5)), rng.standard_normal((200, 3))
    data = xr.Dataset(
        {name: ("run", own) for name, own in zip("abc", x.T, strict=True)},
        {
            "time": ("time", [10.0, 20, 30, 40], {"units": "days since 2030-01-01"}),
            "z": ("z", [5.0, 15], {"units": "m"}),
            "y": ("y", [0.0, 20, 40], {"units": "m"}),
            "x": ("x", [0.0, 30, 60, 90, 120], {"units": "m"}),
        },
    )
    matrix[:, :, 0, 0, 0] = np.nan
    data["u"] = (("run", "time", "z", "y", "x"), np.tensordot(x, matrix, 1), {"units": "bar"})
    data["rate"] = (("run", "time"), x @ matrix[:, :, 1, 1, 1] + 5)
    outputs = {"u": {}, "well": {"from": "rate"}}
    return matrix, data, partwise.fit(data, [*"abc"], outputs, training=LINEAR)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("partwise.studies.members._BATCH", (32, 150))
    monkeypatch.setattr("partwise.studies.scratch._HELD_BYTES", 0)
    monkeypatch.setattr("partwise.studies.statistics._TILE_VALUES", 2000)
