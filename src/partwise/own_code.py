"""A user's own function: its files, which are found without running any, and its import."""

import ast
import hashlib
import importlib.util
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from partwise.errors import PartwiseError, suggestion


def source_file(function: str) -> Path:
    """The file of `FILE.py:FUNCTION` or `MODULE:FUNCTION`."""
    place = function.rpartition(":")[0]
    if place.endswith(".py"):
        file = Path(place).expanduser()
    elif not (file := Path(*place.split(".")).with_suffix(".py")).is_file():
        try:
            file = Path(getattr(importlib.util.find_spec(place), "origin", None) or file)
        except ImportError, ValueError:
            file = Path(place)
    if not file.is_file():
        raise PartwiseError(
            f"{function} is named, and there is no {file} in {Path.cwd()}.\n"
            "Give FILE.py:FUNCTION, with the path from there."
        )
    return file


def fingerprint(function: str) -> str:
    """A hash of the function's file, and of what it imports from its folder or the working one."""
    first, place = source_file(function).resolve(), function.rpartition(":")[0]
    roots = [first.parent, Path.cwd()]
    files = [first]
    if not place.endswith(".py"):  # its packages run first, and may lie anywhere
        depth = place.count(".") + (first.name == "__init__.py")
        roots.append(first.parents[depth])
        files += [file for file in _files_of(roots[-1], place) if file != first]
    for file in files:  # the list grows as it is read
        files += [new for new in dict.fromkeys(_imported(file, roots)) if new not in files]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


def own_function(function: str, signature: str) -> Callable[..., Any]:
    """Run its file. Its errors become messages, which say that it takes `signature`."""
    file, (place, _, name) = source_file(function), function.rpartition(":")
    script = place.endswith(".py")
    sys.path[:0] = [str(file.parent.resolve()), str(Path.cwd())] if script else [str(Path.cwd())]

    def guarded(call: Any, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            return call(*arguments, **keywords)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f.lineno for f in frames if Path(f.filename).resolve() == file.resolve()]
            raise PartwiseError(
                f"{file}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}"
                f"\nCorrect {name}, which is called as {name}({signature})."
            ) from None

    found = (
        guarded(runpy.run_path, str(file))
        if script
        else vars(guarded(importlib.import_module, place))
    )
    if not callable(found.get(name)):
        functions = [key for key, value in found.items() if callable(value)]
        raise PartwiseError(f"{file} has no function {name}.\n{suggestion(name, functions)}")
    return partial(guarded, found[name])


def _imported(file: Path, roots: list[Path]) -> Iterator[Path]:
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise PartwiseError(f"{file}, line {error.lineno}: {error.msg}.\nCorrect it.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for root in file.parents[level - 1 : level] if level else roots:
                for alias in node.names:
                    yield from _files_of(root, f"{package}.{alias.name}".lstrip("."))


def _files_of(root: Path, name: str) -> Iterator[Path]:
    """Those that importing a dotted name from `root` may run."""
    for part in name.split("."):
        root /= part
        yield from (f for f in (root.with_name(f"{part}.py"), root / "__init__.py") if f.is_file())
