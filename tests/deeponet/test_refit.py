import numpy as np
import pytest

from partwise.deeponet.refit import Projection, refit
from partwise.surrogate.branch import Branch, Stem
from partwise.training.schedule import dense_layers


def refitted(truth, runs, held, rng, size=1.0):
    """A random branch, with weights of this `size`, refitted on a trunk that is the identity."""
    layers = [
        np.float32(size if n % 2 == 0 else 1) * a.astype("f4")
        for n, a in enumerate(dense_layers([5, 32, 32, 3], 1, rng))
    ]
    branch = Branch(
        (Stem({"0": 1.0}, (), layers[:2], [np.zeros((1, 5, 3), "f4")]),), layers[2:], "silu", {}
    )
    x = rng.standard_normal((runs, 5), "f4")
    y = truth(x)
    projection = Projection(y, np.eye(3), np.eye(3), (y**2).sum(axis=1))
    loss, branch = refit(branch, [x], projection, np.arange(runs) < held)
    return loss, branch.holding([array.astype("f4") for array in branch.parameters])


def test_a_linear_operator_is_recovered_exactly():
    rng = np.random.default_rng(0)
    slopes, new = rng.standard_normal((5, 3)), rng.standard_normal((50, 5), "f4")
    loss, branch = refitted(lambda x: 2 + x @ slopes, 40, 5, rng)
    assert loss < 1e-9
    np.testing.assert_allclose(branch([new]), 2 + new @ slopes, atol=1e-4)


@pytest.mark.parametrize("size", [1, 1e-2, 3e-4, 1e-4])
def test_units_that_decay_has_silenced_are_not_amplified(size):
    """They hold only rounding, which a few held-out runs can mistake for a signal."""
    for seed in range(40):
        rng = np.random.default_rng(seed)

        def noisy(x, rng=rng):
            return x[:, :3] + rng.standard_normal((len(x), 3))

        _, branch = refitted(noisy, 20, 2, rng, size)
        new = rng.standard_normal((200, 5), "f4")
        assert np.mean((branch([new]) - noisy(new)) ** 2) < 4  # the mean's is 2
        assert size == 1 or np.abs(branch.head[-2]).max() < 100
