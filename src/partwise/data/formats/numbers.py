"""Numbers as people and spreadsheets write them in a table."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from partwise.errors import PartwiseError

_AS_GROUP = "Write a plain number or, if it names a kind of run, use the column as group_by."
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_TRUTHS = {"true": "1", "false": "0"}
_PLAIN = str.maketrans({"\N{MINUS SIGN}": "-", "d": "e", "D": "e", "E": "e"})
_SPACED = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(\D|$))")


def _numeral(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}(\{thousands}\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}(\{decimal}\d*)?|\{decimal}\d+)(e[+-]?\d+)?", re.ASCII)


_BY_MARK = {".": _numeral(".", ","), ",": _numeral(",", ".")}


class Cell(NamedTuple):
    text: str
    place: str


def is_blank(text: str) -> bool:
    return text.lower() in _BLANKS


def is_numeral(text: str) -> bool:
    return bool(_marks(text))


def _plain(text: str) -> str:
    return _SPACED.sub("", _TRUTHS.get(text.lower(), text).translate(_PLAIN))


def _marks(text: str) -> list[str]:
    """The decimal marks under which this is a number."""
    plain = _plain(text)
    return [mark for mark, numeral in _BY_MARK.items() if numeral.fullmatch(plain)]


def decimal_mark(cells: Iterable[Cell]) -> str | None:
    """The table's decimal mark, if any of its numbers shows it."""
    shown = [marks[0] for cell in cells if len(marks := _marks(cell.text)) == 1]
    return max(".,", key=shown.count) if shown else None


def numbers(name: str, column: list[Cell], mark: str | None, remedy: str = _AS_GROUP) -> np.ndarray:
    """A column's values, with NaN in its empty cells. They are integers if all are written so."""
    values = []
    for text, place in column:
        plain = _plain(text)
        if is_blank(text):
            values.append(np.nan)
        elif mark is None and "," in plain and is_numeral(text):
            raise PartwiseError(
                f"{place}: {name} is {text}, where the comma may mark decimals or thousands.\n"
                "Write numbers with a decimal point, and no mark for thousands."
            )
        elif (mark or ".") in _marks(text):
            values.append(float(plain.replace("." if mark == "," else ",", "").replace(",", ".")))
        else:
            raise PartwiseError(
                f"{place}: {name} is {text[:40]!r}, which is not a number"
                f"{f' with {mark!r} for decimals, like the others' if is_numeral(text) else ''}.\n"
                + remedy
            )
    whole = all(re.fullmatch(r"[+-]?\d{1,15}", _plain(cell.text)) for cell in column)
    return np.array(values, int if whole else float)
