"""A training that is stopped and resumed ends exactly as one that was not."""

import functools
import itertools

import numpy as np
import pytest
from ensembles import LINEAR, ensemble

import partwise
from partwise import fitting
from partwise.training import checkpoints
from partwise.training.checkpoints import Checkpoint, Checkpoints

MODELS = {
    "with a search": {
        "kind": "kl-dnn",
        "training": {"epochs": 20, "batch_size": 8, "linear": False, "width": 4},
    },
    "a corrector": {"corrector": True, "training": LINEAR},
    "a DeepONet on blocks of points": {
        "kind": "deeponet",
        "points": 5,
        "repeats": 2,
        "network": {"latent": 4, "depth": 1, "fourier": 1},
        "training": {"width": 6, "batch_size": 8},
    },
}


class Killed(Exception):
    pass


@pytest.fixture
def fit(monkeypatch, out_of_core):
    """Trains with checkpoints in a folder, and is killed after saving so many."""
    monkeypatch.setattr(checkpoints, "SECONDS", 0)
    monkeypatch.setattr("partwise.corrector.train._EPOCHS", 50)
    monkeypatch.setattr("partwise.deeponet.blocks._FEWEST_POINTS", 50)
    monkeypatch.setattr("partwise.deeponet.recipe._TRIAL_STEPS", 30)
    monkeypatch.setattr("partwise.deeponet.train.is_settled", lambda *_: False)
    recipe_for, save = partwise.deeponet.train.recipe_for, Checkpoint.save

    def short(*arguments):
        recipe = recipe_for(*arguments)
        return type(recipe)(**vars(recipe) | {"epochs": 3 * recipe.trial_epochs})

    monkeypatch.setattr("partwise.deeponet.train.recipe_for", short)

    def fit(settings, folder, saves=None):
        counted, data = itertools.count(1), ensemble(shape=(9, 9))

        def saved(self, arrays):
            save(self, arrays)
            if next(counted) == saves:
                raise Killed

        with monkeypatch.context() as patch:
            patch.setattr(Checkpoint, "save", saved)
            for name in ("train_map", "train_corrector", "train_deeponet"):
                home = fitting if hasattr(fitting, name) else partwise.deeponet.train
                train = functools.partial(
                    getattr(home, name), checkpoints=Checkpoints(folder and folder / name)
                )
                patch.setattr(home, name, train)
            surrogate = partwise.fit(data, ["k", "rate"], "u", **settings)
        model = surrogate.groups[""].outputs["u"]
        losses = (model.corrector or model.map).history.losses
        return [surrogate.predict(data).u.values, *losses.values()], next(counted) - 1

    return fit


@pytest.mark.parametrize("model", MODELS)
def test_resumed_training_repeats_no_round_and_ends_bit_for_bit_the_same(fit, tmp_path, model):
    expected, rounds = fit(MODELS[model], None)
    kills = (rounds - 1) // 2
    for _ in range(kills):
        with pytest.raises(Killed):
            fit(MODELS[model], tmp_path, saves=2)
    found, last = fit(MODELS[model], tmp_path)
    assert kills >= 4
    assert len(list(tmp_path.rglob("*.npz"))) >= 2
    assert 2 * kills + last == rounds
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_damaged_checkpoint_is_passed_over(tmp_path):
    checkpoint = Checkpoints(tmp_path).next("cpu")
    checkpoint.save({"a": np.arange(1000)})
    assert checkpoint.load()["a"].size == 1000
    checkpoint.file.write_bytes(checkpoint.file.read_bytes()[:500])
    assert checkpoint.load() == {}
