from pathlib import Path

import pytest


@pytest.fixture
def values():
    """Reads a variable whole."""

    def read(source, name):
        array = source.array(name)
        return array.read({}, array.dims)

    return read


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data, which is not distributed."""
    folder = Path(__file__).parents[4] / "shared"
    if not (folder / "data" / "eclipse").is_dir():
        pytest.skip("there is no shared folder")
    return folder
