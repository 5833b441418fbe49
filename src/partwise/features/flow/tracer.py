"""A tracer that moves as a second fluid would in a fixed flow field: with a front, and buoyant.

Each step is implicit and upwind, first along the flow and then along gravity. Either motion runs
only from a higher potential to a lower, so one sweep over the cells in that order solves it
exactly, and no tracer is lost.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pyamg.relaxation.relaxation import gauss_seidel
from scipy.sparse import csr_array

Cells = Annotated[np.ndarray, "cell"]

_MOBILITY_RATIO = 5.0  # of the tracer to the fluid in place: a middling one
_FIRST_GUESS, _LEAST = 0.1, 0.02  # saturations by which an empty cell's speed is reckoned
_FULL = 1e-3  # the room that is left in a full cell


@dataclass(frozen=True)
class Downhill:
    """The flows down a potential, with the cells in the order in which they are reached."""

    order: Cells
    matrix: csr_array
    """Lower triangular: minus the flow into each row's cell. A solve sets the diagonal."""
    outflows: Cells

    @classmethod
    def of(cls, links: csr_array, potential: Cells) -> Downhill:
        order = np.argsort(-potential, kind="stable").astype(np.int32)
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        rows = np.repeat(np.arange(len(order), dtype=np.int32), np.diff(links.indptr))
        flows = (potential[rows] - potential[links.indices]) * links.data
        kept = (flows < 0) | (rows == links.indices)
        ends = ranks[rows[kept]], ranks[links.indices[kept]]
        matrix = csr_array((flows[kept], ends), links.shape)
        return cls(order, matrix, -matrix.sum(axis=0))

    def moved(self, amounts: Cells, capacity: Cells, leaving: Cells) -> Cells:
        """The x with (capacity + leaving) * x - the inflows times their cells' x = amounts."""
        found = np.zeros(len(amounts))
        self.matrix.data[self.matrix.indptr[1:] - 1] = capacity + leaving
        gauss_seidel(self.matrix, found, amounts)
        return found

    def outflows_into(self, room: Cells) -> Cells:
        """Each times the room in the cell that it leads to."""
        self.matrix.data[self.matrix.indptr[1:] - 1] = 0
        return -(room @ self.matrix)

    def in_place(self, values: Cells) -> Cells:
        found = np.empty_like(values)
        found[self.order] = values
        return found


def carried(tracer: Cells, flow: Downhill, holding: Cells, added: Cells, drained: Cells) -> Cells:
    """The saturations after one step with the flow.

    `holding` is each cell's volume over the step's length, `added` the tracer that wells inject,
    and `drained` the flow that they take.
    """
    tracer, holding = tracer[flow.order], holding[flow.order]
    amounts, leaving = holding * tracer + added[flow.order], flow.outflows + drained[flow.order]
    guess = tracer.clip(_FIRST_GUESS)
    for _ in range(2):
        speed = _speed(guess)
        found = flow.moved(amounts, holding / speed, leaving) / speed
        guess = (tracer + found) / 2
    return flow.in_place(found)


def drifted(tracer: Cells, rise: Downhill, holding: Cells) -> Cells:
    """After one step with gravity. A cell takes the less, the fuller it is."""
    tracer, holding = tracer[rise.order], holding[rise.order]
    guess = tracer
    for _ in range(2):
        speed, room = _speed(guess), np.square(1 - guess.clip(0, 1)) + _FULL
        found = rise.moved(
            holding * tracer / room, holding / (speed * room), rise.outflows_into(room) / room
        )
        found /= speed
        guess = (tracer + found) / 2
    return rise.in_place(found)


def _speed(saturation: Cells) -> Cells:
    """The tracer's share of the flow over its saturation, for quadratic relative permeabilities."""
    own = saturation.clip(_LEAST, 1)
    return own / (own**2 + (1 - own) ** 2 / _MOBILITY_RATIO)
