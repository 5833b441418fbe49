from importlib import metadata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partwise import PartwiseError
from partwise.data.eclipse.case import open_case
from partwise.generators import flow
from partwise.generators.co2 import Co2
from partwise.generators.co2_deck import deck
from partwise.generators.problems import description_of, files_in
from partwise.schema.dataset import Generate
from partwise.steps import generate

TINY = {"nx": 7, "ny": 6, "nz": 4, "steps": 5}
SITES = st.builds(
    Co2, st.integers(6, 40), st.integers(6, 40), st.integers(4, 40), st.integers(1, 1000)
)


@given(SITES)
def test_any_grid_and_steps_resample_the_same_site(site):
    (days, rates), (usual_days, usual_rates) = site.schedule(), Co2().schedule()
    assert days.min() >= 1 and days.sum() == usual_days.sum()
    assert days @ rates == pytest.approx(usual_days @ usual_rates)
    assert [*map(sum, site.widths())] == pytest.approx([*map(sum, Co2().widths())])
    layers, y, x = site.well()
    assert site.active()[layers, y, x].all() and layers.start > site.nz // 2


@given(st.integers(0, 100), st.integers(1, 200))
def test_any_number_of_runs_has_the_share_with_the_barrier(percent, runs):
    site = Co2(barrier_share=percent / 100)
    count = sum(map(site.has_barrier, range(runs)))
    assert 0 <= 100 * count - percent * runs < 100
    assert ("group_by" in description_of("co2", site, runs)) == (0 < count < runs)


def test_runs_are_simulated_and_do_not_depend_on_their_batch(tmp_path):
    pytest.importorskip("opm.simulators")
    settings = Generate("co2", settings=TINY)
    for name, runs in {"both": slice(3, 5), "one": slice(4, 5)}.items():
        generate.run(settings, runs, 0, "")(tmp_path / name)

    def read(name, sample, variable):
        base = files_in(settings, str(tmp_path / name)).replace("{sample}", str(sample))
        array = open_case(base, None).array(variable)
        return array.read({}, array.dims)

    np.testing.assert_array_equal(read("both", 4, "SGAS"), read("one", 4, "SGAS"))
    kinds = [(tmp_path / f"both/realization-{n}/parameters.txt").read_text() for n in (3, 4)]
    assert kinds == ["BARRIER 1\n", "BARRIER 0\n"]
    above = [np.nansum(read("both", run, "SGAS")[-1, :2]) for run in (3, 4)]
    assert above[0] < 0.1 * above[1]
    rates = Co2(**TINY).schedule()[1]
    np.testing.assert_allclose(read("one", 4, "WGIR:INJ"), rates, 1e-4)
    np.testing.assert_allclose(read("one", 4, "TARGETS:INJ:GRAT")[1:], rates, 1e-6)
    assert 210 < read("one", 4, "WBHP:INJ")[0] < 450
    assert len(list((tmp_path / "one/realization-4").iterdir())) == 7


def test_a_failed_simulation_is_named_with_its_cause(tmp_path):
    pytest.importorskip("opm.simulators")
    (tmp_path / "CASE.DATA").write_text(deck(Co2(**TINY), 0, 0).replace("PORO\n", "PORO\n1 "))
    with pytest.raises(PartwiseError, match=f"(?s)failed on {tmp_path.name}.*PORO"):
        flow.simulate(tmp_path)


def test_without_opm_the_error_says_what_to_install(tmp_path, monkeypatch):
    def lacking(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "distribution", lacking)
    with pytest.raises(PartwiseError, match=r"pip install opm"):
        flow.write_runs(Co2(), range(100), 0, tmp_path)
