"""From a simulator's own files to a surrogate and its predictions."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from eclipse_cases import write_case
from ensembles import LINEAR, QUICK_DEEPONET, indexed, values_of

import partwise
from partwise import PartwiseError
from partwise.cli import main
from partwise.config.reading import read_config

FILES = "mes réalisations/realization-{sample}/iter-0/eclipse/model/CASE-{sample}"
LABELS, SHAPE, TEST = [2, 10, 33, *range(40, 57)], (3, 4, 6), [10, 41, 42]
INPUTS = {"PERMX": {"transform": "log"}, "RATE": {}}
ACTIVE = np.arange(72).reshape(SHAPE) % 11 > 0
_RNG = np.random.default_rng(0)
PATTERNS, RESPONSES = _RNG.standard_normal((2, *SHAPE)), _RNG.standard_normal((3, 4, 1, 1, 1))


def run_of(label):
    """Pressure is linear in two factors of the geology and in the rate."""
    a, b, rate = factors = np.random.default_rng(label).uniform(1, 2, 3)
    rise = np.tensordot(factors, RESPONSES, 1) * (1 + np.arange(6) / 50)
    pressure = 200 + np.concatenate([np.zeros((1, *SHAPE)), np.broadcast_to(rise, (4, *SHAPE))])
    return np.exp(a * PATTERNS[0] + b * PATTERNS[1]), rate, pressure


def write_run(label, files=FILES, simulated=True, init=None, steps=5, **options):
    permx, rate, pressure = run_of(label)
    base = Path(files.format(sample=label))
    results = {
        "restart": {"PRESSURE": pressure[:steps]},
        "summary": {"WBHP:INJ": pressure[1:steps, 1, 1, 1]},
        "wells": {"INJ": {"cells": [(1, 1, 1)], "GRAT": 5.0}},
    }
    init = {"PERMX": permx, "PORO": np.full(SHAPE, 0.2)} | (init or {})
    write_case(base, init, **{"actnum": ACTIVE} | (results if simulated else {}) | options)
    (base.parents[2] / "parameters.txt").write_text(f"RATE {rate}\nSEED 1\n")


@pytest.fixture
def cases(in_a_folder):
    for label in LABELS:
        write_run(label)


def fitted(outputs="PRESSURE", inputs=INPUTS, **keys):
    return partwise.fit(FILES, inputs, outputs, **{"test": TEST, "training": LINEAR} | keys)


def test_fields_come_labelled_and_without_the_initial_state(cases):
    runs = partwise.open_runs(FILES, ["PRESSURE", "permx", "WBHP:INJ", "RATE"])
    assert runs.PRESSURE.dims == ("sample", "time", "z", "y", "x")
    assert (runs.sample.values.tolist(), runs.PRESSURE.units) == (LABELS, "bar")
    assert str(runs.time.values[0]).startswith("2020-01-31")
    expected = np.where(ACTIVE, run_of(33)[2][1:], np.nan)
    np.testing.assert_allclose(runs.PRESSURE.sel(sample=33), expected, rtol=1e-6)
    np.testing.assert_allclose(runs["WBHP:INJ"].sel(sample=33), expected[:, 1, 1, 1], rtol=1e-6)
    np.testing.assert_allclose(runs.BULK_VOLUME, 4000)
    np.testing.assert_allclose(runs.CELL_X[0, 0], 25 + 50 * np.arange(6))


def test_a_netcdf_copy_gives_the_same_surrogate(any_size, cases):
    partwise.open_runs(FILES, ["PRESSURE", *INPUTS]).to_netcdf("copy.nc")
    own = fitted()
    copy = partwise.fit(xr.open_dataset("copy.nc"), INPUTS, "PRESSURE", test=TEST, training=LINEAR)
    assert own.metrics["PRESSURE"] == pytest.approx(copy.metrics["PRESSURE"], rel=1e-3, abs=1e-6)
    xr.testing.assert_allclose(own.predict(FILES), copy.predict("copy.nc"))


def test_the_initial_state_can_be_an_input_or_be_subtracted(cases):
    inputs = {"start": {"from": "PRESSURE", "select": {"time": 0}}}
    outputs = {
        "named": {"from": "PRESSURE", "minus": "PRESSURE_INIT"},
        "selected": {
            "from": "PRESSURE",
            "minus": {"select": {"time": 0}},
            "select": {"time": "::2"},
        },
    }
    found = indexed(files=FILES, inputs=inputs, outputs=outputs).ensemble
    rise = np.where(ACTIVE, run_of(2)[2] - 200, np.nan)
    np.testing.assert_allclose(values_of(found.inputs["start"])[0, 0], 200 + rise[0])
    np.testing.assert_allclose(values_of(found.outputs["named"])[0], rise[1:], atol=2e-5)
    np.testing.assert_allclose(values_of(found.outputs["selected"])[0], rise[2::2], atol=2e-5)


def test_unsimulated_runs_are_predicted_from_their_grid_or_their_properties(cases):
    fitted(["PRESSURE", "WBHP:INJ"]).save("surrogate")
    new = "new/realization-{sample}/iter-0/eclipse/model/CASE"
    for label in (7, 8):
        write_run(label, new, simulated=False)
        values = " ".join(map(str, run_of(label)[0].ravel()))
        Path(f"new/perm-{label}.grdecl").write_text(f"-- made up\nPERMX\n{values} /\n")
    expected = np.array([np.where(ACTIVE, run_of(label)[2][1:], np.nan) for label in (7, 8)])
    for files in (
        [new],
        ["new/perm-{sample}.grdecl", "new/realization-{sample}/iter-0/parameters.txt"],
    ):
        assert main(["predict", "surrogate", *files, "--output", "out.nc"]) == 0
        found = xr.load_dataset("out.nc")
        assert found.sample.values.tolist() == [7, 8]
        np.testing.assert_allclose(found.PRESSURE, expected, atol=2e-3)
        np.testing.assert_allclose(found["WBHP:INJ"], expected[:, :, 1, 1, 1], atol=2e-3)
        assert found["WBHP:INJ"].dims == ("sample", "summary_time")
    one = partwise.load("surrogate").predict(new.format(sample=8) + ".EGRID")
    np.testing.assert_allclose(one.PRESSURE, expected[1], atol=2e-3)


def own_cells(label):
    return ACTIVE & (np.random.default_rng(label).random(SHAPE) > 0.05)


@pytest.mark.parametrize("model", [{}, QUICK_DEEPONET])
def test_runs_with_their_own_grids_train_and_are_measured_and_masked_by_them(any_size, model):
    for label in LABELS:
        write_run(label, actnum=own_cells(label), cell=(50.0, 40.0, float(label)))
    surrogate = fitted(inputs=INPUTS | {"ACTNUM": {}}, **model)
    surrogate.save("surrogate")
    assert main(["predict", "surrogate", FILES, "--output", "out.nc"]) == 0
    found, errors = xr.load_dataset("out.nc").drop_attrs(deep=False), []
    xr.testing.assert_identical(found, surrogate.predict(FILES).compute())
    for label in TEST:
        own = found.sel(sample=label)
        np.testing.assert_array_equal(own.PRESSURE.notnull().all("time"), own_cells(label))
        np.testing.assert_allclose(own.BULK_VOLUME, 2000 * label, rtol=1e-5)
        errors.append(np.sqrt(np.nanmean((own.PRESSURE - run_of(label)[2][1:]) ** 2)))
    metrics = surrogate.metrics["PRESSURE"]
    assert metrics["rmse"] == pytest.approx(np.mean(errors), rel=1e-3)
    assert metrics["rmse"] < 0.7 * metrics["mean_rmse"]


def test_a_new_runs_own_grid_counts_even_if_training_had_one(cases, caplog):
    surrogate, new = fitted(), "new/a/b/c/CASE"
    write_run(7, new, simulated=False, actnum=own_cells(7), top=1500.0)
    found = surrogate.predict(new)
    np.testing.assert_array_equal(found.PRESSURE[0].notnull(), own_cells(7))
    np.testing.assert_allclose(found.CELL_DEPTH[:, 0, 0], [1501, 1503, 1505])
    write_run(7, new, simulated=False, actnum=None)
    surrogate.predict(new)
    assert "7 active cells were inactive in every training run" in caplog.text
    write_case(new, {"PERMX": np.ones((3, 4, 5))})
    with pytest.raises(PartwiseError, match=r"PERMX has the sizes \(z: 3, y: 4, x: 5\)"):
        surrogate.predict(new)


def test_failed_simulations_are_named_together(cases):
    base = FILES.format
    Path(base(sample=2) + ".UNRST").unlink()
    for file in Path(base(sample=10)).parent.iterdir():
        file.unlink()
    write_run(33, steps=3)
    write_run(40, field_units=True)
    cut = Path(base(sample=41) + ".UNRST")
    cut.write_bytes(cut.read_bytes()[:-100])
    with pytest.raises(PartwiseError) as error:
        fitted(test=0)
    *lines, remedy = str(error.value).splitlines()
    causes = {2: "PRESSURE", 10: "is missing", 33: "cut short", 40: "is in psi", 41: "UNRST"}
    for line, (label, cause) in zip(lines, causes.items(), strict=True):
        assert line.startswith(base(sample=label))
        assert cause in line
    assert remedy.endswith("exclude: [2, 10, 33, 40, 41].")
    assert fitted(test=3, exclude=list(causes)).metrics["PRESSURE"]["rmse"] < 1e-3


def test_whatever_differs_is_proposed_by_init_and_named_by_the_index(cases, caplog):
    pressure = run_of(56)[2]
    write_run(33, init={"NTG": np.full(SHAPE, 1.0)})
    write_run(44, wells={"INJ": {"cells": [(1, 2, 1)], "GRAT": 6.0}})
    write_run(56, init={"PORO": np.full(SHAPE, 0.3)}, restart={"PRESSURE": pressure + 1})
    others = {"RATE", "PORO", "PRESSURE_INIT", "CONNECTIONS:INJ", "TARGETS:INJ:GRAT"}
    indexed(files=FILES, inputs=["PERMX"], outputs=["PRESSURE"])
    assert set(caplog.messages[0].partition(" differ")[0].split(", ")) == others
    assert main(["init", "mes réalisations"]) == 0
    (dataset,) = read_config([Path("config.yaml")]).datasets.values()
    assert (dataset.files, [*dataset.outputs]) == ((FILES,), ["PRESSURE"])
    assert dataset.inputs.keys() == others | {"PERMX"}
