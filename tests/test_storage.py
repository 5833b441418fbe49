import importlib
import json
import pkgutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import partwise
from partwise import PartwiseError, storage

plain = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.slices(9)
)
trees = st.recursive(
    plain,
    lambda inner: st.lists(inner).map(tuple) | st.dictionaries(st.just("$") | st.text(), inner),
    max_leaves=8,
)


@given(trees)
def test_any_value_comes_back_from_json(value):
    assert storage.decode(json.loads(json.dumps(storage.encode(value)))) == value


def test_a_failed_write_leaves_what_was_there(tmp_path):
    storage.save({"a": np.arange(3)}, tmp_path / "kept")
    with pytest.raises(ValueError, match="pickle"):
        storage.save({"a": np.array([object()])}, tmp_path / "kept")
    assert storage.load(tmp_path / "kept")["a"].tolist() == [0, 1, 2]
    assert [path.name for path in tmp_path.iterdir()] == ["kept"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda p: (p / "arrays/0.npy").unlink(), "is damaged"),
        (lambda p: (p / "arrays/0.npy").write_bytes(b""), "is damaged"),
        (lambda p: np.save(p / "arrays/0.npy", np.array([print])), "is damaged"),
        (
            lambda p: (p / "manifest.json").write_text(
                '{"format_version": 1, "content": {"$": "Popen"}}'
            ),
            "is damaged",
        ),
        (lambda p: (p / "manifest.json").write_text('{"format_version": 99}'), "Upgrade partwise"),
        (lambda p: None, "is not a surrogate"),
    ],
)
def test_only_whole_surrogates_of_plain_data_load(tmp_path, damage, message):
    storage.save({"a": np.arange(3)}, tmp_path / "model")
    damage(tmp_path / "model")
    with pytest.raises(PartwiseError, match=message):
        partwise.load(tmp_path / "model")


def test_a_process_that_imported_nothing_else_finds_every_stored_class():
    for found in pkgutil.walk_packages(partwise.__path__, "partwise."):
        if found.name.count(".") > 1:
            importlib.import_module(found.name)
    code = "import sys, partwise.storage as s; print(*(s._class(n).__name__ for n in sys.argv[1:]))"
    names = sorted(storage._CLASSES)
    assert storage._homes() == {name: own.__module__ for name, own in storage._CLASSES.items()}
    assert subprocess.check_output([sys.executable, "-c", code, *names], text=True).split() == names
