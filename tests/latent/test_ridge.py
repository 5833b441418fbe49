import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from partwise.latent.ridge import Ridge, held_out_errors


def by_least_squares(x, y, new, penalty):
    design = np.block(
        [[x, np.ones((len(x), 1))], [np.sqrt(penalty) * np.eye(x.shape[1], x.shape[1] + 1)]]
    )
    solution = np.linalg.lstsq(design, np.vstack([y, np.zeros((x.shape[1], y.shape[1]))]))[0]
    return new @ solution[:-1] + solution[-1]


@given(st.integers(4, 15), st.integers(1, 20), st.floats(1e-3, 1e2), st.integers(0, 99))
def test_ridge_and_its_validation_equal_least_squares(runs, features, penalty, seed):
    rng = np.random.default_rng(seed)
    x, y = 3 + rng.standard_normal((runs, features)), 5 + rng.standard_normal((runs, 2))
    np.testing.assert_allclose(
        Ridge.fit(x, y).predict(x + 1, penalty), by_least_squares(x, y, x + 1, penalty), atol=1e-7
    )
    held = list(np.eye(runs, dtype=bool))
    left_out = np.vstack([by_least_squares(x[~out], y[~out], x[out], penalty) for out in held])
    found = held_out_errors([x] * runs, held, y, penalty)
    np.testing.assert_allclose(found, ((left_out - y) ** 2).mean(axis=0), rtol=1e-6)
