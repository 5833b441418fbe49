"""Less garbage collection in a process of partwise's own, which mostly imports libraries."""

import atexit
import gc

_ALLOCATIONS = 20_000  # between collections; Python's default is 700 or 2,000


def collect_less() -> None:
    """With torch loaded, this saves about a quarter of the time to start and to exit."""
    gc.set_threshold(_ALLOCATIONS)
    atexit.register(gc.freeze)
