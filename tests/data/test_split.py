import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from partwise.data.ensemble import Ensemble
from partwise.data.split import split_runs
from partwise.schema.dataset import Dataset


def split(labels, groups=None, test=0.1, seed=0, train_runs=None):
    labels = tuple(map(str, labels))
    runs = Ensemble(
        "run", None, labels, ("f",) * len(labels), groups or ("",) * len(labels), {}, {}, {}
    )
    return split_runs(runs, Dataset(test=test), seed, train_runs)


def test_the_papers_groups_get_eight_and_two_test_runs():
    for test in (0.1, 10):
        groups = split(range(100), ("1",) * 80 + ("0",) * 20, test)
        assert [(len(g.train), len(g.test)) for g in groups.values()] == [(18, 2), (72, 8)]


@given(st.integers(10, 200), st.integers(0, 99))
def test_a_new_run_moves_at_most_one_other_across_the_split(runs, seed):
    before, after = (set(split(range(n), seed=seed)[""].test) for n in (runs, runs + 1))
    assert len((before ^ after) - {runs}) <= 1


@given(st.integers(10, 40), st.integers(0, 99))
def test_runs_with_one_label_share_a_side_and_a_fold(count, seed):
    group = split([*range(count)] * 2, seed=seed)[""]
    assert sorted(group.runs) == list(range(2 * count))
    assert not set(group.train % count) & set(group.test % count)
    np.testing.assert_array_equal(*np.split(group.folds, 2))


@given(st.integers(12, 50), st.integers(0, 99))
def test_train_runs_takes_nested_sets_against_the_same_test_runs(count, seed):
    few, more = (
        split(range(60), ("a", "b", "b") * 20, seed=seed, train_runs=n) for n in (count, count + 1)
    )
    assert sum(len(group.train) for group in few.values()) == count
    for label in few:
        assert set(few[label].train) <= set(more[label].train)
        assert few[label].test.tolist() == more[label].test.tolist()
