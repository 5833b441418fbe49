"""The loss that training sees, against the errors of the surrogate's own predictions."""

import numpy as np
import pytest
import torch
from ensembles import ensemble

import partwise
from partwise.deeponet import train
from partwise.deeponet.objective import Objective
from partwise.training.history import History

RUNS = 12


@pytest.fixture
def untrained(monkeypatch):
    """Fit without taking a step. Returns the loss function, a way to go on, and the true MSEs."""

    def fit(**settings):
        data, seen = ensemble(RUNS, steps=4, shape=(9, 10)), {}
        data["u"][:, :, 0, :3] = data["u"][:, 1, 4:] = np.nan  # the steps have unequal numbers
        data["u"][:, 2, :2] = 7.0  # and in some cells all runs agree
        data["u"] *= 1 + 3 * data.time / 90

        def optimise(initial, loss, *_, before_round, **__):
            parameters = [torch.tensor(array, dtype=torch.float32) for array in initial]
            seen["losses"] = measure(
                lambda batch: loss(parameters, torch.tensor(batch)).numpy(),
                before_round,
            )
            return initial, History(np.ones(1), np.ones(1), {"training": np.ones((1, 1))})

        measure = settings.pop("measure")
        network = {"validate": False, "latent": settings.pop("latent", 4), "fourier": 1}
        network["normalize"] = settings.pop("normalize", True)
        monkeypatch.setattr(train, "optimise", optimise)
        surrogate = partwise.fit(
            data,
            ["k", "rate"],
            "u",
            kind="deeponet",
            network=network,
            intervals=False,
            training={"width": 8},
            **settings,
        )
        unit = surrogate.groups[""].outputs["u"].map.history.losses["training"].item()
        errors = (surrogate.predict(data).u - data.u) ** 2
        return unit * np.array(seen["losses"]), errors.mean(["time", "y", "x"]).values

    return fit


@pytest.mark.parametrize("latent", [4, 16])
@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("share_trunk", [True, False])
def test_the_loss_at_all_points_is_the_mean_squared_error(
    untrained, latent, normalize, share_trunk
):
    found, errors = untrained(
        points="all",
        latent=latent,
        normalize=normalize,
        share_trunk=share_trunk,
        measure=lambda loss, _: loss([[3, 1, 4, RUNS, RUNS]]),  # an epoch's last batch is filled up
    )
    assert found == pytest.approx(errors[[3, 1, 4]].mean(), rel=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"points": 5},
        {"points": 100},
        {"points": 100, "share_trunk": False},
        {"points": 3, "per_step": True},
        {"points": 60, "per_step": True},  # more than one step has
        {"points": 40, "sampling": "shared"},
        {"points": 5, "normalize": False},
    ],
    ids=str,
)
def test_the_sampled_loss_is_an_unbiased_estimate_of_the_full_one(untrained, settings):
    torch.manual_seed(0)
    found, errors = untrained(
        **settings, measure=lambda loss, _: [loss([range(RUNS)]) for _ in range(600)]
    )
    standard_error = found.std() / np.sqrt(found.size)
    assert 0 < standard_error < 0.02 * errors.mean()
    assert found.mean() == pytest.approx(errors.mean(), abs=3.5 * standard_error)


@pytest.mark.parametrize("per_step", [False, True])
def test_blocks_on_disk_give_an_unbiased_estimate_too(
    untrained, out_of_core, monkeypatch, per_step
):
    monkeypatch.setattr("partwise.deeponet.blocks._WHOLE_VALUES", 3000)
    held, hold = [], Objective.hold
    monkeypatch.setattr(Objective, "hold", lambda *both: (held.append(both[1]), hold(*both)))

    def measure(loss, next_block):
        return [[loss([range(RUNS)]) for _ in range(10)] for _ in range(60) if [next_block()]]

    torch.manual_seed(0)
    found, errors = untrained(points=8, per_step=per_step, measure=measure)
    assert len({table.factors.tobytes() for table in held}) > 1
    assert found.mean() == pytest.approx(errors.mean(), rel=0.05)


@pytest.mark.parametrize(
    "settings", [{}, {"points": 3, "per_step": True}, {"points": "all"}], ids=str
)
def test_a_step_never_waits_for_the_device(monkeypatch, settings):
    """A CUDA graph cannot hold an operation whose shape or branch depends on a value.

    Tensors on the meta device have no values, so such an operation fails there.
    """

    class Stepped(Exception):
        pass

    def captured(step):
        step()
        raise Stepped

    optimise = train.optimise
    monkeypatch.setattr(train, "chosen_device", lambda _: torch.device("meta"))
    monkeypatch.setattr(train, "optimise", lambda *a, **k: optimise(*a, **k, capture=True))
    monkeypatch.setattr("partwise.training.loop._captured", captured)
    with pytest.raises(Stepped):
        partwise.fit(ensemble(), ["k", "rate"], "u", kind="deeponet", repeats=2, **settings)
