"""The corrector learns what is local, is dropped where it cannot help, and predicts in parts."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
import xarray as xr
from ensembles import LINEAR, ensemble, plumes, rmse

import partwise
from partwise.corrector import network, train
from partwise.data.tiles import everything, tiles
from partwise.surrogate import corrector as applying
from partwise.surrogate import unet
from partwise.training import loop
from partwise.training.muon import muon_step


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr(train, "_EPOCHS", 12)


def fitted(data, inputs="k", **settings):
    surrogate = partwise.fit(data, inputs, "u", test=8, training=LINEAR, **settings)
    return surrogate, surrogate.groups[""].outputs["u"], surrogate.metrics["u"]


@pytest.fixture(scope="module")
def drifting():
    return fitted(plumes(64, drift=1))


def test_it_learns_a_local_law_that_no_modes_hold(drifting):
    _, model, errors = drifting
    assert errors["rmse"] < 0.3 * errors["mean_rmse"] < errors["truncation_rmse"]
    assert 0.85 < errors["coverage"] < 0.97
    assert model.trials[-1].part == "corrector"
    assert model.trials[-1].doubled < 1


def test_only_a_true_symmetry_is_used(drifting):
    assert drifting[1].corrector.symmetries == ((2,),)  # x mirrors; y does not, nor swaps with it


def test_a_saved_corrector_predicts_each_run_alike_alone_or_together(drifting, tmp_path):
    drifting[0].save(tmp_path / "saved")
    new = plumes(5, drift=1, seed=1)
    together = drifting[0].predict(new).u
    assert rmse((together - new.u).values) < 0.3 * rmse(new.u.values)
    alone = partwise.load(tmp_path / "saved").predict(new.isel(run=3).transpose("x", "y", ...)).u
    np.testing.assert_allclose(alone, together[3], atol=1e-5)


def test_it_is_dropped_where_the_rest_is_noise(brief):
    _, model, _ = fitted(ensemble(48, 2, (9, 9), noise=0.5), ["k", "rate"])
    assert model.corrector is None
    assert (model.trials[-1].part, model.trials[-1].weight) == ("corrector", 0)


@pytest.mark.parametrize("settings", [{"kind": "kl-dnn"}, {"corrector": False}])
def test_other_kinds_have_none(settings):
    assert "corrector" not in [trial.part for trial in fitted(plumes(), **settings)[1].trials]


def test_it_is_refused_for_another_kind():
    with pytest.raises(partwise.PartwiseError, match="budget needs kind: auto"):
        fitted(plumes(), kind="kl-dnn", budget=5)


def test_test_runs_choose_nothing_and_a_seed_repeats(brief):
    data, labels = plumes(), [str(run) for run in range(32, 40)]
    other = data.copy(deep=True)
    other.u[32:] *= -3
    first, second = (
        partwise.fit(own, "k", "u", test=labels, training=LINEAR, corrector=True).predict(
            data, interval=0.9
        )
        for own in (data, other)
    )
    xr.testing.assert_identical(first, second)


@pytest.mark.long
def test_a_box_too_large_to_see_whole_learns_from_crops(monkeypatch, out_of_core):
    for module in (unet, network):
        monkeypatch.setattr(module, "LATTICE_CELLS", 200)
    monkeypatch.setattr(applying, "_CORRECTED_VALUES", 3000)
    monkeypatch.setattr(train, "_EPOCHS", 50)
    data = plumes(28, (18, 16), steps=2)
    data["u"][:, :, :3, :4] = data["k"][:, :3, :4] = np.nan
    surrogate, model, errors = fitted(data.assign(u=3000 + 1e-2 * data.u.astype(float)))
    assert "cells" in model.corrector.layers
    assert errors["rmse"] < 0.6 * errors["mean_rmse"]
    np.testing.assert_array_equal(
        surrogate.predict(data.isel(run=0)).u.isnull(), data.u[0].isnull()
    )


def test_windows_of_a_large_box_join_without_seams(monkeypatch):
    monkeypatch.setattr(unet, "LATTICE_CELLS", 1200)
    shape, normal = (9, 20, 23), torch.Generator().manual_seed(0)
    layers = {
        name: (torch.randn(own, generator=normal) / 9, torch.randn(own[0], generator=normal))
        for name, own in unet.layer_shapes(shape, 2, 1, 4, 3)
    }
    cells, net = torch.randn(1, *shape, 2, generator=normal), unet.UNet(layers, shape, [(0, 2)])
    seen = net.whole(torch.tensor(unet.on_lattice(cells.numpy())), torch.ones(1, 1))

    def part(window):
        return net.part(seen, lambda own: cells[:, *own], window)

    whole = part(everything(shape))
    for window in tiles(everything(shape), 300, (4, 7, 9)):
        np.testing.assert_allclose(part(window), whole[:, *window], atol=1e-4)


@pytest.mark.long
def test_a_flat_list_of_cells_with_a_scalar_input(monkeypatch):
    data = plumes(48, (8, 10), steps=1).isel(time=0)
    gain = xr.DataArray(np.resize([-1.0, 1.0], 48), dims="run")
    flat = xr.Dataset({"k": data.k, "u": gain * data.k, "gain": gain})
    flat = flat.stack(cell=("y", "x"), create_index=False).transpose("run", "cell")
    monkeypatch.setattr(train, "_EPOCHS", 150)
    errors = fitted(flat, ["k", "gain"])[2]
    assert errors["rmse"] < 0.5 * errors["mean_rmse"]


@pytest.mark.long
def test_a_budget_bounds_the_training_by_a_clock_that_the_test_turns(monkeypatch):
    def seconds(budget):
        ticks = itertools.count()
        clock = type("Clock", (), dict.fromkeys(["perf_counter", "monotonic"], lambda: next(ticks)))
        for module in (loop, train):
            monkeypatch.setattr(module, "time", clock)
        history = fitted(plumes(), budget=budget, corrector=True)[1].corrector.history
        return next(ticks), history.epochs[-1]

    (short, few), (long, many) = seconds(50), seconds(100)
    assert short <= 50 < long <= 100
    assert many > 1.5 * few


def test_a_model_with_a_corrector_never_predicts_without_it(drifting):
    model = drifting[1]
    block = model.basis.coefficients[:1], slice(0, 1), everything((12, 12))
    assert np.isfinite(replace(model, corrector=None).predict_block(*block)).all()
    with pytest.raises(ValueError, match="corrections"):
        model.predict_block(*block)


def test_muon_steps_along_the_singular_vectors_of_the_momentum():
    momentum = torch.randn(1, 6, 20, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(momentum[0], full_matrices=False)
    found = left.T @ -muon_step(0 * momentum, momentum)[0] @ right.T
    np.testing.assert_allclose(found, found.diag().diag(), atol=1e-3)
    assert 0 < found.diag().max() < 2 * found.diag().min()
