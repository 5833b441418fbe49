"""The ranks that the config fixes, by `modes` or by `rtol`."""

from __future__ import annotations

import logging

import numpy as np

from partwise.kle.spectrum import modes_for_tolerance

logger = logging.getLogger("partwise")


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
