"""Files that other programs wrote, as they were published. These tests skip without them."""

import tarfile
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from ensembles import LINEAR
from ruamel.yaml import YAML

import partwise
from partwise.cli import main
from partwise.data.survey.roles import survey
from partwise.workflow.layout import HOME

SHARED = HOME.parent / "shared" / "data"
pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the public data")


@pytest.mark.parametrize("name", ["darcy", "burgers", "advection", "thermal", "airfoil"])
def test_a_benchmark_trains_with_the_config_that_init_writes(name):
    assert main(["init", str(SHARED / name)]) == 0
    text = Path("config.yaml").read_text()
    keys = YAML(typ="safe").load(text)["datasets"][name]
    assert len([line for line in text.splitlines() if line.strip()[0] != "#"]) <= 15
    for found in partwise.fit(
        keys.pop("files"), **keys, training=LINEAR, kind="kl-dnn"
    ).metrics.values():
        assert found["rmse"] < 0.95 * found["mean_rmse"]


@pytest.mark.parametrize(
    ("file", "name", "runs", "time"),
    [
        ("climpred/PM_MPI-ESM-LR_ds.nc", "tos", ("init", "member"), "lead"),
        ("climpred/PM_MPI-ESM-LR_ds_mm.nc", "sos", ("init", "member"), "lead"),
        ("climpred/CESM-DP-LE.SST.eastern_pacific.nc", "SST", ("init",), "lead"),
        ("climpred/CESM-DP-LE.SST.global.nc", "SST", ("init", "member"), "lead"),
        ("climpred/CESM-LE.global_mean.SST.1955-2015.nc", "SST", ("member",), "time"),
        ("climpred/GMAO-GEOS-V2p1.RMM1.nc", "RMM1", ("S", "M"), "L"),
        ("iris/A1B_north_america.nc", "air_temperature", (), "time"),
        ("iris/ostia_monthly.nc", "surface_temperature", (), "time"),
        ("iris/space_weather.nc", "Ne", (), None),
    ],
)
def test_netcdf_opens_with_the_axes_and_masks_of_its_own_library(file, name, runs, time):
    with tarfile.open(SHARED / "netcdf" / f"{Path(file).parent}.tar.xz") as archive:
        archive.extract(file, filter="data")
    if runs:
        keys = survey([file]).keys
        assert (tuple(np.ravel(keys["sample_dim"])), keys["time_dim"]) == (runs, time)
    found = partwise.open_runs(file, name, sample_dim=runs or None, time_dim=time)[name]
    with netCDF4.Dataset(file) as own:
        order = [own[name].dimensions.index(dim) for dim in (*runs, *found.dims[1:])]
        expected = own[name][:].filled(np.nan).transpose(order).reshape(found.shape)
        np.testing.assert_array_equal(found, expected)
        for key in {"latitude", "longitude", "TLAT"} & {*found.coords}:
            np.testing.assert_array_equal(found[key], own[key][:].filled(np.nan))
