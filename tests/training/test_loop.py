import itertools

import numpy as np
import pytest
import torch
from ensembles import ensemble

import partwise
from partwise.latent.networks import Task, train_stack
from partwise.schema.model import Training
from partwise.training import loop
from partwise.training.schedule import Schedule

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

RNG = np.random.default_rng(0)
X, Y = (torch.tensor(RNG.standard_normal((10, n)), dtype=torch.float32) for n in (3, 2))
INITIAL = [RNG.standard_normal((2, 3, 2)), RNG.standard_normal((2, 1, 2))]
BATCHES = [np.arange(5), np.arange(5, 10)]
SCHEDULE, DECAYS = Schedule(10, 5, 150, 0.05, "cosine"), np.array([0.0, 0.3])


def loss(parameters, batch):
    return ((X[batch] @ parameters[0] + parameters[1]).tanh() - Y[batch]).square().sum((-1, -2))


def optimised(capture=False):
    batches, device = itertools.cycle(BATCHES), torch.device("cpu")
    return loop.optimise(INITIAL, loss, SCHEDULE, batches, DECAYS, device, capture)[0]


def test_each_member_follows_torchs_own_adam():
    found = optimised()
    for member, decay in enumerate(DECAYS):
        parameters = [
            torch.tensor(a[member], dtype=torch.float32, requires_grad=True) for a in INITIAL
        ]
        adam = torch.optim.Adam(parameters, weight_decay=decay)
        for rate, batch in zip(SCHEDULE.rates(np.arange(300)), itertools.cycle(BATCHES)):
            adam.param_groups[0]["lr"] = rate
            adam.zero_grad()
            loss(parameters, batch).backward()
            adam.step()
        for ours, theirs in zip(found, parameters, strict=True):
            np.testing.assert_allclose(ours[member], theirs.detach(), atol=2e-4)


def test_the_warm_up_before_a_capture_leaves_no_trace(monkeypatch):
    def warm_up_only(step):
        for _ in range(loop._WARM_UP):
            step()
        return step

    monkeypatch.setattr(loop, "_captured", warm_up_only)
    np.testing.assert_array_equal(optimised(capture=True)[0], optimised()[0])


def stack(targets, device="cpu", capture=None):
    features = np.tile(X.numpy(), (2, 1, 1))
    held = np.array([np.arange(10) < 3, np.zeros(10, bool)])
    task = Task(features, np.tile(targets, (2, 1, 1)), held, np.ones(2))
    settings = Training(batch_size=4, device=device)
    return train_stack(task, np.zeros(2), 8, 100, settings, np.random.default_rng(0), capture)[0]


def test_a_member_learns_nothing_from_the_runs_that_it_holds_out():
    changed = Y.numpy() + (np.arange(10) < 3)[:, None]
    before, after = stack(Y.numpy())[0], stack(changed)[0]
    np.testing.assert_array_equal(before[0], after[0])
    assert not np.allclose(before[1], after[1])


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs no GPU")
def test_asking_for_a_missing_gpu_is_an_error():
    with pytest.raises(partwise.PartwiseError, match="no GPU"):
        stack(Y.numpy(), "cuda")


@needs_gpu
def test_a_captured_step_trains_as_an_eager_one():
    for captured, eager in zip(
        stack(Y.numpy(), "cuda"), stack(Y.numpy(), "cuda", False), strict=True
    ):
        np.testing.assert_allclose(captured, eager, atol=1e-4)


@needs_gpu
def test_a_gpu_gives_the_cpus_error_and_a_surrogate_of_plain_arrays(tmp_path):
    data = ensemble(runs=60)
    cpu, gpu = (
        partwise.fit(
            data,
            ["k", "rate"],
            "u",
            test=10,
            training={
                "device": device,
                "linear": False,
                "width": 32,
                "epochs": 500,
                "weight_decay": 1e-4,
            },
        )
        for device in ("cpu", "cuda")
    )
    assert gpu.metrics["u"]["rmse"] == pytest.approx(cpu.metrics["u"]["rmse"], rel=0.05)
    gpu.save(tmp_path / "surrogate")
    assert partwise.load(tmp_path / "surrogate").predict(data).identical(gpu.predict(data))
