import numpy as np
import pandas as pd
import pytest
import xarray as xr
from ensembles import LINEAR, ensemble
from projects import command, rules_in

import partwise
from partwise import PartwiseError
from partwise.studies.observations import read_observations

NORMAL = dict.fromkeys("abc", "normal(0, 1)")
TABLE = """variable,time,z,y,x,value,error
u,10,15,0,30,0.5,0.8
u,25,5,40,118,-1,1.5
rate,2030-02-10,,,,6,1
"""


@pytest.fixture
def table(tmp_path):
    (tmp_path / "observed.csv").write_text(TABLE)
    return tmp_path / "observed.csv"


@pytest.mark.parametrize("batched", [False, True])
def test_the_posterior_of_a_linear_gaussian_problem_is_the_closed_form(
    linear, table, batched, request
):
    if batched:
        request.getfixturevalue("small_batches")
    matrix, _, surrogate = linear
    rows = np.array([matrix[:, 0, 1, 0, 1], matrix[:, 1:3, 0, 2, 4].mean(1), matrix[:, 3, 1, 1, 1]])
    weighted = rows.T / np.array([0.8, 1.5, 1]) ** 2
    covariance = np.linalg.inv(np.eye(3) + weighted @ rows)
    mean = covariance @ weighted @ [0.5, -1, 6 - 5]

    found = partwise.match(surrogate, table, distributions=NORMAL, draws=6000, members=3000)
    members = np.array([found[name] for name in "abc"])
    np.testing.assert_allclose(members.mean(axis=1), mean, atol=0.03)
    np.testing.assert_allclose(np.cov(members), covariance, atol=0.05)
    spread = np.sqrt(np.einsum("i...,ij,j...->...", matrix, covariance, matrix))
    np.testing.assert_allclose(
        found.u_mean / spread, np.tensordot(mean, matrix, 1) / spread, atol=0.06
    )
    np.testing.assert_allclose(found.u_upper - found.u_lower, 2 * 1.645 * spread, rtol=0.07)
    again = partwise.monte_carlo(surrogate, found)
    np.testing.assert_allclose(again.u_std, spread, rtol=0.06)


def test_the_surrogate_error_counts_once_where_it_is_correlated():
    """All cells share one error, so 42 exact observations are worth no more than one."""
    rng = np.random.default_rng(0)
    data = ensemble(runs=400).assign(a=("run", rng.standard_normal(400)))
    data["u"] = 0 * data.u + data.a + xr.DataArray(rng.standard_normal(400), dims="run")
    surrogate = partwise.fit(data, "a", "u", training=LINEAR)
    table = (
        data.u[0, 0].to_dataframe("value").reset_index().assign(variable="u", error=0.01, value=1)
    )
    keys = {"distributions": {"a": "normal(0, 1)"}, "members": 1000}
    found = partwise.match(surrogate, table, **keys)
    assert float(found.a.mean()) == pytest.approx(0.5, abs=0.1)
    assert float(found.a.var()) == pytest.approx(0.5, abs=0.1)
    assert float(partwise.match(surrogate, table, errors=False, **keys).a.var()) < 0.01


def test_observations_choose_among_groups():
    data = ensemble(runs=40).assign(case=("run", [0] * 30 + [1] * 10))
    data["u"] = data.u + 1000 * data.case
    surrogate = partwise.fit(data, ["k", "rate"], "u", group_by="case", training=LINEAR)
    table = pd.DataFrame([{"variable": "u", "time": 0, "y": 0, "x": 0, "value": 1000, "error": 5}])
    found = partwise.match(surrogate, table)
    assert set(found.case.values) == {"1"} and float(found.u_mean.min()) > 900
    assert float(partwise.monte_carlo(surrogate, found).u_mean.min()) > 900


@pytest.mark.parametrize(
    "text",
    [
        "Monitoring\n\n" + TABLE.replace(",", ";").replace(".", ",").upper(),
        TABLE.replace(",", "\t").replace("2030-02-10", "10 FEB 2030"),
        TABLE.replace("2030-02-10", "10.02.2030").replace("\n", "\r\n\r\n"),
        TABLE.replace("2030-02-10", "40"),
        "variable,date,k,j,i,value,error\nu,11/01/2030,2,1,2,.5,.8\nu,26/01/2030,1,3,5,-1,1.5\n"
        "well,2030-02-10,,,,6,1",
    ],
)
def test_a_table_as_users_write_it_reads_the_same(linear, table, text):
    def read():
        found = read_observations(table, linear[2])
        sites = [np.hstack([*own.cells, *own.steps, own.shares]) for own in found.sites.values()]
        return np.hstack([found.values, found.errors, *sites]).tolist()

    clean = read()
    table.write_bytes(text.encode())
    assert read() == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("118", "140", "line 3: u at z = 5, y = 40, x = 140 is outside the grid"),
        ("15,0,30", "5,0,0", "line 2: u at z = 5, y = 0, x = 0 is inactive"),
        ("u,25", "u,45", "line 3: time is 45, and u is known from 10 to 40"),
        ("u,25", "v,25", "line 3: v is not an output"),
        ("-1,1.5", "-1,0", "line 3: error is 0"),
        ("-1,1.5", ",1.5", "line 3 has no value"),
        ("2030-02-10", "02/01/2030", "line 4: 02/01/2030 may have the day or the month first"),
        (",z,", ",depth,", "does not say where along z"),
        ("error", "sd", "has no rows under error"),
    ],
)
def test_a_wrong_row_is_named(linear, table, old, new, message):
    table.write_text(TABLE.replace(old, new))
    with pytest.raises(PartwiseError, match=message):
        partwise.match(linear[2], table)


