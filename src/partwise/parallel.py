"""The threads that tile-by-tile work may use, and its progress bars."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeVar

import numpy  # noqa: F401  (loads the BLAS that the controller below must find)
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")

MOST_THREADS = 4  # each holds a tile, and more than this wait on memory or on the disk


def threads() -> int:
    """The threads of this job. Snakemake gives each job its share in OMP_NUM_THREADS."""
    given = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return max(1, min(int(given or os.cpu_count() or 1), MOST_THREADS))


_POOLS = ThreadpoolController()


def serial_blas() -> AbstractContextManager[object]:
    """A context in which BLAS takes one thread, so that ours do not multiply with its own."""
    return _POOLS.limit(limits=1, user_api="blas")


def in_order(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on the job's threads, never more than a few results ahead of the caller."""
    items = list(items)
    if len(items) == 1 or threads() == 1:
        yield from map(work, items)
        return
    with serial_blas(), ThreadPoolExecutor(threads()) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads():
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """`items`, with a bar on a terminal once they have taken a second."""
    return tqdm(items, label, total, leave=False, disable=None, delay=1, dynamic_ncols=True)
