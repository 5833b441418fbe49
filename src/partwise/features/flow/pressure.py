"""One implicit step of slightly compressible single-phase flow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pyamg
from scipy import sparse

from partwise.features.flow.wells import Source

_TOLERANCE, _MOST_CYCLES = 1e-4, 50


@dataclass(frozen=True)
class Pressures:
    """In bar above the initial state, for a viscosity of 1 cP."""

    cells: Annotated[np.ndarray, "cell"]
    wells: Annotated[np.ndarray, "well"]

    def inflow(self, number: int, source: Source) -> Annotated[np.ndarray, "connection"]:
        return source.factors * (self.wells[number] - self.cells[source.cells])


def pressures(
    links: sparse.csr_array,
    storage: Annotated[np.ndarray, "cell"],
    supply: Annotated[np.ndarray, "cell"],
    sources: Sequence[Source],
) -> Pressures:
    """Solve storage * p + the flow out to other cells = supply + the flow in from wells.

    A well with a rate is one more unknown, so that its cells share the rate as the rock lets them.
    """
    count, wells = len(storage), np.array([own.value * own.held for own in sources], float)
    free = [n for n, own in enumerate(sources) if not own.held and len(own.cells)]
    diagonal = np.concatenate([storage + links.sum(axis=1), np.zeros(len(free))])
    right = np.concatenate([supply, [sources[n].value for n in free]])
    for own in sources:
        np.add.at(diagonal, own.cells, own.factors)
        np.add.at(right, own.cells, own.factors * own.value * own.held)
    shape = (len(right), len(right))
    rows = np.pad(links.indptr, (0, len(free)), "edge")
    bores = sparse.csr_array(shape)
    if free:
        nodes = np.repeat(count + np.arange(len(free)), [len(sources[n].cells) for n in free])
        cells, factors = (np.concatenate([sources[n][k] for n in free]) for k in (0, 1))
        np.add.at(diagonal, nodes, factors)
        bores = sparse.csr_array((factors, np.array([nodes, cells], np.int32)), shape)
    matrix = sparse.diags_array(diagonal, format="csr") - bores - bores.T
    matrix = matrix - sparse.csr_array((links.data, links.indices, rows), shape)
    found = _solved(matrix, right) if right.any() else right
    wells[free] = found[count:]
    return Pressures(found[:count], wells)


def _solved(matrix: sparse.csr_array, right: np.ndarray) -> np.ndarray:
    """By conjugate gradients with classical multigrid, which draws no random numbers."""
    levels = pyamg.ruge_stuben_solver(
        matrix,
        interpolation="direct",
        presmoother=("gauss_seidel", {"sweep": "forward"}),
        postsmoother=("gauss_seidel", {"sweep": "backward"}),
        max_coarse=200,
        coarse_solver="splu",
    )
    return levels.solve(right, tol=_TOLERANCE, maxiter=_MOST_CYCLES, accel="cg")
