"""The threads or the dask cluster that tile-by-tile work may use, and its progress bars."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

import numpy  # noqa: F401  (loads the BLAS that the controller below must find)
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

MOST_THREADS = 4  # each holds a tile, and more than this wait on memory or on the disk


def threads() -> int:
    """The threads of this job. Snakemake gives each job its share in OMP_NUM_THREADS."""
    given = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(int(given or allowed or 1), MOST_THREADS))


_POOLS = ThreadpoolController()


def serial_blas() -> AbstractContextManager[object]:
    """A context in which BLAS takes one thread, so that ours do not multiply with its own."""
    return _POOLS.limit(limits=1, user_api="blas")


def in_order[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on the job's threads, never more than a few results ahead of the caller."""
    items = list(items)
    if len(items) == 1 or threads() == 1:
        yield from map(work, items)
        return
    with serial_blas(), ThreadPoolExecutor(threads()) as pool:
        yield from _ahead((pool.submit(work, item) for item in items), threads())


_CLUSTER: ContextVar[Any] = ContextVar("cluster", default=None)


def cluster() -> Any:
    """The dask client that passes over the data go to, or None."""
    return _CLUSTER.get()


@contextmanager
def distributed(client: Any) -> Iterator[None]:
    token = _CLUSTER.set(client)
    try:
        yield
    finally:
        _CLUSTER.reset(token)


def on_workers[T, R](work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`in_order`, on the cluster if there is one. `work` is then sent there, so keep it small."""
    if not (client := cluster()):
        return in_order(work, items)
    futures = (client.submit(work, item, pure=False) for item in items)
    return _ahead(futures, 2 * sum(client.nthreads().values()))


def _ahead[R](futures: Iterator[Future[R]], most: int) -> Iterator[R]:
    running: deque[Future[R]] = deque()
    for future in futures:
        running.append(future)
        if len(running) > most:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def progress[T](items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """`items`, with a bar on a terminal once they have taken a second."""
    return tqdm(items, label, total, leave=False, disable=None, delay=1, dynamic_ncols=True)
