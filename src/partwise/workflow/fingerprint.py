"""A hash of the code that a step runs. Snakemake itself does not see library code change."""

from __future__ import annotations

import hashlib
import re
from functools import cache
from pathlib import Path

from partwise.workflow.layout import PACKAGE

_IMPORT = re.compile(r"^\s*from partwise([\w.]*) import ([\w, ]*)", re.MULTILINE)


@cache
def code_fingerprint(step: str) -> str:
    """Covers the step's module, all of partwise that it imports, and their templates."""
    found: set[Path] = set()
    waiting = [PACKAGE / "steps" / f"{step}.py"]
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _read(file)[1]
    return hashlib.sha256(b"".join(_read(file)[0] for file in sorted(found))).hexdigest()


@cache
def _read(file: Path) -> tuple[bytes, list[Path]]:
    """A file's hash, and the files that it uses."""
    source = file.read_bytes()
    used = list(file.parent.glob(f"{file.stem}.html"))
    for module, names in _IMPORT.findall(source.decode()):
        path = PACKAGE.joinpath(*module.split("."))
        used += [path.with_suffix(".py"), *(path / f"{n.strip()}.py" for n in names.split(","))]
    return hashlib.sha256(source).digest(), [path for path in used if path.is_file()]
