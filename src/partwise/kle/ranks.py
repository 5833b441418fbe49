"""The ranks that the config fixes, by `modes` or by `rtol`."""

import logging

import numpy as np

from partwise.kle.expansions import InputKLE
from partwise.kle.spectrum import modes_for_tolerance
from partwise.schema.model import InputBasis

logger = logging.getLogger("partwise")


def input_rank(kle: InputKLE, basis: InputBasis, where: str) -> int | None:
    """`fixed_rank` for an input KLE. `where` names the group in notices."""
    if kle.scores.shape[1] == 1:
        return 1
    what = ", ".join(kle.names) + where
    return fixed_rank(what, kle.eigenvalues, kle.variance, basis.modes, basis.rtol, kle.complete)


def fixed_rank(
    what: str,
    eigenvalues: np.ndarray,
    variance: float,
    modes: int | None,
    rtol: float | None,
    complete: bool = True,
) -> int | None:
    """The number of modes to keep, or None if validation must choose it."""
    available = int(np.count_nonzero(eigenvalues))
    if rtol is not None:
        rank = modes_for_tolerance(eigenvalues[:available], rtol, variance)
        left = 1 - eigenvalues.sum() / variance if variance else 0.0
        if left > rtol and not complete and (modes or np.inf) > rank:
            logger.warning(
                f"{what}: the {rank} modes that were computed leave {left:.2g} of the variance, "
                f"more than rtol. Set modes above {rank} as well, to compute more."
            )
        return min(rank, modes or rank)
    if modes is not None and modes > available:
        logger.warning(f"{what}: keeping {available} of {modes} modes; the data has no more.")
    return None if modes is None else min(modes, available)
