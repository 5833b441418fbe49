"""The flow feature against closed forms, on grids that the config describes."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import partwise
from partwise import PartwiseError
from partwise.data.indexing import index_dataset
from partwise.data.sources import Source
from partwise.features.flow.pressure import pressures
from partwise.features.flow.rock import Geology
from partwise.features.flow.tracer import Downhill, carried, drifted
from partwise.features.flow.wells import periods_of
from partwise.features.preparing import prepared
from partwise.schema.dataset import Dataset, Input, Output
from partwise.schema.flow import Flow, FlowWell

DARCY = 0.008527


def runs_with(k, days=(), **coords):
    """Four runs, of which the first has the permeability `k`."""
    dims, factors = ("z", "y", "x")[-k.ndim :], np.arange(1.0, 5)
    data = xr.Dataset({"k": (("run", *dims), np.multiply.outer(factors, k))}, coords)
    data["q"], data["u"] = ("run", factors), data.k + 1
    return data.assign(u=data.u.expand_dims(time=list(days))) if len(days) else data


def feature_of(data, **flow):
    keys = {"sample_dim": "run", "time_dim": "time" if "time" in data.dims else None, "test": 0}
    dataset = Dataset(inputs={"k": Input(), "q": Input()}, outputs={"u": Output()}, **keys)
    index = index_dataset([Source.held(data, "data")], dataset, 0)
    return prepared(index, ["flow"], Flow("k", **flow))[""][0]


def fields_of(feature, k, q=1.0):
    return dict(feature.fields({"k": k, "q": np.array(q)}, feature.grids))


def test_pressure_across_layers_falls_with_their_resistance():
    k = np.exp(np.random.default_rng(0).standard_normal(300))
    field = np.tile(k, (3, 1))
    feature = feature_of(runs_with(field), boundaries={"x-": 7.0, "x+": 2.0})
    behind = (np.cumsum(1 / k) - 0.5 / k) / np.sum(1 / k)
    found = fields_of(feature, field)["flow.pressure"]
    np.testing.assert_allclose(found, np.tile(7 - 5 * behind, (3, 1)), atol=2e-3)


def test_pressure_under_recharge_converges_at_second_order_to_a_parabola():
    def error(cells):
        k, x = np.full(cells, 100.0), (np.arange(cells) + 0.5) * 500 / cells
        feature = feature_of(runs_with(k, x=x), boundaries={"x": 0.0}, recharge=2.0, viscosity=3)
        exact = 3 * (2 / 500) * x * (500 - x) / (2 * 100 * DARCY)
        return np.abs(fields_of(feature, k)["flow.pressure"] - exact).max() / exact.max()

    assert error(40) < 1e-3
    assert error(20) / error(40) == pytest.approx(4, rel=0.02)


def test_pressure_around_a_well_follows_thiem_and_the_rate_that_is_an_input():
    k, wells = np.full((81, 81), 50.0), {"w": FlowWell({"x": 40, "y": 40}, "q")}
    open_sides, spacing = {"x": 0.0, "y": 0.0}, {"x": 10.0, "y": 10.0}
    feature = feature_of(runs_with(k), wells=wells, boundaries=open_sides, spacing=spacing)
    found = fields_of(feature, k, q=3.0)["flow.pressure"][40]
    thiem = 3 * 0.5 / (2 * np.pi * 50 * DARCY) * np.log(16 / 4)
    assert found[44] - found[56] == pytest.approx(thiem, rel=0.01)


def test_a_closed_box_stores_what_is_injected():
    k = np.exp(np.random.default_rng(0).standard_normal((4, 9, 9))) * 100
    wells = {"w": FlowWell({"x": 2, "y": 3, "z": "1:3"}, (1e-3, 3e-3))}
    feature = feature_of(runs_with(k, [10, 30]), wells=wells, compressibility=2e-4)
    stored = fields_of(feature, k)["flow.pressure"].sum() * 0.2 * 2e-4
    assert stored == pytest.approx(10 * 1e-3 + 20 * 3e-3, rel=1e-3)


@given(st.integers(0, 1000), st.floats(0.01, 100), st.floats(1e-3, 1e3))
def test_the_tracer_conserves_mass_and_stays_positive(seed, days, drift):
    rng = np.random.default_rng(seed)
    k = np.exp(2 * rng.standard_normal((5, 4, 6))) * (rng.random((5, 4, 6)) > 0.1)
    feature = feature_of(runs_with(k + 1), wells={"w": FlowWell({"x": 0}, 1.0)}, depth="z")
    links = feature.rock.links(Geology({"k": k}))
    holding, supply = rng.uniform(0.1, 1, k.size) / days, rng.standard_normal(k.size)
    flow = Downhill.of(links, pressures(links, holding, supply, []).cells)
    rise, tracer = Downhill.of(links, drift * feature.rock.depths), rng.random(k.size)
    moved = drifted(carried(tracer, flow, holding, supply.clip(0), 0 * supply), rise, holding)
    assert moved.min() >= 0
    assert moved @ holding == pytest.approx(tracer @ holding + supply.clip(0).sum(), rel=1e-9)


def test_the_tracer_has_the_front_of_buckley_and_leverett():
    k = np.ones(400)
    links = feature_of(runs_with(k), boundaries={"x": 0.0}).rock.links(Geology({"k": k}))
    flow, (tracer, added) = Downhill.of(links, -np.arange(400) / DARCY), np.zeros((2, 400))
    added[0] = 1
    for _ in range(600):
        tracer = carried(tracer, flow, np.full(400, 4.0), added, added[::-1])
    front = 1 / np.sqrt(1 + 5)  # where the tangent from the origin meets the fractional flow
    speed = front / (front**2 + (1 - front) ** 2 / 5)
    assert np.sum(tracer > front / 2) == pytest.approx(150 * speed, rel=0.03)


@pytest.mark.parametrize(("injected", "end"), [("light", 0), ("heavy", -1)])
def test_a_tracer_drifts_further_the_stronger_its_drift(injected, end):
    k, wells = np.full((9, 1, 15), 100.0), {"w": FlowWell({"x": 7, "z": 4}, 0.05)}
    data = runs_with(k, [50, 100])
    feature = feature_of(data, wells=wells, boundaries={"x": 0.0}, depth="z", injected=injected)
    fields = fields_of(feature, k)
    found = [fields[f"flow.{injected}.{own}.late"] for own in ("level", "slow", "medium", "fast")]
    np.testing.assert_allclose(found[0], found[0][::-1], atol=1e-3)
    assert np.diff([own[end].sum() for own in found]).min() > 0


def test_periods_end_where_the_wells_change_their_proportions():
    days, together = np.ones(10), np.outer([1, 2, 0, 3, 1, 1, 2, 0, 0, 0], [1, -2])
    assert periods_of(together, days) == (7,)
    in_turn = np.repeat([[1, 0], [0, 1], [1, 0]], [3, 3, 4], axis=0)
    assert periods_of(in_turn, days) == (3, 6, 10)


@pytest.mark.parametrize(
    ("flow", "message"),
    [
        ({"permeability": "kx", "boundaries": {"x": 0}}, "flow.permeability: kx is not an input"),
        ({"permeability": "k"}, "Give permeability, and wells or boundaries"),
        ({"permeability": "k", "boundaries": {"t": 0}}, "k has no dimension t"),
        ({"permeability": "k", "wells": {"w": {"cells": {"x": 9}, "rate": 1}}}, "cannot select 9"),
        ({"permeability": "k", "wells": {"w": {"cells": {}}}}, "either its rate or its pressure"),
        ({"permeability": "k", "wells": {"w": {"cells": {}, "rate": [1, 2]}}}, "has 2 values"),
        ({}, "is no ECLIPSE case"),
    ],
)
def test_a_wrong_description_is_refused_with_its_remedy(flow, message):
    with pytest.raises(PartwiseError, match=message):
        partwise.fit(runs_with(np.ones((3, 4))), "k", "u", features=["flow"], flow=flow)
