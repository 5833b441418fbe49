"""A run's active cells, and the nearest of them to each inactive cell."""

import hashlib
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated

import numpy as np

from partwise.data.eclipse.series import shared
from partwise.storage import stored

Shape = tuple[int, ...]


@stored
@dataclass(frozen=True)
class ActiveCells:
    """A row is the cells of one z and y. Files hold values row after row."""

    shape: Shape
    footprint: str
    bits: Annotated[np.ndarray, "row byte"] = field(compare=False)

    @classmethod
    def of(cls, active: Annotated[np.ndarray, "z y x"]) -> ActiveCells:
        bits = shared(np.packbits(active.reshape(-1, active.shape[-1]), axis=1))
        digest = hashlib.sha256(repr(active.shape).encode() + bits.tobytes())
        return cls(active.shape, digest.hexdigest()[:16], bits)

    @property
    def count(self) -> int:
        return self.before(len(self.bits))

    def before(self, row: int) -> int:
        """The number of active cells in earlier rows."""
        return int(np.bitwise_count(self.bits[:row]).sum())

    def rows(self, start: int, stop: int) -> Annotated[np.ndarray, "cell"]:
        return np.unpackbits(self.bits[start:stop], 1, self.shape[-1]).view(bool).reshape(-1)

    def mask(self) -> Annotated[np.ndarray, "z y x"]:
        return self.rows(0, len(self.bits)).reshape(self.shape)

    def nearest(self, start: int, stop: int, among_all: bool) -> Annotated[np.ndarray, "inactive"]:
        """For the inactive cells of some rows, the position of the nearest active cell.

        Positions count all cells, or only the active ones.
        """
        _, ny, nx = self.shape
        layers = _nearest(self, among_all)[start // ny : (stop - 1) // ny + 1]
        positions = np.concatenate(
            [np.frombuffer(zlib.decompress(layer), np.int32).cumsum() for layer in layers]
        )
        top = start - start % ny
        skipped, kept = (
            (row - top) * nx - int(np.bitwise_count(self.bits[top:row]).sum())
            for row in (start, stop)
        )
        return positions[skipped:kept]


@lru_cache(1 << 14)
def _nearest(cells: ActiveCells, among_all: bool) -> list[bytes]:
    """Each layer's positions, as compressed differences.

    Every window visits every run, so those of all runs must fit in memory together.
    """
    from scipy.ndimage import distance_transform_edt  # not at the top: few ensembles need it

    active = cells.mask()
    indices = distance_transform_edt(~active, return_distances=False, return_indices=True)
    positions = np.ravel_multi_index(tuple(indices), cells.shape)
    if not among_all:
        positions = (np.cumsum(active) - 1)[positions]
    return [
        zlib.compress(np.diff(layer[~own], prepend=0).astype(np.int32).tobytes(), 1)
        for layer, own in zip(positions, active, strict=True)
    ]
