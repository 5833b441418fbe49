"""Studies on a simulator's files: its cells, its map, its initial state and its keywords."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from eclipse_cases import write_case
from ensembles import LINEAR

import partwise
from partwise import PartwiseError
from partwise.studies.observations import read_observations

SHAPE = (4, 5, 6)
PORO = np.linspace(0.05, 0.35, 120).reshape(SHAPE)
INPUTS = {"PERMX": {"transform": "log"}, "PORO": {}, "top": {"from": "PERMX", "select": {"z": 0}}}
OUTPUTS = {
    "PRESSURE": {},
    "box": {"from": "PRESSURE", "select": {"z": "1:4", "x": "2:6"}},
    "layer": {"from": "PRESSURE", "select": {"z": 3}},
}


def cases(folder, eroded=False):
    for run in range(24):
        rng, active = np.random.default_rng(run), np.ones(SHAPE, int)
        active[0, :, : run % 3 * eroded] = 0
        k = np.exp(rng.standard_normal() + 0.1 * rng.standard_normal(SHAPE))
        pressure = 100 + 300 * PORO + np.multiply.outer(range(3), np.log(k))
        fields = {"PERMX": k, "PORO": PORO}, {"PRESSURE": pressure}
        write_case(folder / f"CASE-{run}", *fields, actnum=active, cell=(100.0, 20.0, 2.0))
    return str(folder / "CASE-{sample}")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    pattern = cases(tmp_path_factory.mktemp("cases"))
    return pattern, partwise.fit(pattern, INPUTS, OUTPUTS, training=LINEAR, kind="kl-dnn")


def row(variable="PRESSURE", **place):
    return pd.DataFrame([{"variable": variable, "time": 60, "value": 150, "error": 1} | place])


@pytest.mark.parametrize(
    ("table", "cell"),
    [
        (row("box", I=3, J=2, K=2), [0, 1, 0]),
        (row("layer", I=3, J=2, K=4), [1, 2]),
        (row(I=3, J=2, K=2, X=250, Y=30), [1, 1, 2]),
        (row(I=3, J=2, CELL_DEPTH=1006.5), [3, 1, 2]),
        (row(CELL_X=295, CELL_Y=78, K=1), [0, 3, 2]),
        (row("box", I=2, J=2, K=2), None),
        (row("layer", I=3, J=2, K=1), None),
        (row(CELL_X=250, CELL_Y=-10, K=1), None),
    ],
)
def test_an_observation_finds_the_simulator_cell(trained, table, cell):
    if cell is None:
        with pytest.raises(PartwiseError, match="is outside the grid"):
            read_observations(table, trained[1])
    else:
        (sites,) = read_observations(table, trained[1]).sites.values()
        assert np.ravel(sites.cells).tolist() == cell


def test_wells_on_the_map_are_predicted_through_all_layers(trained):
    pattern = trained[0]
    at = {
        "CELL_X": xr.DataArray([295, 10], dims="well"),
        "CELL_Y": xr.DataArray([78, 5], dims="well"),
    }
    only = partwise.fit(pattern, "PERMX", "PRESSURE", training=LINEAR, kind="kl-dnn")
    whole = only.predict(pattern).PRESSURE
    np.testing.assert_allclose(
        only.predict(pattern, at).PRESSURE, whole.values[..., [3, 0], [2, 0]], 1e-6
    )
    assert whole.sample.values.tolist() == [*range(24)]


def test_build_up_starts_from_the_restart_files_and_a_layer_has_its_area(trained):
    pattern, surrogate = trained
    found = partwise.monte_carlo(surrogate, pattern, buildup={"PRESSURE": 1}, errors=False)
    k = partwise.open_runs(pattern, "PERMX").PERMX
    np.testing.assert_allclose(found.peak_buildup[:, -1], 2 * np.log(k).max([*"zyx"]), atol=0.5)
    layer = partwise.monte_carlo(surrogate, plume={"layer": 0}, draws=8)
    assert layer.review_area.values.tolist() == [600 * 100] * 8 and layer.review_area.units == "m2"
    assert [layer.contour_x.min(), layer.contour_x.max()] == pytest.approx([-40, 640])


def test_members_keep_constant_inputs_fill_their_box_and_can_be_predicted(trained, tmp_path):
    surrogate = trained[1]
    found = partwise.match(surrogate, row(I=1, J=1, K=1, value=116), draws=40)
    np.testing.assert_allclose(found.PORO[7], PORO, 1e-5)
    partwise.write_members(found, tmp_path)
    assert "BOX\n1 6 1 5 1 1 /\nPERMX\n" in (tmp_path / "member-0.grdecl").read_text()
    assert surrogate.predict(found).PRESSURE.sizes["member"] == 40


def test_active_cells_that_are_an_input_stay_whole_numbers_and_mask_the_draws(tmp_path):
    pattern = cases(tmp_path, eroded=True)
    surrogate = partwise.fit(
        pattern, ["PERMX", "ACTNUM"], "PRESSURE", training=LINEAR, kind="kl-dnn"
    )
    found = partwise.match(surrogate, row(I=4, J=1, K=1, value=118), draws=40)
    assert set(np.unique(found.ACTNUM)) == {0, 1}
    volumes = partwise.monte_carlo(surrogate, found, plume={"PRESSURE": 0}).plume_volume[:, 0]
    np.testing.assert_allclose(volumes, found.ACTNUM.sum([*"zyx"]) * 4000)
