import importlib
import pkgutil

import hypothesis
import pytest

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


@pytest.fixture
def out_of_core(monkeypatch):
    """Shrink every memory limit, so that small data takes the paths of data larger than memory."""
    shrunk = set()
    for found in pkgutil.walk_packages(partwise.__path__, "partwise."):
        if found.name.split(".")[1] in (
            "data",
            "kle",
            "surrogate",
            "deeponet",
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
