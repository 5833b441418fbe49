"""A run's properties, as the keywords of its GRDECL files assign and change them in turn."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from partwise.data.eclipse.active import Shape
from partwise.data.eclipse.deck import AS_ARRAYS, OPERATIONS, SYSTEM_NAMES, Statement, statements
from partwise.data.eclipse.header import sizes
from partwise.data.eclipse.records import numbers_in, opened
from partwise.data.tiles import Window, everything, shape_of, size_of
from partwise.errors import PartwiseError
from partwise.storage import stored

MOST_CELLS = 1 << 28  # N*value lets a few bytes claim any size, and a keyword is read whole

_SETTINGS = ("SPECGRID", "DIMENS", "MAPAXES", "MAPUNITS", "GRIDUNIT", "COORD", "ZCORN")
_ONE_BY_DEFAULT = re.compile(r"ACTNUM|NTG|MULT(PV|[XYZ]-?)")
_ARITHMETIC: dict[str, Any] = {
    "ADD": np.add,
    "MULTIPLY": np.multiply,
    "MINVALUE": np.maximum,
    "MAXVALUE": np.minimum,
}


class Edit(NamedTuple):
    target: str
    box: Window
    statement: Statement


@dataclass(frozen=True)
class Deck:
    shape: Shape
    settings: dict[str, Statement]
    edits: list[Edit]

    @property
    def properties(self) -> list[str]:
        return list(dict.fromkeys(edit.target for edit in self.edits))

    def values(self, keyword: str, before: int | None = None) -> np.ndarray:
        """A property after all edits, or after the first `before`. NaN where none gives it."""
        if keyword in self.settings:
            return self.settings[keyword].numbers()
        values = np.full(self.shape, 1.0 if _ONE_BY_DEFAULT.fullmatch(keyword) else np.nan)
        for number, (target, box, statement) in enumerate(self.edits[:before]):
            if target != keyword:
                continue
            if statement.keyword == "COPY":
                values[box] = self.values(statement.items()[0].upper(), number)[box]
            elif statement.keyword == "EQUALS":
                values[box] = _operand(statement)
            elif statement.keyword in _ARITHMETIC:
                values[box] = _ARITHMETIC[statement.keyword](values[box], _operand(statement))
            else:
                given = statement.numbers().reshape(shape_of(box))
                np.copyto(values[box], given, where=~np.isnan(given))
        return values


@stored
@dataclass(frozen=True)
class DeckValues:
    """A keyword of GRDECL files, which are read again for its values."""

    paths: tuple[str, ...]
    shape: Shape
    keyword: str
    length: int

    def read(self, steps: Sequence[int], start: int, stop: int) -> np.ndarray:
        return _values(self, _stamps(self.paths))[None, start:stop]


def read_deck(paths: Sequence[str], shape: Shape | None) -> Deck:
    files = [list(statements(path)) for path in paths]
    settings = {s.keyword: s for own in files for s in own if s.keyword in _SETTINGS + SYSTEM_NAMES}
    if given := settings.get("SPECGRID") or settings.get("DIMENS"):
        shape = tuple(_integers(given, [*given.items(), "", "", ""][:3], [0, 0, 0])[::-1])
        if min(shape) < 1 or math.prod(shape) > MOST_CELLS:
            raise given.refusal(f"claims {sizes(shape)} cells, and the limit is {MOST_CELLS:,}")
    if shape is None:
        raise PartwiseError(
            f"{paths[0]} does not give the grid's size.\nAdd SPECGRID or DIMENS, as NX NY NZ /."
        )
    edits: list[Edit] = []
    for own in files:
        earlier = {edit.target: edit.statement.path for edit in edits}
        for edit in _edits([s for s in own if s.keyword not in settings], shape):
            _check(edit, {edit.target for edit in edits})
            if edit.statement.keyword in earlier and edit.box == everything(shape):
                raise edit.statement.refusal(
                    f"is also in {earlier[edit.target]}, as if these were files of two runs",
                    "Put {sample} in the pattern, where the runs' names differ.",
                )
            edits.append(edit)
    return Deck(tuple(shape), settings, edits)


def _edits(own: list[Statement], shape: Shape) -> Iterator[Edit]:
    box = last = everything(shape)
    for statement in own:
        if statement.keyword == "ENDBOX":
            box = everything(shape)
        elif statement.keyword == "BOX":
            box = _box(statement, statement.items(), everything(shape), shape)
        elif statement.keyword in OPERATIONS:
            items = statement.items()
            if len(items) < 2 or not all(items[:2]):
                raise statement.refusal("needs two items in each record")
            last = _box(statement, items[2:], box if statement.first else last, shape)
            yield Edit(items[statement.keyword == "COPY"].upper(), last, statement)
        else:
            yield Edit(statement.keyword, box, statement)


def _check(edit: Edit, known: set[str]) -> None:
    statement = edit.statement
    if statement.keyword in OPERATIONS:
        needed = statement.items()[0].upper()
        if statement.keyword != "EQUALS" and not (
            needed in known or _ONE_BY_DEFAULT.fullmatch(needed)
        ):
            raise statement.refusal(f"uses {needed}, which no earlier keyword gives", AS_ARRAYS)
    elif not re.match(rb"\s*[\d.+-]", statement.body):
        raise statement.unsupported()
    elif (count := statement.count()) != size_of(edit.box):
        raise statement.refusal(
            f"has {count:,} values, not one for each of {sizes(shape_of(edit.box))} cells",
            "Check the grid's size, or remove the keyword if it is no property of cells.",
        )


def _box(statement: Statement, items: list[str], current: Window, shape: Shape) -> Window:
    if not any(items):
        return current
    items = [*items, *[""] * 6][:6]
    limits, otherwise = (
        _integers(statement, items, [n for part in box[::-1] for n in (part.start + 1, part.stop)])
        for box in (current, everything(shape))
    )
    if limits != otherwise:
        raise statement.refusal("leaves out limits of a box, which simulators fill in differently")
    box = tuple(slice(limits[n] - 1, limits[n + 1]) for n in (4, 2, 0))
    if not all(0 <= part.start < part.stop <= size for part, size in zip(box, shape, strict=True)):
        raise statement.refusal(f"has a box that is empty, or outside the {sizes(shape)} cells")
    return box


def _integers(statement: Statement, items: list[str], defaults: list[int]) -> list[int]:
    try:
        return [int(item or default) for item, default in zip(items, defaults, strict=True)]
    except ValueError:
        raise statement.refusal(f"needs whole numbers, not {' '.join(items)}") from None


def _operand(statement: Statement) -> float:
    word = statement.items()[1]
    try:
        return float(numbers_in(word.encode())[0])
    except ValueError:
        raise statement.refusal(f"needs a number, not {word}") from None


def _stamps(paths: Sequence[str]) -> tuple[tuple[int, int], ...]:
    stamps = []
    for path in paths:
        with opened(path):
            status = Path(path).stat()
        stamps.append((status.st_mtime_ns, status.st_size))
    return tuple(stamps)


@lru_cache(2)  # the geometry's variables all need COORD and ZCORN
def _values(source: DeckValues, stamps: object) -> np.ndarray:
    return read_deck(source.paths, source.shape).values(source.keyword).reshape(-1)
