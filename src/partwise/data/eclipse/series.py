"""One keyword at each step of a run, of which any stretch of values can be read by itself."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import IO, Annotated

import numpy as np

from partwise.data.eclipse.names import is_text, step_of
from partwise.data.eclipse.records import BLOCK, HEADER, NUMBERS, Record, damaged, from_text, opened
from partwise.storage import stored

_UNIFIED = -1


@stored
@dataclass(frozen=True)
class KeywordSeries:
    path: str
    """The file, or one of the files if each step has its own."""
    keyword: str
    kind: str
    length: int
    places: Annotated[np.ndarray, "step 3"]
    """The number in each step's file name, and its record's start and end."""

    @classmethod
    def of(cls, records: Sequence[Record]) -> KeywordSeries:
        first = records[0]
        for record in records:
            if (record.kind, record.length) != (first.kind, first.length):
                raise damaged(record.path, f"{first.keyword} changes its size between steps")
        if first.kind not in NUMBERS:
            raise damaged(first.path, f"{first.keyword} does not hold numbers")
        numbered = step_of(first.path) is not None
        places = [(step_of(r.path) if numbered else _UNIFIED, r.start, r.end) for r in records]
        return cls(first.path, first.keyword, first.kind, first.length, shared(np.array(places)))

    @property
    def dtype(self) -> np.dtype:
        """A type that has NaN, and holds the values exactly."""
        return np.result_type(np.float32, NUMBERS[self.kind])

    def read(self, steps: Sequence[int], start: int, stop: int) -> Annotated[np.ndarray, "step n"]:
        text = is_text(self.path)
        first = start if text else start - start % BLOCK
        width = stop - start if text else -((first - stop) // BLOCK) * BLOCK
        out = np.empty((len(steps), width), self.dtype)
        rows = zip(out, self.places[list(steps)].tolist(), strict=True)
        for number, group in itertools.groupby(rows, lambda row: row[1][0]):
            path = self.path if number == _UNIFIED else f"{self.path[:-4]}{number:04d}"
            with opened(path) as stream:
                for row, (_, begin, end) in group:
                    if text:
                        row[:] = self._parsed(stream, begin, end)[start:stop]
                    else:
                        self._unblock(stream, begin, first, row)
        return out[:, start - first : stop - first]

    def _parsed(self, stream: IO[bytes], begin: int, end: int) -> np.ndarray:
        stream.seek(begin)
        values = from_text(stream.read(end - begin), self.kind)
        if len(values) != self.length:
            raise ValueError(f"{self.keyword} has {len(values):,} of {self.length:,} values")
        return values

    def _unblock(self, stream: IO[bytes], begin: int, first: int, out: np.ndarray) -> None:
        """Fill `out` with whole blocks, from the one that starts at value `first`."""
        block = _block(self.kind)
        size = block["values"].base.itemsize
        count = min(len(out), self.length - first)
        blocks = np.zeros(len(out) // BLOCK, block)
        wanted = count * size + 8 * len(blocks) - 4
        stream.seek(begin + HEADER.size + first // BLOCK * block.itemsize)
        got = stream.readinto(blocks.view(np.uint8)[:wanted])  # type: ignore[attr-defined]
        sizes = [size * min(BLOCK, count - done) for done in range(0, count, BLOCK)]
        if count and (got != wanted or blocks["size"].tolist() != sizes):
            raise ValueError(f"the values of {self.keyword} are not where its header says")
        out.reshape(-1, BLOCK)[...] = blocks["values"]


def shared(array: np.ndarray) -> np.ndarray:
    """One object for all equal arrays, so that an index of many runs stores it once."""
    return _shared(array.tobytes(), array.dtype.str, array.shape)


@lru_cache(256)
def _shared(content: bytes, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    return np.frombuffer(content, dtype).reshape(shape)


@lru_cache
def _block(kind: str) -> np.dtype:
    return np.dtype([("size", ">i4"), ("values", f">{NUMBERS[kind]}", BLOCK), ("again", ">i4")])
