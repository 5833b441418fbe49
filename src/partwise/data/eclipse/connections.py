"""Connections between cells that are not neighbours: across faults, pinch-outs and fractures."""

from typing import Annotated

import numpy as np

from partwise.data.eclipse.names import files_of
from partwise.data.eclipse.records import read
from partwise.data.eclipse.steps import single, steps_of


def other_connections(
    base: str,
) -> tuple[Annotated[np.ndarray, "2 connection"], Annotated[np.ndarray, "connection"]]:
    """The cells' numbers in the whole grid, from 0, and the transmissibilities."""
    grid, init = (steps_of(files_of(base), part, single).get(0, {}) for part in ("grid", "init"))
    records = [(init | grid).get(keyword) for keyword in ("NNC1", "NNC2", "TRANNNC")]
    first, second, values = (read(own) if own else np.zeros(0) for own in records)
    count = min(len(first), len(second), len(values))  # those of local grids come last
    return np.array([first[:count], second[:count]], np.int32) - 1, values[:count]
