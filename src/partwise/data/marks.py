"""Values such as -99, with which programs mark a cell that has no value."""

import numpy as np

_LOW = (-99, -99.9, -99.99, -999, -999.25, -999.9, -999.99, -9999, -9999.9, -32767, -32768, -99999)
_HUGE = np.array([1e20, 1e30, 1e35, 1e36, 1e37, np.finfo(np.float32).max])
_MARKS = np.array([*_LOW, -999999, *_HUGE, *-_HUGE], np.float32)
_GAP = 0.2  # of a mark's size: a real value would have others this near


def find_mark(values: np.ndarray) -> float | None:
    """The least or the greatest value, if it is a common mark and stands far from the rest."""
    for reduce in (np.fmin.reduce, np.fmax.reduce):
        extreme = reduce(values, axis=None)
        if abs(extreme) <= _HUGE[-1] and np.float32(extreme) in _MARKS:
            with np.errstate(over="ignore"):
                near = np.abs(values - extreme) < _GAP * abs(extreme)
            if (values[near] == extreme).all():
                return float(extreme)
    return None
