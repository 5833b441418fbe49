import sys

import numpy as np
import pytest
import xarray as xr

from partwise import PartwiseError
from partwise.config.reading import parse_config
from partwise.generators.problems import PROBLEMS
from partwise.generators.writing import write_samples
from partwise.schema.dataset import Generate
from partwise.workflow.plan import Plan

OWN = """
import numpy as np, xarray as xr
from shapes_of_mine import bump

def decay(rng, rate=1.0):
    x, height = np.linspace(0, 1, 5), rng.uniform(1, 2)
    u = height * bump(x) * np.exp(-rate)
    return xr.Dataset({"height": height, "u": ("x", u, {"units": "m"})}, {"x": x})

def ragged(rng):
    return xr.Dataset({"u": ("x", np.ones(rng.integers(1, 99)))})

def broken(rng):
    return 1 / 0

def odd(rng, kind="f2"):
    grid = xr.DataArray(rng.random((2, 3)), {"y": [0.0, 1], "x": [0.0, 1, 2]}, attrs={"a": None})
    u = grid.astype(kind).stack(cell=["y", "x"])
    return xr.Dataset({"u": u, "rock": np.array(rng.choice(["sand", "mudstone"]), object)})

def plain(rng):
    return np.ones(3)
"""


@pytest.fixture
def generated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "mine.py").write_text(OWN)
    (tmp_path / "shapes_of_mine.py").write_text("def bump(x): return x * (1 - x)\n")

    def generate(problem, numbers, seed=0, **settings):
        write_samples(Generate(problem, settings=settings), numbers, seed, tmp_path / "runs.nc")
        return xr.load_dataset(tmp_path / "runs.nc")

    return generate


@pytest.mark.parametrize(
    ("problem", "sizes"),
    [
        ("antiderivative", {"time": 100}),
        ("diffusion-reaction", {"time": 101, "x": 100}),
        ("heat", {"y": 32, "x": 32}),
        ("mine.py:decay", {"x": 5}),
    ],
)
def test_a_sample_depends_on_the_seed_and_its_number_alone(generated, problem, sizes):
    many = generated(problem, range(40))
    assert many.u.sizes == {"sample": 40, **sizes}
    xr.testing.assert_identical(many.sel(sample=[37, 38]), generated(problem, range(37, 39)))
    assert not np.allclose(many.u[:2], generated(problem, range(2), seed=1).u)


@pytest.mark.parametrize(
    ("problem", "settings", "lengths"),
    [
        ("antiderivative", {"times": 20}, {"time": 0.2}),
        ("diffusion-reaction", {"points": 20, "times": 4}, {"x": 0.2}),
        ("heat", {"points": 10}, {"y": 0.15, "x": 0.1}),
        ("antiderivative", {"times": 20, "length_scale": 0.4, "variance": 3}, {"time": 0.4}),
    ],
)
def test_inputs_have_the_stated_covariance(problem, settings, lengths):
    samples = PROBLEMS[problem].settings(**settings)([np.random.default_rng(0)] * 10_000)
    values = next(iter(samples.variables.values()))[1].reshape(10_000, -1)
    values = np.log(values) if problem == "heat" else values
    axes = np.meshgrid(*(samples.coords[d] / lengths[d] for d in lengths), indexing="ij")
    distances = sum(np.subtract.outer(axis.ravel(), axis.ravel()) ** 2 for axis in axes)
    moments = values.T @ values / len(values) / settings.get("variance", 1)
    np.testing.assert_allclose(moments, np.exp(-distances / 2), atol=0.06)


@pytest.mark.parametrize("problem", ["mine.py:decay", "mine:decay"])
def test_a_users_function_gets_its_settings(generated, problem):
    runs = generated(problem, range(3), rate=2.0)
    xr.testing.assert_allclose(runs.u, runs.height * runs.x * (1 - runs.x) * np.exp(-2))
    assert runs.u.units == "m"


def test_text_half_precision_and_stacked_cells_are_stored(generated):
    runs = generated("mine.py:odd", range(8))
    assert set(runs.rock.values) == {"sand", "mudstone"}
    assert (runs.u.dims, runs.x.values.tolist()) == (("sample", "cell"), [0, 1, 2] * 2)


def planned(problem="mine.py:decay", **generate):
    described = {"inputs": "height", "outputs": "u"}
    raw = {"datasets": {"d": {"generate": {"problem": problem, **generate}, **described}}}
    jobs = Plan(parse_config(raw, "config")).jobs
    return {path for path, job in jobs.items() if job.rule == "generate"}


def test_an_edit_of_a_users_function_or_of_what_it_imports_makes_new_data(generated, tmp_path):
    before = planned(samples=80)
    assert len(before) == 8
    assert before < planned(samples=90, batch=10)
    (tmp_path / "shapes_of_mine.py").write_text("def bump(x): return x\n")
    assert not before & planned(samples=80)


@pytest.mark.parametrize(
    "line",
    [
        "from .rates import R",
        "from . import rates",
        "import pack.rates",
        "from pack.rates import *",
    ],
)
def test_an_edit_within_a_package_makes_new_data(generated, tmp_path, line):
    (tmp_path / "pack").mkdir()
    (tmp_path / "pack/problem.py").write_text(line)
    plans = []
    for rate in (1, 2):
        (tmp_path / "pack/rates.py").write_text(f"R = {rate}")
        plans.append(planned("pack.problem:decay", samples=8))
    assert not plans[0] & plans[1]


@pytest.mark.parametrize(
    ("problem", "settings", "message"),
    [
        ("mine.py:broken", {}, r"mine.py, line 14: ZeroDivisionError"),
        ("mine.py:decai", {}, r"no function decai.\nDid you mean decay"),
        ("mine.py:decay", {"rat": 1}, r"unexpected keyword argument 'rat'"),
        ("mine.py:ragged", {}, r"differ in their variables, sizes or coordinates"),
        ("mine.py:odd", {"kind": "c8"}, r"u holds complex64"),
        ("mine.py:plain", {}, r"returned ndarray"),
        ("lost.py:decay", {}, r"there is no lost.py"),
        ("lost.module:decay", {}, r"there is no lost.module"),
        ("diffusion-reaction", {"reaction": 1000}, r"grows without bound"),
    ],
)
def test_a_problem_that_fails_is_named(generated, problem, settings, message):
    with pytest.raises(PartwiseError, match=message):
        generated(problem, range(5), **settings)


@pytest.mark.parametrize(
    ("generate", "message"),
    [
        ({"problem": "heet"}, "Did you mean heat"),
        ({"problem": "heat", "settings": {"point": 8}}, "settings.point is not a known key"),
        ({"problem": "heat", "settings": {"points": 1}}, "settings.points is 1, but should be"),
        ({}, "samples must be given"),
    ],
)
def test_bad_settings_are_refused_with_the_config(generate, message):
    with pytest.raises(PartwiseError, match=message):
        planned(**generate)