def test_members_read_back_from_their_files(tmp_path):
    data = ensemble(shape=(3, 5))
    data["k"] = data.k.expand_dims(z=2).transpose("x", "run", "z", "y") * xr.DataArray(
        [1, 2], dims="z"
    )
    surrogate = partwise.fit(data, {"k": {"transform": "log"}, "rate": {}}, "u", training=LINEAR)
    table = pd.DataFrame([{"variable": "u", "time": 0, "y": 0, "x": 0, "value": 1, "error": 1}])
    found = partwise.match(surrogate, table, members=8)
    for _ in range(2):
        partwise.write_members(found, tmp_path / "members")
    words = (tmp_path / "members/member-3.grdecl").read_text().split("\nK\n")[1].split()
    assert words.pop() == "/"
    np.testing.assert_allclose(
        np.array(words, float), found.k[3].transpose(*"zyx").values.ravel(), 1e-6
    )
    np.testing.assert_allclose(pd.read_csv(tmp_path / "members/parameters.csv").rate, found.rate)
    with pytest.raises(PartwiseError, match="holds files that are not members"):
        partwise.write_members(found, tmp_path)


@pytest.mark.long
def test_the_commands_write_results_and_replace_nothing_else(linear, table, tmp_path):
    linear[2].save(tmp_path / "model")
    words = ["match", "model", table, "--output", "posterior.nc", "--write-members", "members"]
    assert command(tmp_path, *words, "--report", "posterior.html").returncode == 0
    assert "History match" in (tmp_path / "posterior.html").read_text()
    words = [
        "monte-carlo",
        "model",
        "--prior",
        "posterior.nc",
        "--exceed",
        "u=0,1",
        "--buildup",
        "u=1",
    ]
    assert "is an input" in command(tmp_path, *words, "--output", "posterior.nc").stdout
    assert command(tmp_path, *words, "--initial", "0", "--output", "draws.nc").returncode == 0
    expected = partwise.monte_carlo(linear[2], tmp_path / "posterior.nc", exceed={"u": [0, 1]})
    xr.testing.assert_identical(
        xr.load_dataset(tmp_path / "draws.nc").u_exceedance, expected.u_exceedance
    )


@pytest.mark.long
def test_the_workflow_chains_studies_and_leaves_none_stale(finished, tmp_path):
    project = finished.copy(tmp_path / "copy")
    observed, results = project.folder / "observed.csv", project.folder / "results"
    observed.write_text("variable,time,y,x,value,error\nu,30,10,20,1,0.5\nu,45,10,20,1,0.5\n")
    studies = {
        "fit": {"kind": "match", "observations": "observed.csv", "draws": 100},
        "after": {"prior": "fit", "plume": {"u": 1}, "exceed": {"u": 0}},
        "causes": {"kind": "sensitivity", "draws": 16},
    }
    project.edit({"studies": studies})
    assert rules_in(project.run()) == {"study": 3, "report": 1}
    page = (results / "report.html").read_text()
    assert all(
        title in page for title in ("History match: fit", "Monte Carlo: after", "Sensitivity")
    )
    assert (results / "studies/fit/members/member-99.grdecl").exists()
    observed.write_text(observed.read_text().replace("0.5", "0.25"))
    assert rules_in(project.run("--dry-run")) == {"study": 2, "report": 1}
    (results / "studies/fit/members/CASE.DATA").write_text("mine")
    project.write(project.config | {"studies": {}})
    project.run()
    assert [path.name for path in results.glob("studies/*/*")] == ["outdated-members-1"]
    assert xr.load_dataset(results / "outdated/after.nc").attrs["study"] == "monte-carlo"


