from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from ensembles import ensemble, values_of

from partwise.cli import main
from partwise.config.reading import read_config
from partwise.data.indexing import index_files


@pytest.fixture
def drafted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def drafted(*data):
        assert main(["init", *data]) == 0
        (dataset,) = read_config([Path("config.yaml")]).datasets.values()
        return dataset

    return drafted


def reservoir():
    data = ensemble().rename(run="realization", k="permx", u="pressure")
    return data.assign(
        permx=data.permx**4,
        poro=0.2 + 0.01 * np.log(data.permx),
        sgas=data.pressure.clip(0, 1).drop_attrs(),
        pressure_init=xr.ones_like(data.permx),
        barrier=("realization", [1] * 16 + [0] * 8),
        volume=data.permx[0].drop_vars("realization"),
    )


@pytest.mark.parametrize("files", ["one: file #1.nc", "runs-{sample}.nc"])
def test_a_reservoir_ensemble_needs_no_edits(drafted, files):
    if "{" in files:
        for run in range(24):
            reservoir().isel(realization=run, drop=True).to_netcdf(files.format(sample=run))
    else:
        reservoir().to_netcdf(files)
    found = drafted(files)
    assert (found.files, found.time_dim, found.group_by) == ((files,), "time", "barrier")
    assert found.sample_dim == (None if "{" in files else "realization")
    assert {n: v.transform for n, v in found.inputs.items()} == {
        "permx": "log",
        "poro": "none",
        "rate": "none",
    }
    assert {n: v.bounds for n, v in found.outputs.items()} == {
        "pressure": (None, None),
        "sgas": (0, 1),
    }


def test_a_steady_ensemble_with_odd_names_gets_a_valid_config(drafted):
    data = ensemble().isel(time=0, drop=True).rename(run="n", k="a: b", u="null")
    data["null"].attrs["long_name"] = "two\nlines"
    data.drop_vars("rate").to_netcdf("1.nc")
    found = drafted("1.nc")
    assert (found.sample_dim, found.time_dim) == ("n", None)
    assert (list(found.inputs), list(found.outputs)) == (["a: b"], ["null"])


def test_init_never_replaces_a_config(drafted, capsys):
    assert drafted().generate.problem == "diffusion-reaction"
    Path("config.yaml").write_text("mine")
    assert main(["init"]) == 1
    assert Path("config.yaml").read_text() == "mine"
    assert "config.yaml exists" in capsys.readouterr().err


def test_a_folder_of_runs_becomes_a_pattern_with_its_table(drafted, capsys):
    data = reservoir()
    for run in range(24):
        Path(f"my runs/v2/case_{run}").mkdir(parents=True)
        own = data.isel(realization=run, drop=True).drop_vars(["rate", "barrier"])
        own.fillna(-99).assign(poro=own.poro.where(own.x > 0, -99)).to_netcdf(
            f"my runs/v2/case_{run}/out{run}.nc"
        )
    Path("my runs/v2/case_3/out3.nc").write_text("cut short")
    rows = (f"{run};{run / 8};{'ab'[run % 2]};1" for run in range(24))
    Path("my runs/design.csv").write_text("\n".join(["run;q;facies;fixed", *rows]))
    found = drafted("my runs")
    assert found.files == ("my runs/v2/case_{sample}/out{sample}.nc", "my runs/design.csv")
    assert (set(found.inputs), found.group_by, found.exclude) == (
        {"permx", "poro", "q"},
        "facies",
        (),
    )
    assert found.inputs["poro"].missing == (-99,)
    assert "# exclude: [3]" in capsys.readouterr().out


def test_bare_arrays_get_axes_coordinates_and_their_test_runs(drafted):
    data = ensemble()
    for name, runs in (("train", slice(20)), ("test", slice(20, None))):
        u = np.moveaxis(data.u.values[runs], 1, -1)[..., None]
        np.savez(f"flow_{name}.npz", x=data.k[runs], y=u, t=data.time, viscosity=[[0.1]])
    found = drafted(".")
    assert (found.files, found.test_files) == (("flow_train.npz",), ("flow_test.npz",))
    assert [(own.from_, own.dims) for own in found.variables.values()] == [
        ("x", ("sample", "y", "x")),
        ("y", ("sample", "y", "x", "time", "_")),
    ]
    assert (found.time_dim, found.coords, len(found.outputs)) == ("time", {"time": ("t",)}, 1)


def test_a_design_table_is_paired_by_its_first_column_and_log_uniform_scalars_are_known(drafted):
    shares = np.random.default_rng(0).permutation(24) / 23
    ensemble()[["u"]].assign_coords(run=np.arange(1, 25)).to_netcdf("heads.nc")
    rows = [f"{n},{100 * 10 ** shares[n - 1]},{1 + 9 * shares[n - 1]}" for n in range(24, 0, -1)]
    Path("design.csv").write_text("\n".join(["Lauf,T,Q", *rows]))
    found = drafted("heads.nc", "design.csv")
    assert {name: own.transform for name, own in found.inputs.items()} == {"T": "log", "Q": "none"}
    rates = values_of(index_files(found, 0).ensemble.inputs["Q"])
    np.testing.assert_allclose(rates.ravel(), 1 + 9 * shares)
