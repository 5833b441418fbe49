import fcntl
import importlib
import pkgutil
import subprocess
import sys

import hypothesis
import pytest
from projects import Project, wait_for

import partwise

hypothesis.settings.register_profile(
    "quick", derandomize=True, max_examples=25, deadline=None, database=None
)
hypothesis.settings.load_profile("quick")

TINY = {
    "TILE_VALUES": 400,
    "CACHE_VALUES": 100,
    "_HELD_VALUES": 200,
    "_FEWEST_COLUMNS": 3,
    "_PCA_UP_TO": 0,
    "_WHOLE_VALUES": 8000,
    "_BLOCK_VALUES": 2000,
    "_LOADED_BYTES": 0,
    "_MAP_ABOVE_BYTES": 0,
}


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=2, help="runs to kill at random moments")
    parser.addoption("--histories", type=int, default=1, help="random sequences of edits to try")
    parser.addoption("--long", action="store_true", help="also run the tests marked long")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("long"):
        pytest.skip("takes long: give --long")


@pytest.fixture(scope="session")
def finished(tmp_path_factory, worker_id):
    """A small project that has been run once, for all workers. Copy it before changing anything."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "finished"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            Project.made(folder).run()
    return Project(folder)


@pytest.fixture(scope="session")
def scheduler(tmp_path_factory):
    """The file of a dask scheduler with two workers: three processes, in a folder of their own."""
    from distributed import Client

    folder = tmp_path_factory.mktemp("dask")
    common = ["--host=127.0.0.1", "--no-dashboard", f"--scheduler-file={folder / 'dask.json'}"]
    commands = [
        ["scheduler", "--port=0", "--dashboard-address=127.0.0.1:0"],
        *[["worker", "--nthreads=1", "--no-nanny", "--dashboard-address=127.0.0.1:0"]] * 2,
    ]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *words, *common], cwd=folder)
        for words in commands
    ]
    try:
        wait_for((folder / "dask.json").exists)
        with Client(scheduler_file=str(folder / "dask.json"), set_as_default=False) as client:
            client.wait_for_workers(2, 120)
        yield str(folder / "dask.json")
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def out_of_core(monkeypatch):
    """Shrink every memory limit, so that small data takes the paths of data larger than memory."""
    shrunk = set()
    for found in pkgutil.walk_packages(partwise.__path__, "partwise."):
        if found.name.split(".")[1] in (
            "data",
            "kle",
            "features",
            "surrogate",
            "deeponet",
            "corrector",
            "calibration",
            "evaluation",
            "storage",
        ):
            module = importlib.import_module(found.name)
            for name in TINY.keys() & vars(module).keys():
                monkeypatch.setattr(module, name, TINY[name])
                shrunk.add(name)
    assert shrunk == TINY.keys()


@pytest.fixture(params=["in memory", "out of core"])
def any_size(request):
    if request.param == "out of core":
        request.getfixturevalue("out_of_core")
