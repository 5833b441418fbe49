import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from partwise.deeponet.recipe import Request
from partwise.papers.deeponet.timing import step_times
from partwise.papers.verdicts import FAILS, HOLDS, OPEN, Claim, Ratio
from partwise.schema.model import Network, Sampling, Training
from partwise.training.history import History


@given(st.integers(2, 40), st.integers(0, 99))
def test_the_interval_is_that_of_a_paired_t_test_on_logarithms(count, seed):
    a, b = np.random.default_rng(seed).lognormal(size=(2, count))
    ratio, test = Ratio.of_pairs(a, b), stats.ttest_rel(np.log(a), np.log(b))
    assert (ratio.low, ratio.high) == pytest.approx(np.exp(test.confidence_interval()))
    assert ratio.value == pytest.approx(stats.gmean(a / b))


@pytest.mark.parametrize(
    ("ends", "below", "above"),
    [((0.5, 0.9), HOLDS, FAILS), ((1.1, 2), FAILS, HOLDS), ((0.9, 1.1), OPEN, OPEN)],
)
def test_a_verdict_needs_the_whole_interval_on_one_side(ends, below, above):
    ratio = Ratio(np.mean(ends), *ends)
    assert [Claim("", "", ratio, 1, side).verdict for side in (False, True)] == [below, above]
    assert Claim("", "", ratio, 1, testable=False).verdict == OPEN


def test_one_pair_settles_nothing():
    assert Claim("", "", Ratio.of_pairs(np.array([1.0]), np.array([100.0])), 1).verdict == OPEN


def test_a_trainings_time_is_its_steps_times_the_step_after_the_warm_up():
    def train(request):
        step = request.sampling.points * (0.001 if request.sampling.share_trunk else 0.1)
        epochs = np.linspace(0, request.training.epochs, 4)[1:]
        return History(epochs, 5 + 4 * epochs * step, {})

    requests = [Request(Sampling(n), Network(), Training(batch_size=256), True) for n in (1, 10)]
    times = step_times(train, requests, runs=1000)
    assert times.of_epochs("per_sample", 10, runs=500, epochs=1000) == pytest.approx(2000)
    assert times.of_epochs("shared", 1, runs=8000, epochs=10) == pytest.approx(0.32)
