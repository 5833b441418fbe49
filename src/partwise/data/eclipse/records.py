"""The named arrays of a result file: where each lies, and its values.

resfo decodes binary records. They are found here, since it takes several system calls for each of a
run's thousands, and text is split here, since it reads that a character at a time.
"""

import math
import mmap
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from partwise.data.eclipse.names import is_text
from partwise.errors import PartwiseError

NUMBERS = {"REAL": "f4", "DOUB": "f8", "INTE": "i4"}
RERUN = "Copy the file again, or rerun the simulation."
HEADER = struct.Struct(">i8si4si")
BLOCK = 1000  # values in one Fortran record, which has its size in bytes before and after it

_BLOCK_OF_WORDS = 105
_WIDTHS = {"INTE": 4, "REAL": 4, "LOGI": 4, "DOUB": 8, "CHAR": 8, "MESS": 0}
_TEXT_HEADER = re.compile(rb"'([^'\n]{8})'\s+(-?\d+)\s+'(\w{4})'")
_BARE_EXPONENT = re.compile(rb"(?<=[\d.])(?=[+-]\d)")  # Fortran writes 1E-100 as 0.1-099


class Record(NamedTuple):
    path: str
    keyword: str
    kind: str
    length: int
    start: int
    """The position of its header, in bytes."""
    end: int


Records = dict[str, Record]


def damaged(path: str, cause: str) -> PartwiseError:
    return PartwiseError(f"{path} is damaged or cut short: {cause}.\n{RERUN}")


@contextmanager
def opened(path: str) -> Iterator[IO[bytes]]:
    """A file, whose faults become messages."""
    try:
        with open(path, "rb") as stream:  # noqa: PTH123  (a Path costs as much as a small read)
            yield stream
    except PartwiseError:
        raise
    except OSError as error:
        raise PartwiseError(f"{path} cannot be read: {error.strerror}.\n{RERUN}") from None
    except (ValueError, ArithmeticError) as error:
        raise damaged(path, str(error)[:80]) from None


def scan(path: str) -> list[Record]:
    """Every record of a whole file, without its values."""
    with opened(path) as stream:
        if not (size := Path(path).stat().st_size):
            raise damaged(path, "it is empty")
        return _scan_text(path, stream) if is_text(path) else _scan_binary(path, stream, size)


def of_main_grid(records: list[Record]) -> Records:
    """The first record of each keyword, less those of local grids."""
    found: Records = {}
    local = False
    for record in records:
        if record.keyword in ("LGR", "ENDLGR", "LGRSGONE"):
            local = record.keyword == "LGR"
        elif not local:
            found.setdefault(record.keyword, record)
    return found


def read(record: Record) -> np.ndarray:
    """A record's numbers, or its strings without their padding."""
    import resfo  # not at the top: jobs read windows without it

    with opened(record.path) as stream:
        stream.seek(record.start)
        if is_text(record.path):
            values = from_text(stream.read(record.end - record.start), record.kind)
        else:
            entry = next(resfo.lazy_read(stream, resfo.Format.UNFORMATTED), None)
            values = np.asarray(entry.read_array() if entry else [])
    if values.size != record.length:
        raise damaged(
            record.path, f"{record.keyword} has {values.size:,} of {record.length:,} values"
        )
    if values.dtype.kind == "S":
        return np.array([word.decode("latin-1").strip() for word in values.tolist()], str)
    return values


def required(records: Records, keyword: str, least: int = 1, kind: str = "") -> np.ndarray:
    """The values of a keyword that such a file always has."""
    record = records.get(keyword)
    if record is None or record.length < least or not record.kind.startswith(kind):
        raise damaged(next(iter(records.values())).path, f"it has no whole {keyword}")
    return read(record)


def numbers_in(text: bytes) -> np.ndarray:
    """Numbers as Fortran writes them, between white space."""
    text = text.translate(bytes.maketrans(b"Dd", b"EE"))
    try:
        return np.array(text.split(), float)
    except ValueError:
        return np.array(_BARE_EXPONENT.sub(b"E", text).split(), float)


def from_text(record: bytes, kind: str) -> np.ndarray:
    body = record.split(b"'", 4)[-1]
    if kind in NUMBERS:
        with np.errstate(over="raise", invalid="raise"):
            return numbers_in(body).astype(NUMBERS[kind])
    if kind == "LOGI":
        return np.array([word == b"T" for word in body.split()])
    return np.array(body.split(b"'")[1::2], "S")


def _scan_binary(path: str, stream: IO[bytes], size: int) -> list[Record]:
    records: list[Record] = []
    start, file = 0, stream.fileno()
    while start < size:
        header = os.pread(file, HEADER.size, start).ljust(HEADER.size)
        if (found := _described(header)) is None:
            place = f"after {records[-1].keyword}" if records else "at its start"
            raise damaged(path, f"there is no keyword {place}")
        keyword, kind, length, extent = found
        records.append(Record(path, keyword, kind, length, start, start := start + extent))
    if start > size:
        raise _past_end(records[-1])
    return records


@lru_cache(1024)  # every step repeats the same few
def _described(header: bytes) -> tuple[str, str, int, int] | None:
    """A binary record's keyword, kind, length and size in bytes, if this is the header of one."""
    before, keyword, length, code, after = HEADER.unpack(header)
    kind = code.decode("latin-1")
    width = int(kind[1:]) if re.fullmatch("C0[0-9][0-9]", kind) else _WIDTHS.get(kind)
    if (before, after) != (16, 16) or length < 0 or width is None:
        return None
    blocks = math.ceil(length / (_BLOCK_OF_WORDS if kind[0] == "C" else BLOCK))
    return (
        keyword.decode("latin-1").strip(),
        kind,
        length,
        HEADER.size + length * width + 8 * blocks,
    )


def _scan_text(path: str, stream: IO[bytes]) -> list[Record]:
    with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as text:
        headers = [(m.start(), m[1], m[2], m[3]) for m in _TEXT_HEADER.finditer(text)]
        size, complete = len(text), text[-1:].isspace() or text[-1:] == b"'"
    if not headers:
        raise damaged(path, "it has no keyword in text form")
    ends = [*(header[0] for header in headers[1:]), size]
    records = [
        Record(path, keyword.decode().strip(), kind.decode(), int(length), start, end)
        for (start, keyword, length, kind), end in zip(headers, ends, strict=True)
    ]
    for record in records:
        if not 0 <= record.length < record.end - record.start:
            raise _past_end(record)
    if not complete:
        raise _past_end(records[-1])
    read(records[-1])  # only counting its values shows whether the file ends too early
    return records


def _past_end(record: Record) -> PartwiseError:
    return damaged(
        record.path, f"it ends within the {record.length:,} values that {record.keyword} claims"
    )
