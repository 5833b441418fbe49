"""The keywords of GRDECL files, in their order, with their items still as text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from partwise.data.eclipse.records import numbers_in, opened
from partwise.data.eclipse.units import SYSTEMS
from partwise.errors import PartwiseError

OPERATIONS = ("EQUALS", "COPY", "ADD", "MULTIPLY", "MINVALUE", "MAXVALUE")
SYSTEM_NAMES = tuple(SYSTEMS.values())
AS_ARRAYS = "Export the properties as plain arrays, or give the EGRID and INIT files of a dry run."

_BARE = {"ECHO", "NOECHO", "RUNSPEC", "GRID", "INIT", "NEWTRAN", "OLDTRAN", "NONNC"}
_LISTS = {*OPERATIONS, "FAULTS"}  # records, up to an empty one
_INERT = {*_BARE, "FAULTS", "PINCH", "COORDSYS", "GDORIENT", "GRIDFILE", "FILEUNIT"}
_NOT_APPLIED = ("OPERATE", "COPYBOX", "COPYREG", "ADDREG", "EQUALREG", "MULTIREG", "MULTFLT")
_QUOTED = re.compile(rb"'[^'\n]*'|--[^\n]*")
_KEYWORD = re.compile(rb"\s*([A-Za-z][\w+-]*)(?=\s|$)")
_RECORD = re.compile(rb"((?:[^/']+|'[^'\n]*')*+)/[^\n]*")  # the rest of the line is a comment
_REPEAT = re.compile(rb"(?<!\S)(\d+)\*(\S*)")
_MOST_ITEMS = 100
_DEEPEST = 16


@dataclass(frozen=True)
class Statement:
    """A keyword and one record of it."""

    path: str
    keyword: str
    body: bytes = b""
    first: bool = True

    def refusal(self, cause: str, remedy: str = "Correct the file.") -> PartwiseError:
        return PartwiseError(f"{self.path}: {self.keyword} {cause}.\n{remedy}")

    def unsupported(self) -> PartwiseError:
        return self.refusal("is a keyword that partwise does not apply", AS_ARRAYS)

    def items(self) -> list[str]:
        """The words of a short record. One that is left to its default is empty."""
        items = []
        for word in re.findall(rb"'[^']*'|[^\s']+", self.body):
            repeat = _REPEAT.fullmatch(word)
            count, word = (min(int(repeat[1]), _MOST_ITEMS), repeat[2]) if repeat else (1, word)
            items += [word.strip(b"'").strip().decode(errors="replace")] * count
        return items

    def count(self) -> int:
        repeats = _REPEAT.findall(self.body) if b"*" in self.body else []
        return len(self.body.split()) + sum(int(count) - 1 for count, _ in repeats)

    def numbers(self) -> np.ndarray:
        """The values of a long record, with NaN for those left to their default."""
        try:
            if b"*" not in self.body:
                return numbers_in(self.body)
            words = [word.rpartition(b"*") for word in self.body.split()]
            values = numbers_in(b" ".join(value or b"nan" for _, _, value in words))
            return values.repeat([int(count or 1) for count, _, _ in words])
        except ValueError as error:
            word = str(error).rpartition(": b")[2][:40]
            raise self.refusal(f"holds {word}, which is not a number") from None


def statements(path: str, folder: Path | None = None, depth: int = 0) -> Iterator[Statement]:
    """Those that bear on cells' values, with included files in their place."""
    folder = folder or Path(path).parent
    with opened(path) as stream:
        text = stream.read().removeprefix(b"\xef\xbb\xbf")
    text = _QUOTED.sub(lambda match: match[0] if match[0][:1] == b"'" else b"", text)
    position, keyword = 0, ""
    while match := _KEYWORD.match(text, position):
        keyword, position = match[1].decode().upper(), match.end()
        if keyword == "END":
            return
        if keyword in (*SYSTEM_NAMES, "ENDBOX"):
            yield Statement(path, keyword)
            continue
        first = True
        while keyword not in _BARE and (first or keyword in _LISTS):
            if not (record := _RECORD.match(text, position)):
                raise Statement(path, keyword).refusal(
                    "has no closing /", "Add it or, if the file was cut short, export it again."
                )
            statement, position = Statement(path, keyword, record[1], first), record.end()
            first = False
            if keyword in _LISTS and not record[1].strip():
                break
            if keyword == "INCLUDE":
                if depth == _DEEPEST or not statement.items():
                    raise statement.refusal("names no file, or files that include each other")
                yield from statements(str(folder / statement.items()[0]), folder, depth + 1)
            elif keyword.startswith(_NOT_APPLIED):
                raise statement.unsupported()
            elif keyword not in _INERT:
                yield statement
    rest = text[position:].split(None, 1)
    if rest and keyword and rest[0][:1] in b"/'":  # a keyword of several records
        raise Statement(path, keyword).unsupported()
    if rest:
        raise PartwiseError(
            f"{path} has {rest[0][:20].decode(errors='replace')!r} where a keyword should be.\n"
            "Give a GRDECL text file, in which each keyword's values end with one /."
        )
