"""A job's connection to a dask.distributed cluster."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from partwise import parallel
from partwise.errors import PartwiseError, listing
from partwise.workflow import fingerprint, libraries
from partwise.workflow.job import Job

logger = logging.getLogger("partwise")

_WORKER_SECONDS = 600  # workers may themselves wait in a queue


@contextmanager
def connected(scheduler: str, job: Job, scratch: Path) -> Iterator[None]:
    """Send this job's passes over the data to the scheduler at an address, or in a JSON file."""
    from distributed import Client  # not at the top: every job loads this module

    in_file = scheduler.endswith(".json")
    if in_file and not Path(scheduler).is_file():  # dask would wait for it for ever
        raise _mend(f"there is no {scheduler} in {Path.cwd()}", "Start the scheduler")
    try:
        client = Client(scheduler_file=scheduler) if in_file else Client(scheduler)
    except OSError, ValueError:
        raise _mend(f"no scheduler answers at {scheduler}", "Start it") from None
    with client:
        try:
            client.wait_for_workers(1, _WORKER_SECONDS)
        except TimeoutError:
            raise _mend(f"{scheduler} has no workers", "Start some") from None
        _check_workers(client, job, scratch.resolve())
        with parallel.distributed(client):
            yield


def _check_workers(client: Any, job: Job, scratch: Path) -> None:
    """Other code or other libraries would give results that the job's key does not stand for."""

    def state(step: str, folder: Path) -> Any:  # nested, and so sent whole to workers without it
        try:
            from partwise.workflow import fingerprint, libraries
        except ImportError:
            return None
        return fingerprint.code_fingerprint(step), libraries.installed(step), folder.is_dir()

    ours = fingerprint.code_fingerprint(job.step), libraries.installed(job.step)
    found = client.run(state, job.step, scratch)
    if odd := [worker for worker, own in found.items() if not own or tuple(own[:2]) != ours]:
        raise _mend(
            f"the workers {listing(odd, 3)} lack this version of partwise or of its libraries",
            "Start them again, in the jobs' environment",
        )
    if blind := [worker for worker, own in found.items() if not own[2]]:
        raise _mend(
            f"the workers {listing(blind, 3)} do not see {Path.cwd()}",
            "Work in a folder that all machines share",
        )
    logger.info(f"Workers: {len(found)}")


def _mend(cause: str, remedy: str) -> PartwiseError:
    return PartwiseError(f"dask_scheduler: {cause}.\n{remedy}, or remove that key.")
