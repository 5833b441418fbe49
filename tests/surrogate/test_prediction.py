from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from ensembles import LINEAR, ensemble

import partwise
from partwise import PartwiseError
from partwise.cli import main

INPUTS = {"k": {"transform": "log"}, "rate": {}}


@pytest.fixture(scope="module")
def data():
    data = ensemble(noise=0, dtype="f4")
    data["kind"] = ("run", ["sand", "shale"] * 12)
    data["u"] = data.u * xr.where(data.kind == "sand", 1, -1).astype("f4")
    data["u"].attrs = {"units": "bar"}
    data["u"][:, :, 0, 0] = data["k"][:, 0, 0] = np.nan
    return data.assign_coords(depth=(("y", "x"), np.arange(42.0).reshape(6, 7), {"units": "m"}))


@pytest.fixture(scope="module")
def surrogate(data):
    return partwise.fit(data, INPUTS, "u", group_by="kind", training=LINEAR)


def through_files(surrogate, inputs, folder):
    surrogate.save(folder / "surrogate")
    inputs.to_netcdf(folder / "in.nc")
    assert (
        main(
            [
                "predict",
                *(str(folder / n) for n in ("surrogate", "in.nc")),
                "-o",
                str(folder / "out.nc"),
            ]
        )
        == 0
    )
    return xr.load_dataset(folder / "out.nc").drop_attrs(deep=False)


def test_a_prediction_has_the_outputs_own_form(any_size, data, surrogate, tmp_path):
    inputs = data.drop_vars(["u", "time", "depth"])
    prediction = surrogate.predict(inputs)
    xr.testing.assert_allclose(prediction.u, data.u, atol=1e-3)
    assert (prediction.u.attrs, prediction.u.dtype) == (data.u.attrs, data.u.dtype)
    assert prediction.depth.attrs == {"units": "m"}
    xr.testing.assert_identical(through_files(surrogate, inputs, tmp_path), prediction.compute())


def test_a_large_prediction_is_lazy(out_of_core, data, surrogate):
    assert len(surrogate.predict(data).u.data.chunks[1]) > 1


@pytest.mark.parametrize(
    "times",
    [
        xr.date_range("2020-01-01", periods=5, freq="MS"),
        xr.date_range("3020-01-01", periods=5, calendar="360_day", use_cftime=True),
        list("abcde"),
    ],
)
def test_any_axis_order_and_kind_of_time_comes_back(any_size, times, tmp_path):
    data = ensemble(noise=0).assign_coords(time=times).transpose("x", "time", "run", "y")
    surrogate = partwise.fit(data, INPUTS, "u", training=LINEAR)
    xr.testing.assert_allclose(surrogate.predict(data).u, data.u, atol=1e-5)
    xr.testing.assert_allclose(
        through_files(surrogate, data[["k", "rate"]], tmp_path).u, data.u, atol=1e-5
    )


def test_outputs_may_be_steady_or_curves_or_on_other_grids(any_size, tmp_path):
    data = ensemble(noise=0)
    data["steady"] = data.u.isel(time=0, drop=True).rename(x="i", y="j")[:, ::2]
    data["curve"], data["total"] = data.u.mean(["x", "y"]), data.u.sum(["time", "x", "y"])
    names = ["u", "steady", "curve", "total"]
    surrogate = partwise.fit(data, INPUTS, names, training=LINEAR, test=2)
    xr.testing.assert_allclose(surrogate.predict(data), data[names], atol=1e-5)
    one = data.isel(run=0, drop=True)
    xr.testing.assert_allclose(through_files(surrogate, one, tmp_path), one[names], atol=1e-5)


def test_derived_variables_are_derived_again_or_taken_as_given():
    data = ensemble(noise=0)
    data["start"] = data.u.isel(time=0, drop=True)
    inputs = {"first": {"from": "u", "select": {"time": 0}}}
    outputs = {"rise": {"from": "u", "minus": "start", "select": {"time": "2::2"}}}
    surrogate = partwise.fit(data, inputs, outputs, training=LINEAR)
    expected = (data.u - data.start).isel(time=[2, 4])
    for given in (data[["u"]], data.start.rename("first"), data.start.rename("u")):
        xr.testing.assert_allclose(surrogate.predict(given).rise, expected, atol=1e-5)


def test_a_selected_position_must_be_the_same_place():
    data = ensemble()
    inputs = {"early": {"from": "u", "select": {"time": 2}}}
    surrogate = partwise.fit(data, inputs, "u", training=LINEAR)
    xr.testing.assert_identical(surrogate.predict(data.isel(time=[2])), surrogate.predict(data))
    with pytest.raises(PartwiseError, match="early has other values or units of time"):
        surrogate.predict(data.isel(time=slice(1, None)))


