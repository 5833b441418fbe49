"""Arrays that may be too large for memory."""

import math
import tempfile

import numpy as np

_HELD_BYTES = 1 << 24


def zeros(shape: tuple[int, ...], dtype: str = "f4") -> np.ndarray:
    """Mapped from a file without a name, if it is large. `storage.release` then frees its pages."""
    if math.prod(shape) * np.dtype(dtype).itemsize <= _HELD_BYTES:
        return np.zeros(shape, dtype)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype, "w+", shape=shape)
