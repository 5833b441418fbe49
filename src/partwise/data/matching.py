"""Pairing the runs of files that lie side by side: by their labels or paths, or else by order."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from partwise.data.headers import Header
from partwise.data.labels import natural, tags, text
from partwise.errors import PartwiseError, listing

logger = logging.getLogger("partwise")


class Row(NamedTuple):
    header: Header
    number: int

    @property
    def sample(self) -> Any:
        return self.header.samples.values.flat[self.number] if self.header.samples else None


def is_lone(rows: Sequence[Row]) -> bool:
    """Whether they are one run without a label, or what all runs share."""
    return len(rows) == 1 and not (rows[0].header.samples and rows[0].header.samples.dims)


def names_of(rows: Sequence[Row]) -> list[str]:
    """Their labels or, where each has a file of its own, what tells those apart. Else positions."""
    if all(row.header.samples for row in rows):
        return [text(row.sample) for row in rows]
    if _is_named(rows):
        return tags([row.header.file for row in rows])
    return [str(place) for place in range(len(rows))]


def matched(rows: Sequence[Row], others: Sequence[Row]) -> list[Row | None]:
    """For each of `rows`, the one among `others` that is the same run."""
    names, files = (
        [names_of(rows), names_of(others)],
        [own[0].header.file for own in (rows, others)],
    )
    for own, labels in zip((rows, others), names, strict=True):
        twice = [label for label, count in Counter(labels).items() if count > 1]
        if twice and own[0].header.table:
            raise PartwiseError(
                f"{own[0].header.file} has several rows for run {twice[0]}.\nKeep one for each run."
            )
    named = [_is_named(rows), _is_named(others)]
    for numbers in (False, True):  # run-7 may be 7 elsewhere
        ours, theirs = (_keys(own, numbers) for own in names)
        if ours == theirs or (all(named) and set(ours) & set(theirs)):
            by_key = dict(zip(theirs, others, strict=True))
            return [by_key.get(key) for key in ours]
    if all(named):
        raise PartwiseError(
            f"{files[1]} labels its runs {listing(names[1], 4)}, and {files[0]} "
            f"{listing(names[0], 4)}.\nGive them the same labels."
        )
    order = [natural(name) for name in names[named[1]]]
    rising = order == sorted(order) and all(len(key) > 1 for key in order)
    if len(others) != len(rows) or not rising:
        cause = "their order is in doubt" if len(others) == len(rows) else "not both label them"
        raise PartwiseError(
            f"{files[1]} has {len(others):,} runs and {files[0]} has {len(rows):,}, and {cause}.\n"
            "Give both the same runs, numbered and in rising order, or label them in both."
        )
    logger.warning(
        f"{files[not named[1]]} does not label its runs, so they are taken to be "
        f"{listing(names[named[1]], 4)}, in that order."
    )
    return list(others)


def _is_named(rows: Sequence[Row]) -> bool:
    files = {row.header.file for row in rows}
    return all(row.header.samples for row in rows) or len(files) == len(rows) > 1


def _keys(labels: Iterable[str], numbers: bool) -> list[tuple[str, int]]:
    """Each label without leading zeros, and how often it came before."""
    keys, seen = [], Counter[str]()
    for label in labels:
        digits = re.findall(r"\d+", label)
        key = str(int(digits[0])) if len(digits) == 1 and (numbers or label.isdigit()) else label
        keys.append((key, seen[key]))
        seen[key] += 1
    return keys
