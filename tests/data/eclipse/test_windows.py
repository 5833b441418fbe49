import pickle
import subprocess
import sys

import numpy as np
import pytest
from eclipse_cases import write_case
from hypothesis import given, settings
from hypothesis import strategies as st

from partwise import storage
from partwise.data.eclipse import arrays
from partwise.data.eclipse.case import open_case
from partwise.data.eclipse.corner_points import volumes

SHAPE = (5, 21, 30)  # several Fortran records of 1,000 values
NAMES = ["SGAS", "SGAS_INIT", "PORO", "PORV", "SATNUM", "ACTNUM", "CELL_X", "CELL_DEPTH"]
NAMES += ["BULK_VOLUME", "CONNECTIONS:INJ", "TARGETS:INJ:GRAT", "FOPR"]


@pytest.fixture(scope="module", params=["unified", "per step", "text"])
def case(request, tmp_path_factory):
    rng = np.random.default_rng(0)
    active = rng.random(SHAPE) > 0.2
    active[2], active[0, :9] = False, False
    sgas, poro = rng.random((3, *SHAPE), "f4"), 0.1 + rng.random(SHAPE, "f4")
    satnum, top = rng.integers(1, 9, SHAPE), rng.integers(1000, 1100, SHAPE[1:])
    base = write_case(
        tmp_path_factory.mktemp("case") / "Gullfaks sør.v2",
        {"PORO": poro, "PORV": 2 * poro, "SATNUM": satnum},
        {"SGAS": sgas},
        actnum=active,
        top=top,
        unified=request.param == "unified",
        text=request.param == "text",
        summary={"FOPR": [5, 7]},
        wells={"INJ": {"cells": [(1, 2, 3), (3, 20, 29)], "GRAT": [0, 10, 20]}},
    )
    fields = {"SGAS": sgas, "SGAS_INIT": sgas[0], "PORO": poro, "PORV": 2 * poro, "SATNUM": satnum}
    truth = {name: np.where(active, own, np.nan) for name, own in fields.items()}
    z, _, x = np.indices(SHAPE)
    connected = np.zeros(SHAPE)
    connected[1, 2, 3] = connected[3, 20, 29] = 1
    truth |= {"ACTNUM": active, "CELL_X": 25 + 50 * x, "CELL_DEPTH": top + 1 + 2 * z}
    truth |= {"BULK_VOLUME": np.full(SHAPE, 4000), "CONNECTIONS:INJ": connected}
    truth |= {"TARGETS:INJ:GRAT": np.array([0, 10, 20]), "FOPR": np.array([5, 7])}
    return open_case(base, None), truth


def index_of(data, array):
    parts = (data.draw(st.slices(size) | st.integers(-size, size - 1)) for size in array.shape)
    index = dict(zip(array.dims, parts, strict=True))
    return index, tuple(dim for dim in index if isinstance(index[dim], slice))


@settings(max_examples=120)
@given(st.data(), st.sampled_from(NAMES), st.booleans())
def test_any_index_reads_what_numpy_would_select(case, data, name, in_small_pieces):
    source, truth = case
    array = source.array(name)
    index, order = index_of(data, array)
    with pytest.MonkeyPatch.context() as patch:
        for limit in ("_VALUES_AT_ONCE", "_CORNER_CELLS", "_SHORT_READ") * in_small_pieces:
            patch.setattr(arrays, limit, 70)
        np.testing.assert_array_equal(array.read(index, order), truth[name][*index.values()])


@pytest.mark.parametrize("name", NAMES)
def test_an_array_survives_storage_and_pickling(case, name, tmp_path):
    source, truth = case
    storage.save(source.array(name), tmp_path / "array")
    array = pickle.loads(pickle.dumps(storage.load(tmp_path / "array")))
    assert (array.shape, array.dtype) == (source.dataset[name].shape, source.dataset[name].dtype)
    np.testing.assert_array_equal(array.read({}, array.dims), truth[name])


@given(st.data(), st.sampled_from(["SGAS", "PORV"]))
def test_filling_does_not_depend_on_the_window(case, data, name):
    array = case[0].array(name).filled()
    index, order = index_of(data, array)
    whole = array.read({}, array.dims)
    np.testing.assert_array_equal(array.read(index, order), whole[*index.values()])


@pytest.mark.parametrize("name", ["PORO", "PORV"])
def test_a_filled_cell_has_the_value_of_a_nearest_active_one(case, name):
    source, truth = case
    array, known = source.array(name).filled(), truth[name]
    filled, active = array.read({}, array.dims), truth["ACTNUM"]
    np.testing.assert_array_equal(filled[active], known[active])
    cells = np.argwhere(active)
    for cell in np.argwhere(~active)[::7]:
        distances = ((cells - cell) ** 2).sum(axis=1)
        assert filled[*cell] in known[active][distances == distances.min()]
    np.testing.assert_array_equal(array.filled(False).read({}, array.dims), known)
    actnum = source.array("ACTNUM").filled()
    np.testing.assert_array_equal(actnum.read({}, actnum.dims), active)


def test_runs_with_the_same_active_cells_share_a_footprint_and_its_storage(tmp_path):
    masks = [np.arange(24).reshape(2, 3, 4) != cell for cell in (5, 5, 5, 6)]
    bases = [write_case(tmp_path / str(n), {"PORO": 0.1}, actnum=m) for n, m in enumerate(masks)]
    found = [open_case(base, None).array("PORO") for base in bases]
    assert found[0].footprint == found[1].footprint != found[3].footprint
    storage.save(found, tmp_path / "index")
    assert len(list((tmp_path / "index" / "arrays").iterdir())) == 3  # two masks, and the offsets


def test_volumes_are_those_of_trilinear_cells():
    cube = np.indices((2, 2, 2))[::-1, ..., None]
    corners = cube + np.random.default_rng(0).uniform(-0.2, 0.2, (3, 2, 2, 2, 50))
    exact = 0
    for point in np.ndindex(2, 2, 2):  # Gauss's rule is exact for the Jacobian's determinant
        weights = [0.5 + np.array([-1, 1]) * (side - 0.5) / np.sqrt(3) for side in point]
        rows = [[[-1, 1] if a == axis else weights[a] for a in range(3)] for axis in range(3)]
        jacobian = np.array([np.einsum("ckjin,k,j,i->nc", corners, *row) for row in rows])
        exact += np.abs(np.linalg.det(jacobian.swapaxes(0, 1))) / 8
    np.testing.assert_allclose(volumes(corners), exact)


@pytest.mark.parametrize(
    ("module", "heavy"), [("names", "{'numpy'}"), ("arrays", "{'xarray', 'resfo', 'scipy'}")]
)
def test_what_plans_and_jobs_import_is_light(module, heavy):
    code = f"import sys, partwise.data.eclipse.{module}; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
