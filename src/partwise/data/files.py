"""From the config's `files` to paths and the labels that they give."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from partwise.config.data_schema import Dataset
from partwise.data.labels import natural
from partwise.errors import PartwiseError

SAMPLE = "{sample}"


@dataclass(frozen=True)
class File:
    path: str
    label: str | None  # what {sample} matched


def find_files(patterns: Iterable[str]) -> list[File]:
    """The files that the patterns name, each once, in the order given."""
    found: dict[str, File] = {}
    for pattern in patterns:
        matches = _matches(str(Path(pattern).expanduser()))
        if not matches:
            raise PartwiseError(
                f"{pattern}: no such file in {Path.cwd()}.\n"
                f"Give a netCDF file, or a pattern such as runs/{SAMPLE}/output.nc."
            )
        found |= {file.path: file for file in sorted(matches, key=lambda file: natural(file.path))}
    return list(found.values())


def files_read(dataset: Dataset) -> list[tuple[str, os.stat_result]]:
    """Every file of the user's that the data set's values may come from."""
    return [(file.path, Path(file.path).stat()) for file in find_files(dataset.files)]


def may_have_steps(dataset: Dataset) -> bool:
    """Whether an output may have a time axis, as far as that shows without opening a file."""
    return bool(dataset.time_dim)


def _matches(pattern: str) -> list[File]:
    if Path(pattern).is_file():
        return [File(pattern, None)]
    wild, expression = "", ""
    for part in re.split(r"(\{sample\}|\*+)", pattern):
        if part == SAMPLE:
            expression += "(?P=label)" if "(?P<label>" in expression else "(?P<label>[^/]+)"
        else:
            expression += "[^/]*" if "*" in part else re.escape(part)
        wild += "*" if part == SAMPLE or "*" in part else glob.escape(part)
    matches = (re.fullmatch(expression, path) for path in glob.glob(wild))  # noqa: PTH207
    return [File(m[0], m.groupdict().get("label")) for m in matches if m and Path(m[0]).is_file()]
