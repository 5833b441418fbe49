"""The files of a user's own problem, found without running any."""

from __future__ import annotations

import ast
import hashlib
import importlib.util
from collections.abc import Iterator
from pathlib import Path

from partwise.errors import PartwiseError


def source_file(problem: str) -> Path:
    """The file of `FILE.py:FUNCTION` or `MODULE:FUNCTION`."""
    place = problem.rpartition(":")[0]
    if place.endswith(".py"):
        file = Path(place).expanduser()
    elif not (file := Path(*place.split(".")).with_suffix(".py")).is_file():
        try:
            file = Path(getattr(importlib.util.find_spec(place), "origin", None) or file)
        except (ImportError, ValueError):
            file = Path(place)
    if not file.is_file():
        raise PartwiseError(
            f"generate.problem is {problem}, and there is no {file} in {Path.cwd()}.\n"
            "Give FILE.py:FUNCTION, with the path from there."
        )
    return file


def fingerprint(problem: str) -> str:
    """A hash of the function's file, and of what it imports from its folder or the working one."""
    first, place = source_file(problem).resolve(), problem.rpartition(":")[0]
    roots = [first.parent, Path.cwd()]
    files = [first]
    if not place.endswith(".py"):  # its packages run first, and may lie anywhere
        depth = place.count(".") + (first.name == "__init__.py")
        roots.append(first.parents[depth])
        files += [file for file in _files_of(roots[-1], place) if file != first]
    for file in files:  # the list grows as it is read
        files += [new for new in dict.fromkeys(_imported(file, roots)) if new not in files]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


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