def test_observations_beyond_the_prior_and_a_prior_beyond_training_are_flagged(linear):
    table = pd.DataFrame([{"variable": "well", "time": 10, "value": 100, "error": 0.1}])
    found = partwise.match(linear[2], table, distributions={"a": "uniform(9, 10)", "b": 0, "c": 0})
    assert (
        "beyond the prior's range" in found.warning
        and "outside its training range" in found.warning
    )
    assert "beyond the prior's range" in partwise.monte_carlo(linear[2], found).warning
    assert 9 <= found.a.min() <= found.a.max() <= 10
    with pytest.raises(PartwiseError, match="needs 8 different runs"):
        partwise.match(linear[2], table, linear[1].isel(run=[0]), draws=50)


def test_the_posterior_mean_follows_a_curve_that_no_linear_update_does():
    """`a` is observed as 1.5 +- 0.1, and its square is not correlated with it."""
    a = xr.DataArray(np.linspace(-2, 2, 100), dims="run")
    data = xr.Dataset({"a": a, "seen": a, "square": a**2})
    surrogate = partwise.fit(data, "a", ["seen", "square"])
    table = pd.DataFrame([{"variable": "seen", "value": 1.5, "error": 0.1}])
    found = partwise.match(surrogate, table, distributions={"a": "uniform(-2, 2)"}, draws=500)
    assert float(found.square_mean) == pytest.approx(1.5**2 + 0.1**2, abs=0.15)


def test_what_the_surrogate_cannot_predict_is_learnt_from_the_observations():
    """The surrogate knows nothing of `hidden`, which 30 observations pin down to a tenth."""
    rng = np.random.default_rng(0)
    a, hidden = xr.DataArray(rng.standard_normal((2, 60)), dims=("n", "run"))
    x = xr.DataArray(np.linspace(0, 1, 30), dims="x")
    data = xr.Dataset({"a": a, "u": a * x + hidden * (1 - x), "v": hidden * x})
    surrogate = partwise.fit(data, "a", ["u", "v"], training=LINEAR)
    table = pd.DataFrame({"variable": "u", "x": range(30), "value": 1 - x, "error": 0.3})
    found = partwise.match(surrogate, table).isel(x=-1)
    assert float(found.v_mean) == pytest.approx(1, abs=0.1)
    assert float(found.v_upper - found.v_lower) == pytest.approx(2 * 1.645 * 0.107, rel=0.25)


def test_members_of_a_nonlinear_problem_in_scalars_follow_the_posterior_by_quadrature():
    """Only the ratio of the two inputs is observed, so the posterior lies along a ray."""
    a, b = xr.DataArray(np.random.default_rng(0).uniform(1, 5, (2, 200)), dims=("n", "run"))
    surrogate = partwise.fit(xr.Dataset({"a": a, "b": b, "ratio": a / b}), ["a", "b"], "ratio")
    table = pd.DataFrame([{"variable": "ratio", "value": 2, "error": 0.02}])
    found = partwise.match(surrogate, table, distributions=dict.fromkeys("ab", "uniform(1, 5)"))
    assert float((found.a / found.b).mean()) == pytest.approx(2, abs=0.01)
    assert float((found.a / found.b).std()) == pytest.approx(0.02, rel=0.25)
    x, y = np.meshgrid(*[np.linspace(1, 5, 1000)] * 2)
    exact = np.average(x, weights=np.exp(-(((x / y - 2) / 0.02) ** 2) / 2))
    assert float(found.a.mean()) == pytest.approx(exact, abs=0.25)


def test_a_group_that_cannot_give_the_observation_gets_no_members():
    a, b = xr.DataArray(np.random.default_rng(0).uniform(1, 5, (2, 120)), dims=("n", "run"))
    case = xr.DataArray([0, 1] * 60, dims="run")
    data = xr.Dataset({"a": a, "b": b, "case": case, "u": a / b + 0.3 * case})
    surrogate = partwise.fit(data, ["a", "b"], "u", group_by="case")
    table = pd.DataFrame([{"variable": "u", "value": 0.35, "error": 0.02}])
    found = partwise.match(surrogate, table, draws=400)
    assert (found.case == "0").mean() > 0.95
    assert float(found.u_mean) == pytest.approx(0.35, abs=0.02)


def test_a_precise_observation_of_a_front_is_honoured():
    known, hidden = xr.DataArray(np.random.default_rng(0).normal(size=(2, 120)), dims=("n", "run"))
    behind = 0.5 + 0.1 * known + 0.05 * hidden - xr.DataArray(np.linspace(0, 1, 100), dims="x")
    data = xr.Dataset({"a": known, "s": (4 * behind).clip(0, 0.6)})
    surrogate = partwise.fit(data, "a", {"s": {"bounds": [0, 1]}}, training=LINEAR)
    for value in (0.15, 0.45):
        table = pd.DataFrame([{"variable": "s", "x": 42, "value": value, "error": 0.005}])
        found = partwise.match(surrogate, table, draws=300)
        assert float(found.s_mean[42]) == pytest.approx(value, abs=0.02)
