"""Hashes of settings, of files and of the code that a step runs, which Snakemake does not see."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from partwise.storage import encode
from partwise.workflow.layout import PACKAGE

_OWN_IMPORT = re.compile(r"^\s*from partwise([\w.]*) import ([\w, ]*)", re.MULTILINE)
_IMPORT = re.compile(r"^\s*(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?:$| as |  #))", re.M)


def hashed(value: Any) -> str:
    return hashlib.sha256(json.dumps(encode(value), sort_keys=True).encode()).hexdigest()[:16]


def files_fingerprint(files: Iterable[tuple[str, os.stat_result]]) -> str:
    return hashed([(path, stat.st_size, stat.st_mtime_ns) for path, stat in files])


@cache
def code_fingerprint(step: str) -> str:
    """Covers the step's module, all of partwise that it imports, and their templates."""
    return hashlib.sha256(b"".join(_read(file)[0] for file in _sources(step))).hexdigest()


def imports(step: str) -> set[str]:
    """The top-level modules that those files import."""
    return {module for file in _sources(step) for module in _read(file)[2]}


def _sources(step: str) -> list[Path]:
    found: set[Path] = set()
    waiting = [PACKAGE / "steps" / f"{step}.py"]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _read(file)[1]
    return sorted(found)


@cache
def _read(file: Path) -> tuple[bytes, list[Path], set[str]]:
    """A file's hash, the files that it uses, and the modules that it imports."""
    source = file.read_bytes()
    used = list(file.parent.glob(f"{file.stem}.html"))
    for module, names in _OWN_IMPORT.findall(source.decode()):
        path = PACKAGE.joinpath(*module.split("."))
        used += [path.with_suffix(".py"), *(path / f"{n.strip()}.py" for n in names.split(","))]
    modules = set(map("".join, _IMPORT.findall(source.decode())))
    return hashlib.sha256(source).digest(), [path for path in used if path.is_file()], modules
