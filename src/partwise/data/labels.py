"""Labels of runs and values of groups, which compare as text."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from partwise.errors import listing


def text(value: Any) -> str:
    """A value as text, so that 2, 2.0 and "2" are one."""
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, bool | np.bool_ | float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def natural(label: str) -> list[int | str]:
    """A sort key that puts run 2 before run 10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", label))]


def is_number(label: str) -> bool:
    """Whether the label would come back unchanged from an integer."""
    return bool(re.fullmatch(r"0|[1-9][0-9]{0,17}", label))


def tags(paths: Sequence[str]) -> list[str]:
    """What tells each path from the others: `7` of `run-7/out-7.nc`, or `low` of `low/out.nc`."""
    split = [re.findall(r"\d+|[^\W\d_]+", path) for path in paths]
    if len({len(words) for words in split}) > 1:
        parts = [path.split("/") for path in paths]
        start, end = _shared(parts), _shared([own[::-1] for own in parts])
        return ["/".join(own[start : len(own) - end]) for own in parts]
    columns = [own for own in dict.fromkeys(zip(*split, strict=True)) if len(set(own)) > 1]
    return ["-".join(words) for words in zip(*columns, strict=True)] or [*paths]


def _shared(parts: list[list[str]]) -> int:
    """How many first parts all paths have in common."""
    columns = zip(*parts, strict=False)
    return len([*takewhile(lambda own: len(set(own)) == 1, columns)])


def or_exclude(excluded: Iterable[str], labels: list[str]) -> str:
    """The end of a message: the line of config that leaves these runs out as well."""
    words = [w if is_number(w) else f'"{w}"' for w in dict.fromkeys([*excluded, *labels])]
    runs = "the run" if len(set(labels)) == 1 else "the runs"
    return f"or leave {runs} out with exclude: [{listing(words, 200)}]."
