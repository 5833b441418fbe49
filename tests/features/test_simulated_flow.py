"""The flow feature from OPM Flow's files, against OPM Flow: water alone, across a fault."""

import shutil
from importlib.util import find_spec

import numpy as np
import pytest
import xarray as xr
from projects import command

import partwise
from partwise import PartwiseError
from partwise.data.deriving import run_inputs
from partwise.data.indexing import index_files
from partwise.features.preparing import prepared
from partwise.generators.co2_deck import keyword
from partwise.generators.flow import simulate
from partwise.schema.dataset import Dataset, Input, Output
from partwise.schema.flow import Flow

pytestmark = pytest.mark.skipif(not find_spec("opm"), reason="needs OPM Flow")
SHAPE, RUNS = (4, 5, 8), 4


def simulated(folder, seed, producer="WRAT 1* 99.9 3* 1", rate=100, units="METRIC"):
    rng = np.random.default_rng(seed)
    y, x = np.indices((6, 9)) * 40.0
    x *= 1 + x / 400
    k, _, i = (np.indices((8, 10, 16)) + 1) // 2
    k_x = 200 * np.exp(rng.standard_normal(SHAPE))
    lines = [
        f"RUNSPEC\nDIMENS\n8 5 4 /\nGAS\nWATER\n{units}\nUNIFOUT\nSTART\n1 JAN 2030 /",
        "TABDIMS\n/\nEQLDIMS\n/\nWELLDIMS\n2 4 1 2 /\nGRID\nINIT",
        keyword("COORD", np.stack([x, y, 0 * x, x, y, 0 * x + 3000], axis=-1), 9),
        keyword("ZCORN", 1000 + 5.0 * k + i + 7.5 * (np.arange(16) >= 8), 9),
        keyword("ACTNUM", (np.indices(SHAPE).sum(axis=0) > 1).astype(int)),
        keyword("PERMX", k_x),
        "COPY\nPERMX PERMY /\n/\nMULTIPLY\nPERMY 0.5 /\n/",
        keyword("PERMZ", k_x * rng.uniform(0.01, 0.2, SHAPE)),
        keyword("PORO", rng.uniform(0.1, 0.3, SHAPE)),
        keyword("MULTY", np.where(np.indices(SHAPE)[1] == 2, 0.1, 1)),
        "PROPS\nROCK\n300 0 /\nPVTW\n300 1 1e-4 0.5 0 /\nDENSITY\n800 1e-3 1e-4 /",
        "PVDG\n1 1 0.02\n1000 0.002 0.03 /",
        "SGFN\n0 0 0\n1 1 0 /\nSWFN\n0 0 0\n1 1 0 /",
        "SOLUTION\nEQUIL\n1000 300 0 0 /\nRPTRST\nBASIC=2 /\nSUMMARY\nWBHP\n/\nSCHEDULE",
        "WELSPECS\nI G 2 4 1* WATER /\nP G 7 2 1* WATER /\n/",
        "COMPDAT\nI 2* 2 4 OPEN 2* 0.2 /\nP 2* 1 2 OPEN 2* 0.2 /\n/",
        f"WCONINJE\nI WATER OPEN RATE {rate} 1* 9000 /\n/\nWCONPROD\nP OPEN {producer} /\n/",
        "TSTEP\n2*300 /\nEND\n",
    ]
    folder.mkdir()
    (folder / "CASE.DATA").write_text("\n".join(lines))
    simulate(folder)


def made(folder, rates=(100,) * RUNS, **keys):
    for number, rate in enumerate(rates):
        simulated(folder / str(number), number, rate=rate, **keys)
    return str(folder / "{sample}/CASE")


def errors(pattern, inputs=(), flow=None, per_bar=1):
    """Of the last run's pressure, as a share of its range: as it is, and less its mean."""
    names = ("PERMX", "PERMZ", "PORO", *inputs)
    keys = {"inputs": dict.fromkeys(names, Input()), "outputs": {"PRESSURE": Output()}}
    index = index_files(Dataset((pattern,), test=(str(RUNS - 1),), **keys), 0)
    (feature,) = prepared(index, ["flow"], flow or Flow())[""]
    found = dict(feature.fields(run_inputs(index.ensemble, RUNS - 1, feature.needs), []))
    runs = partwise.open_runs(pattern, ["PRESSURE"])
    truth = runs.PRESSURE[-1, -1].values - 300
    error = (per_bar * found["flow.pressure"] - truth) / (np.nanmax(truth) - np.nanmin(truth))
    assert np.array_equal(np.isnan(error), np.isnan(truth))
    return np.nanmax(np.abs(error)), np.nanmax(np.abs(error - np.nanmean(error)))


@pytest.fixture(scope="module")
def by_rates(tmp_path_factory):
    return made(tmp_path_factory.mktemp("rates"))


def test_the_pressure_of_a_new_run_is_within_1_percent_of_the_simulator(by_rates):
    assert errors(by_rates)[0] < 0.01


def test_field_units_give_the_same(tmp_path):
    pattern = made(tmp_path, units="FIELD")
    found = errors(pattern, flow=Flow(compressibility=1e-4 * 14.5038), per_bar=14.5038)
    assert found[0] < 0.01


def test_a_target_that_differs_must_be_an_input_and_is_then_followed(tmp_path):
    pattern = made(tmp_path, (100, 140, 120, 60), producer="BHP 5* 290")
    with pytest.raises(PartwiseError, match="TARGETS:I:WRAT differs between the runs"):
        errors(pattern)
    assert errors(pattern, ["TARGETS:I:WRAT"])[1] < 0.02


def test_a_permeability_that_differs_must_be_an_input(by_rates):
    with pytest.raises(PartwiseError, match="needs PERMZ, which differs between the runs"):
        partwise.fit(by_rates, "PORO", "PRESSURE", features=["flow"])


def test_init_turns_flow_on_and_the_geology_alone_predicts(by_rates, tmp_path, monkeypatch):
    assert "features: [flow]" in command(tmp_path, "init", by_rates).stdout
    monkeypatch.setattr("partwise.features.screening._WORTH_KEEPING", np.inf)
    names = ["PERMX", "PERMZ", "PORO"]
    partwise.fit(by_rates, names, "PRESSURE", features=["flow"]).save(tmp_path / "model")
    surrogate = partwise.load(tmp_path / "model")
    assert "flow.pressure" in surrogate.derived.kept
    for end in ("EGRID", "INIT"):
        shutil.copy(by_rates.format(sample=2) + f".{end}", tmp_path)
    alone = surrogate.predict(tmp_path / "CASE").PRESSURE
    among = surrogate.predict(partwise.open_runs(by_rates, names)).PRESSURE[2]
    xr.testing.assert_allclose(alone.squeeze().variable, among.variable)