def test_outputs_that_select_differently_keep_their_own_coordinates(tmp_path):
    data = ensemble(noise=0).assign_coords(month=("time", np.arange(5)))
    selections = {"early": ":2", "late": "3:", "first": 0, "last": -1}
    outputs = {name: {"from": "u", "select": {"time": part}} for name, part in selections.items()}
    surrogate = partwise.fit(data, INPUTS, outputs, training=LINEAR)
    for found in (surrogate.predict(data), through_files(surrogate, data, tmp_path)):
        assert found.early.time.values.tolist() == [0, 30]
        assert found.late.time_late.values.tolist() == [90, 120]
        assert found.late.month_late.values.tolist() == [3, 4]
        assert "time" not in found["last"].coords
        np.testing.assert_allclose(found.late, data.u[:, 3:], atol=1e-5)


def test_inputs_are_aligned_by_name(data, surrogate):
    expected = surrogate.predict(data).u
    xr.testing.assert_allclose(surrogate.predict(data.transpose("x", ...)).u, expected, atol=1e-5)
    xr.testing.assert_allclose(surrogate.predict(data.isel(run=3)).u, expected[3], atol=1e-5)
    xr.testing.assert_allclose(
        surrogate.predict(data.rename(run="draw")).u, expected.rename(run="draw")
    )
    xr.testing.assert_allclose(
        surrogate.predict(data.fillna(0)).u, expected
    )  # in the inactive cell


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.drop_vars("rate"), "no variable rate"),
        (lambda d: d.drop_vars("kind"), "no variable kind"),
        (
            lambda d: d.isel(x=slice(1, None)),
            r"k has the sizes \(y: 6, x: 6\), not the \(y: 6, x: 7\)",
        ),
        (lambda d: d.isel(y=slice(None, None, -1)), "k has other values or units of"),
        (lambda d: d.assign(k=d.k.assign_attrs(units="m2")), "k is in m2, not the mD"),
        (
            lambda d: d.assign(k=d.k.where(d.run != 105)),
            "k is NaN or missing in 41 active cells of run 105",
        ),
        (lambda d: d.assign(k=d.k.where(d.x > 0, 0)), "k is 0 or negative in 5 active cells"),
        (lambda d: d.assign(kind=d.kind.where(d.run != 101, "salt")), "kind is salt in run 101"),
        (lambda d: d.assign_coords(depth=d.depth.assign_attrs(units="ft")), "units of depth"),
        (lambda d: d.k.values, "must be an xarray Dataset"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(data, surrogate, change, message):
    with pytest.raises(PartwiseError, match=message):
        surrogate.predict(change(data))


def test_a_users_files_are_never_replaced(data, surrogate, tmp_path, capsys):
    through_files(surrogate, data, tmp_path)
    through_files(surrogate, data, tmp_path)  # an earlier surrogate and prediction are
    data.to_netcdf(tmp_path / "other.nc")
    for name in ("in.nc", "other.nc"):
        before = (tmp_path / name).read_bytes()
        assert (
            main(
                [
                    "predict",
                    str(tmp_path / "surrogate"),
                    str(tmp_path / "in.nc"),
                    "-o",
                    str(tmp_path / name),
                ]
            )
            == 1
        )
        assert (tmp_path / name).read_bytes() == before
        assert "Choose another --output" in capsys.readouterr().err
    with pytest.raises(PartwiseError, match="is not a surrogate"):
        surrogate.save(tmp_path)


def test_a_loaded_surrogate_outlives_its_folder(out_of_core, data, surrogate, tmp_path):
    surrogate.save(tmp_path / "a")
    loaded = partwise.load(tmp_path / "a")
    partwise.fit(data, "rate", "u", training=LINEAR).save(tmp_path / "a")
    loaded.save(tmp_path / "b")
    xr.testing.assert_identical(
        partwise.load(tmp_path / "b").predict(data), surrogate.predict(data)
    )


FORMAT_1 = Path(__file__).with_name("format-1")


@pytest.mark.parametrize("kind", sorted(own.name for own in FORMAT_1.iterdir()))
def test_a_surrogate_of_format_1_still_predicts_what_it_did(kind):
    folder = FORMAT_1 / kind
    data = xr.load_dataset(folder / "runs.nc")
    found = partwise.load(folder / "surrogate").predict(
        data, interval=0.9 if "u_upper" in data else None
    )
    for name in {"u", "u_upper"} & data.keys():
        xr.testing.assert_allclose(found[name], data[name], atol=1e-4 if "auto" in kind else 1e-5)
