"""The records of the files that make up a case, as far as viewers read them."""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import resfo

from partwise.data.eclipse import header
from partwise.data.eclipse.active import Shape
from partwise.data.eclipse.corner_points import LENGTHS, CornerPoints
from partwise.data.eclipse.names import is_text
from partwise.data.eclipse.records import NUMBERS, Record, Records, read, scan

Entry = tuple[str, Any]

_DUAL_POROSITY = 14  # in LOGIHEAD
_ECLIPSE_100 = 100
_NAME, _CELL = r":(?P<name>[!-9;-~]{1,99})", r":(?P<cell>\d+,\d+,\d+)"
_VECTORS = {"F": "", "G": _NAME, "W": _NAME, "B": _CELL, "C": _NAME + _CELL}
_VECTORS |= dict.fromkeys("AR", r":(?P<number>\d{1,9})")
_SUMMARY_UNITS = {"bar": "BARSA", "psi": "PSIA", "atm": "ATMA"}


def write(path: Path, content: Path | Iterable[Entry]) -> None:
    """Write a binary file from its records, or as a copy of another."""
    if isinstance(content, Path):
        shutil.copyfile(content, path)
    else:
        resfo.write(path, ((keyword.ljust(8), values) for keyword, values in content))


def words(texts: Iterable[str]) -> np.ndarray:
    return np.array([text.ljust(8).encode("ascii", "replace") for text in texts], "S")


def copy_of(main: Records) -> Path | Iterator[Entry]:
    """A file as it is, unless it is text or has local grids: those must match the restart's."""
    path = next(iter(main.values())).path
    if not is_text(path) and all(record.keyword != "LGR" for record in scan(path)):
        return Path(path)
    kept = (r for r in main.values() if r.keyword not in ("NNCL", "NNCG") and _has_values(r))
    return ((r.keyword, words(read(r)) if r.kind[0] == "C" else read(r)) for r in kept)


def egrid(grid: CornerPoints, active: np.ndarray) -> Iterator[Entry]:
    (nz, ny, nx), (x, y, xx, xy, yx, yy) = grid.shape, grid.to_map
    unit = next((word for word, (own, _) in LENGTHS.items() if own == grid.unit), "METRES")
    far = 10_000  # so that rounding the points hardly turns the axes
    yield "FILEHEAD", _items(100, {0: 3, 1: 2007})
    yield "MAPUNITS", words([unit])
    yield "MAPAXES", np.array([x + far * yx, y + far * yy, x, y, x + far * xx, y + far * xy], "f4")
    yield "GRIDUNIT", words([unit, ""])
    yield "GRIDHEAD", _items(100, {0: 1, 1: nx, 2: ny, 3: nz, 24: 1, 25: 1})
    for keyword, values in (("COORD", grid.coord), ("ZCORN", grid.zcorn)):
        yield keyword, values.read([0], 0, values.length)[0].astype("f4")
    yield "ACTNUM", active.astype("i4").ravel()
    yield "ENDGRID", np.empty(0, "i4")


def step_header(
    active: np.ndarray, system: int, phases: int, dual: bool, start: datetime, days: float
) -> Iterator[Entry]:
    """INTEHEAD, LOGIHEAD and DOUBHEAD of a report step without wells."""
    date = start + timedelta(seconds=round(days * 86400))
    known = {header.UNIT_SYSTEM: system, header.ACTIVE: active.sum(), header.PHASES: phases}
    known |= {header.HOUR: date.hour, header.MINUTE: date.minute, header.PROGRAM: _ECLIPSE_100}
    integers = _items(411, known | {header.MICROSECOND: date.second * 1_000_000})
    integers[header.SIZES] = active.shape[::-1]
    integers[header.DATE] = date.day, date.month, date.year
    doubles, first_day = np.zeros(229), start.toordinal()
    doubles[[0, header.START_DAY, header.DAY]] = days, first_day, first_day + days
    yield "INTEHEAD", integers
    yield "LOGIHEAD", _items(121, {_DUAL_POROSITY: dual}) > 0
    yield "DOUBHEAD", doubles


def is_vector(key: str) -> bool:
    """Whether `smspec` can name it."""
    return _parts(key) is not None


def smspec(units: Mapping[str, str], shape: Shape, start: datetime) -> Iterator[Entry]:
    """The description of TIME, and then of these vectors."""
    nz, ny, nx = shape
    rows = [("TIME", ":+:+:+:+", 0, "DAYS")]
    for key, unit in units.items():
        parts = _parts(key) or {}
        number = int(parts.get("number", 0))
        if "cell" in parts:
            i, j, k = map(int, parts["cell"].split(","))
            number = i + nx * (j - 1 + ny * (k - 1))
        unit = _SUMMARY_UNITS.get(unit, unit.upper())[:8]
        rows.append((parts["keyword"], parts.get("name", ":+:+:+:+"), number, unit))
    keywords, names, numbers, spellings = zip(*rows, strict=True)
    yield "DIMENS", np.array([len(rows), nx, ny, nz, 0, -1], "i4")
    yield "KEYWORDS", words(keywords)
    yield "WGNAMES" if max(map(len, names)) <= 8 else "NAMES", words(names)
    yield "NUMS", np.array(numbers, "i4")
    yield "UNITS", words(spellings)
    clock = (start.hour, start.minute, start.second * 1_000_000)
    yield "STARTDAT", np.array([start.day, start.month, start.year, *clock], "i4")


def unsmry(table: np.ndarray) -> Iterator[Entry]:
    """A report step for each row."""
    for number, row in enumerate(table.astype("f4")):
        yield "SEQHDR", np.zeros(1, "i4")
        yield "MINISTEP", np.array([number], "i4")
        yield "PARAMS", row


def _has_values(record: Record) -> bool:
    return record.length > 0 or record.kind in NUMBERS


def _parts(key: str) -> dict[str, str] | None:
    if key[:1] not in _VECTORS:
        return None
    match = re.fullmatch(r"(?P<keyword>[A-Z0-9_+-]{2,8})" + _VECTORS[key[0]], key)
    return match.groupdict() if match else None


def _items(size: int, known: Mapping[int, int]) -> np.ndarray:
    items = np.zeros(size, "i4")
    items[list(known)] = list(known.values())
    return items
