import numpy as np
import pytest
from ensembles import LINEAR, ensemble

import partwise
from partwise import PartwiseError


def test_a_zero_under_a_logarithm_is_named_with_both_remedies(any_size):
    data = ensemble()
    data["k"][17, :2] = 0
    with pytest.raises(PartwiseError) as error:
        partwise.fit(data, {"k": {"transform": "log"}}, "u")
    assert str(error.value) == (
        "the data set: k is 0 or negative in 14 active cells of run 117, so it has no logarithm.\n"
        "Set inputs.k.floor above 0, or leave the run out with exclude: [117]."
    )
    floored = partwise.fit(data, {"k": {"transform": "log", "floor": 0.1}}, "u", training=LINEAR)
    assert floored.predict(data).identical(floored.predict(data.assign(k=data.k.clip(0.1))))
    excluded = partwise.fit(data, {"k": {"transform": "log"}}, "u", exclude=[117], training=LINEAR)
    assert len(excluded.groups[""].encoder.scores[0]) == 23


@pytest.mark.parametrize("solver", ["exact", "randomized"])
def test_all_bad_runs_of_all_outputs_are_named_together(any_size, solver):
    data = ensemble()
    data["u"][:, :, 5, 6] = np.nan
    data["v"] = data.u.copy()
    data["u"][0, 3:] = np.nan
    data["u"][23, 1, 2, 2] = np.inf
    data["v"][9, 0, 5, 6] = 1.0
    with pytest.raises(PartwiseError) as error:
        partwise.fit(data, "k", ["u", "v"], test=[123], output_basis={"u": {"solver": solver}})
    assert str(error.value).splitlines() == [
        "the data set: u is NaN or missing in 82 active cell-steps of run 100.",
        "the data set: u is infinite in 1 active cell-step of run 123.",
        "the data set: v has values in 1 cell-step of run 109 where most runs have none.",
        "Correct the data, or leave the runs out with exclude: [100, 109, 123].",
    ]


@pytest.mark.parametrize("shape", [(6, 7), (2, 2)])
@pytest.mark.parametrize("run", [0, 5, 23])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_one_bad_value_is_found_even_where_nothing_else_varies(shape, run, value):
    data = ensemble(shape=shape)
    data["u"][:, 2] = 0
    data["u"][run, 2, 1, 1] = value
    with pytest.raises(PartwiseError, match=f"1 active cell-step of run {100 + run}"):
        partwise.fit(data, "k", "u", test=[123])


def test_a_variable_with_no_values_at_all_is_refused():
    data = ensemble()
    with pytest.raises(PartwiseError, match="u has no values"):
        partwise.fit(data.assign(u=data.u * np.nan), "k", "u")


def test_runs_without_a_group_or_with_one_label_are_named():
    data = ensemble().assign(kind=("run", [np.nan] * 3 + [1] * 21))
    with pytest.raises(PartwiseError, match=r"kind is missing in run 100, 101, 102"):
        partwise.fit(data, "k", "u", group_by="kind")
    with pytest.raises(PartwiseError, match="24 runs share the labels 0:"):
        partwise.fit(data.assign_coords(run=[0] * 24), "k", "u")
    found = partwise.fit(data, "k", "u", exclude=data.run.values[:3], test=[110.0], training=LINEAR)
    assert len(found.groups[""].encoder.scores[0]) == 20


def test_weights_must_be_positive_and_on_the_grid():
    data = ensemble().assign(volume=("x", np.arange(7.0)), length=("z", [1.0]))
    with pytest.raises(PartwiseError, match="volume is not a positive number in 6 active cells"):
        partwise.fit(data, "k", "u", output_basis={"u": {"weights": "volume"}})
    with pytest.raises(PartwiseError, match="cannot weigh the cells of u"):
        partwise.fit(data, "k", "u", output_basis={"u": {"weights": "length"}})
