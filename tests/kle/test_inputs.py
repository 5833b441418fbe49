import numpy as np
import pytest
import xarray as xr
from ensembles import LINEAR, ensemble, last

import partwise
from partwise import PartwiseError


def two_fields():
    data = ensemble(shape=(6, 7))
    data["phi"] = (("run", "y", "x"), 0.01 * np.random.default_rng(1).standard_normal(data.k.shape))
    return data


def encoder(data, inputs=("k", "phi"), **basis):
    return partwise.fit(data, inputs, "u", input_basis=basis, training=LINEAR).groups[""].encoder


def dense_scores(fields, modes):
    rows = np.hstack([field - field.mean(axis=0) for field in fields])
    left, singular, _ = np.linalg.svd(rows, full_matrices=False)
    return np.abs(left * singular)[:, :modes]


@pytest.mark.parametrize("solver", ["exact", "randomized"])
def test_a_joint_kle_is_the_svd_of_the_fields_side_by_side(any_size, solver):
    data = two_fields()
    inputs = {"k": {"transform": "log"}, "phi": {}}
    found = encoder(data, inputs, modes=8, scale=False, focus=False, solver=solver)
    fields = [np.log(data.k.values).reshape(24, -1), data.phi.values.reshape(24, -1)]
    np.testing.assert_allclose(np.abs(found.scores[0]), dense_scores(fields, 8), atol=1e-7)


def test_input_weights_enter_the_inner_product():
    data = two_fields().assign(volume=("x", np.arange(1.0, 8)))
    found = encoder(data, ["k"], modes=3, focus=False, weights="volume")
    weighted = (data.k * np.sqrt(data.volume / data.volume.mean())).values.reshape(24, -1)
    np.testing.assert_allclose(np.abs(found.scores[0]), dense_scores([weighted], 3), atol=1e-7)


def test_fields_are_joined_by_grid_or_as_listed():
    data = two_fields()
    data["schedule"] = (("run", "time"), np.random.default_rng(2).random((24, 5)))
    names = ["k", "phi", "rate", "schedule"]

    def kles(**basis):
        return [modes.kle for _, modes in sorted(encoder(data, names, **basis).fields.items())]

    assert kles() == [0, 0, 1, 2]
    assert kles(joint=False) == [0, 1, 2, 3]
    assert kles(joint=[["k", "schedule"]]) == [0, 1, 2, 0]


@pytest.mark.parametrize("basis", [{}, {"weights": "volume"}, {"joint": False}])
def test_encoding_a_training_run_gives_the_scores_that_it_was_trained_with(any_size, basis):
    data = two_fields().assign(volume=("x", np.arange(1.0, 8)))
    surrogate = partwise.fit(
        data, ["k", "phi", "rate"], "u", input_basis={"modes": 5} | basis, training=LINEAR
    )
    parts = surrogate.groups[""]
    output = parts.outputs["u"]
    expected = output.predict_block(
        output.map(parts.encoder.scores), slice(0, 5), (slice(0, 6), slice(0, 7))
    )
    np.testing.assert_allclose(surrogate.predict(data).u, expected, atol=1e-4)


def test_a_fields_units_do_not_change_the_prediction():
    data = two_fields()
    rescaled = data.assign(phi=1e5 * data.phi, rate=data.rate / 1000)
    a, b = (
        partwise.fit(d, ["k", "phi", "rate"], "u", training=LINEAR).predict(d)
        for d in (data, rescaled)
    )
    xr.testing.assert_allclose(a, b, atol=1e-4)


@pytest.mark.parametrize(("units", "scale"), [((1e-13, 1e5), True), ((0.1, 1e3), False)])
def test_no_parameter_of_a_vector_is_lost_to_its_units(units, scale):
    data = ensemble(runs=40)
    values = np.random.default_rng(0).uniform(1, 2, (40, 2))
    data["p"] = (("run", "parameter"), values * units)
    data["u"][:] = values.sum(axis=1)[:, None, None, None]
    basis = {"scale": scale, "modes": 2}
    training = LINEAR | {"whiten": not scale}
    found = partwise.fit(data, "p", "u", test=8, input_basis=basis, training=training).metrics["u"]
    assert found["rmse"] < 1e-4 * found["mean_rmse"]


def test_focus_spends_few_modes_where_the_output_varies():
    rng = np.random.default_rng(0)
    k = rng.standard_normal((60, 200))
    k[:, :10] = rng.standard_normal((60, 1)) * 0.6
    u = np.where(np.arange(200) < 10, k, 0)
    data = xr.Dataset({"k": (("run", "x"), k), "u": (("run", "x"), u)})
    errors = [
        partwise.fit(
            data,
            "k",
            "u",
            test=15,
            input_basis={"modes": 2, "focus": focus},
            training=LINEAR,
            kind="kl-dnn",
        ).metrics["u"]["rmse"]
        for focus in (True, False)
    ]
    assert errors[0] < 0.3 * errors[1]


def test_an_input_that_never_varies_is_left_out_and_at_least_one_must_vary(caplog):
    data = ensemble().assign(flat=("run", np.ones(24)))
    assert list(encoder(data, ["k", "flat"]).fields) == ["k"]
    assert "flat is the same in all training runs" in caplog.text
    with pytest.raises(PartwiseError, match="no input differs"):
        partwise.fit(data, "flat", "u", test=last(data))
