"""An output at other times than those at which its run reported it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partwise.data.arrays import Array
from partwise.data.marks import find_mark
from partwise.errors import PartwiseError
from partwise.storage import stored

_ROUNDING = 1e-6  # of the largest time, which files often hold in float32


@stored
@dataclass(frozen=True)
class InterpolatedArray(Array):
    """Linear in time, between the two reports around each step."""

    reports: Array
    time_dim: str
    positions: tuple[float, ...]
    """Where each step lies among the reports."""
    marks: tuple[float, ...] | None
    """The variable's `missing`. Those values, or any that look like them, are not blended."""

    @classmethod
    def of(
        cls, reports: Array, time_dim: str, positions: np.ndarray, marks: tuple[float, ...] | None
    ) -> InterpolatedArray:
        axis, steps = reports.dims.index(time_dim), len(positions)
        shape, chunks = list(reports.shape), list(reports.chunks)
        shape[axis] = steps
        if chunks:
            chunks[axis] = -(-chunks[axis] * steps // reports.shape[axis])
        dtype = np.result_type(np.float32, reports.dtype).str
        places = tuple(positions.tolist())
        return cls(
            reports.dims,
            tuple(shape),
            dtype,
            (),
            tuple(chunks),
            reports,
            time_dim,
            places,
            marks,
            fixed=reports.fixed,
        )

    @property
    def opens(self) -> bool:
        return self.reports.opens

    @property
    def footprint(self) -> str:
        return self.reports.footprint

    def filled(self, fill: bool = True) -> Array:
        return replace(self, reports=self.reports.filled(fill))

    def _take(self, key: tuple[int | slice, ...]) -> Any:
        axis = self.dims.index(self.time_dim)
        positions = np.array(self.positions)[key[axis]]
        before, after = np.floor(positions).astype(int), np.ceil(positions).astype(int)
        span = slice(before.min(), after.max() + 1)
        place = sum(isinstance(part, slice) for part in key[:axis])
        values = np.asarray(self.reports._take((*key[:axis], span, *key[axis + 1 :])))
        earlier, later = (values.take(own - span.start, place) for own in (before, after))
        share = np.reshape(
            positions - before, np.shape(positions) + (1,) * (values.ndim - place - 1)
        )
        holes = np.isin(earlier, self.reports.missing) | np.isin(later, self.reports.missing)
        blended = earlier + share * np.subtract(later, earlier, dtype=float)
        for mark in filter(None, [find_mark(values)]) if self.marks is None else self.marks:
            blended = np.where((earlier == mark) | (later == mark), mark, blended)
        return np.where(holes, np.nan, blended)


def positions_of(what: str, reported: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where times lie among those that a run reported. `what` starts a message."""
    if reported.dtype.kind not in "iuf" or not (np.diff(reported.astype(float)) > 0).all():
        raise PartwiseError(f"{what} has no rising times to interpolate between.\nRemove times.")
    slack = _ROUNDING * float(np.abs(reported).max())
    if wanted[0] < reported[0] - slack or wanted[-1] > reported[-1] + slack:
        raise PartwiseError(
            f"{what} has the times {reported[0]:g} to {reported[-1]:g}, and times asks for "
            f"{wanted[0]:g} to {wanted[-1]:g}.\nNarrow times."
        )
    positions = np.interp(wanted, reported, np.arange(len(reported)))
    nearest = positions.round().astype(int)
    return np.where(np.abs(reported[nearest] - wanted) <= slack, nearest, positions)
