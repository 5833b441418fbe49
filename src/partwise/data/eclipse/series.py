"""One keyword at each step of a run, of which any stretch of values can be read by itself."""

import itertools
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import IO, Annotated

import numpy as np

from partwise.data.eclipse.names import is_text, step_of
from partwise.data.eclipse.records import BLOCK, HEADER, NUMBERS, Record, damaged, from_text, opened
from partwise.storage import stored

_UNIFIED = -1
_Places = list[list[int]]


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
        width = stop - start if text else math.ceil((stop - first) / BLOCK) * BLOCK
        out = np.empty((len(steps), width), self.dtype)
        done = 0
        for number, group in itertools.groupby(self.places[list(steps)].tolist(), itemgetter(0)):
            path = self.path if number == _UNIFIED else f"{self.path[:-4]}{number:04d}"
            places, fill = list(group), self._parse if text else self._unblock
            with opened(path) as stream:
                fill(stream, places, first, out[done : (done := done + len(places))])
        return out[:, start - first : stop - first]

    def _parse(self, stream: IO[bytes], places: _Places, first: int, out: np.ndarray) -> None:
        for row, (_, begin, end) in zip(out, places, strict=True):
            stream.seek(begin)
            values = from_text(stream.read(end - begin), self.kind)
            if len(values) != self.length:
                raise ValueError(f"{self.keyword} has {len(values):,} of {self.length:,} values")
            row[:] = values[first : first + len(row)]

    def _unblock(self, stream: IO[bytes], places: _Places, first: int, out: np.ndarray) -> None:
        """Fill each row of `out` with whole blocks, from the one that starts at value `first`."""
        block, count = _block(self.kind), out.shape[1] // BLOCK
        if not count:
            return
        lengths = np.minimum(self.length - first - BLOCK * np.arange(count), BLOCK)
        sizes = lengths * block["values"].base.itemsize
        wanted, skipped = int(sizes.sum()) + 8 * count, first // BLOCK * block.itemsize
        raw = np.empty((len(out), count * block.itemsize), np.uint8)
        raw[:, wanted:] = 0
        got = sum(
            os.preadv(stream.fileno(), [row], begin + HEADER.size + skipped)
            for row, (_, begin, _) in zip(raw[:, :wanted], places, strict=True)
        )
        blocks = raw.view(block)
        if got != wanted * len(out) or (blocks["size"] != sizes).any():
            raise ValueError(f"the values of {self.keyword} are not where its header says")
        out.reshape(len(out), count, BLOCK)[...] = blocks["values"]


def shared(array: np.ndarray) -> np.ndarray:
    """One object for all equal arrays, so that an index of many runs stores it once."""
    return _shared(array.tobytes(), array.dtype.str, array.shape)


@lru_cache(256)
def _shared(content: bytes, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    return np.frombuffer(content, dtype).reshape(shape)


@lru_cache
def _block(kind: str) -> np.dtype:
    return np.dtype([("size", ">i4"), ("values", f">{NUMBERS[kind]}", BLOCK), ("again", ">i4")])
