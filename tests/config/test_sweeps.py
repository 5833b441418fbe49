import pytest
from hypothesis import given
from hypothesis import strategies as st

from partwise import PartwiseError
from partwise.config.reading import parse_config
from partwise.config.sweeps import sweeps_of
from partwise.config.validation import check_name

DATASETS = {"d": {"files": "a.nc", "inputs": ["a", "b", "c"], "outputs": ["u", "p.1"]}}


def models(sweep, others=None, **keys):
    raw = {"datasets": DATASETS, "models": {"m": {**keys, "sweep": sweep}, **(others or {})}}
    return parse_config(raw, "c.yaml").models


def test_each_combination_is_a_model_with_the_other_settings():
    sweep = {"training.width": [8, 16], "output_basis": {"p.1": {"modes": [2, None]}}}
    found = models(sweep, training={"epochs": 7, "width": 1}, preset="paper")
    assert list(found) == [f"m+modes={m}+width={w}" for m in (2, "null") for w in (8, 16)]
    model = found["m+modes=2+width=16"]
    assert (model.training.width, model.training.epochs, model.training.batch_size) == (16, 7, 4)
    assert (model.output_basis["p.1"].modes, model.output_basis["u"].modes) == (2, None)
    assert sweeps_of(found)["m"]["m+modes=2+width=16"] == {"modes": 2, "width": 16}
    assert list(models(dict(reversed(sweep.items())))) == list(found)


def test_keys_that_end_alike_are_told_apart():
    found = models({"input_basis.modes": [1], "output_basis.u.modes": [2]})
    assert list(found) == ["m+input_basis.modes=1+u.modes=2"]


def test_a_value_may_be_a_list_or_a_section():
    found = models({"input_basis.joint": [True, [["a", "b"], ["c"]], [["a"], ["b", "c"]]]})
    joints = [model.input_basis.joint for model in found.values()]
    assert joints == [True, (("a", "b"), ("c",)), (("a",), ("b", "c"))]
    assert [name[:14] for name in found] == ["m+joint=true", "m+joint=a_b_c+", "m+joint=a_b_c+"]
    found = models({"training": [{"width": 2}, {"epochs": 3}]}, training={"width": 5})
    assert [(m.training.width, m.training.epochs) for m in found.values()] == [(2, None), (5, 3)]


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=200), min_size=1, unique=True))
def test_any_values_give_distinct_names_that_are_safe_in_paths(values):
    found = models({"input_basis.weights": values})
    assert [model.input_basis.weights for model in found.values()] == values
    for name in found:
        check_name("models", name)
        assert not set(name) & set(" ,/")


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        (
            {"training.epoch": [1]},
            r"m.sweep.training.epoch is not a known key.\nDid you mean epochs",
        ),
        ({"training.epochs": [1, 0]}, "m.sweep.training.epochs is 0"),
        ({"training.epochs": 5}, "must list the values"),
        ({"training.epochs": []}, "must list the values"),
        ({"training.learning_rate": [1, 1.0]}, "lists a value twice"),
        ({"training.epochs": [1], "training": {"epochs": [2]}}, "lists training.epochs twice"),
        ({"sweep": [{}]}, "another sweep"),
        ({"points": [4]}, "needs kind: deeponet"),
        ({"repeats": [2]}, "also the name"),
        ({key: list(range(1, 40)) for key in ("repeats", "training.width")}, "1,521 models"),
        ([1, 2], "should be a mapping"),
    ],
)
def test_a_bad_sweep_is_refused_in_its_own_words(sweep, message):
    with pytest.raises(PartwiseError, match=message):
        models(sweep, {"m+repeats=2": {}})
