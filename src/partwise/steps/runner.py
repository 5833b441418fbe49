"""Runs one job: loads its parents, calls its step, and publishes what that returns."""

import inspect
import logging
import os
import re
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from partwise import storage
from partwise.data.files import files_read
from partwise.errors import PartwiseError
from partwise.parallel import threads
from partwise.training.checkpoints import Checkpoints
from partwise.workflow import layout
from partwise.workflow.fingerprint import code_fingerprint, files_fingerprint
from partwise.workflow.job import Job, Result
from partwise.workflow.orders import read_orders, refusal
from partwise.workflow.ownership import is_live
from partwise.workflow.workers import connected

logger = logging.getLogger("partwise")

_DISTRIBUTED = {"input_kle", "step_svd", "modes", "moments", "branch_inputs"}


def main(run: str, output: str) -> int:
    """Do the job that makes `output`. Notices and errors go to the terminal and to its log."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # and so tidy up
    threading.Thread(target=_stop_with, args=[run], daemon=True).start()
    os.environ["DASK_NUM_WORKERS"] = str(threads())  # also for a user's own generator
    started, job = time.perf_counter(), None
    try:
        orders = read_orders(run)
        job = storage.decode(orders["jobs"][output])
        _open_log(Path(job.log))
        step = import_module(f"partwise.steps.{job.step}")
        _work(run, job, step.run, orders["scheduler"] if job.step in _DISTRIBUTED else None)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if is_live(run):
            # A simulation may fail by chance. What any other step refuses, it will again.
            _report(error, refusal(run, job) if job and job.step != "generate" else None)
        return 1
    logger.info(f"Seconds: {time.perf_counter() - started:.1f}{_peak_memory()}")
    return 0


def _work(run: str, job: Job, step: Callable[..., Any], scheduler: str | None) -> None:
    if code_fingerprint(job.step) != job.code:
        raise PartwiseError("partwise's own code has changed during this run.\nRun again.")
    output, arguments = Path(job.output), _loaded(job.arguments)
    for left in output.parent.glob(f".{output.name}.{run}.*"):  # by an earlier attempt
        storage.discard(left)
    # Scratch files lie beside the result: /tmp is often small, or in memory.
    with storage.scratch_beside(output, f".{run}") as scratch:
        tempfile.tempdir = str(scratch)
        drafts = {file: scratch / f"draft-{number}" for number, file in enumerate(job.files)}
        arguments |= {name: drafts[file] for name, file in job.extras.items()}
        if "checkpoints" in inspect.signature(step).parameters:
            arguments["checkpoints"] = Checkpoints(Path(layout.checkpoints(job.output)))
        try:
            with connected(scheduler, job, scratch) if scheduler else nullcontext():
                result = step(**arguments)
            if callable(result):
                result(drafts[job.output])
            else:
                storage.save(result, drafts[job.output], link=True)
            if job.published:
                drafts[layout.stamp(job.output)].write_text(job.key)
        except Exception as error:  # here, while the scratch files still take their room
            _check_data(job)
            if no_room := storage.full_disk(error, scratch):
                raise no_room from None
            raise
        _check_data(job)
        # A new run ends the old one before it removes scratch folders, so these drafts are whole.
        if not is_live(run):
            raise PartwiseError("A later run has taken over.")
        for file, draft in drafts.items():
            storage.put(draft, Path(file))
    storage.discard(Path(layout.checkpoints(job.output)))


def _check_data(job: Job) -> None:
    """What was read from other files than the plan saw must not be filed under its key."""
    if job.reads and files_fingerprint(files_read(job.reads.dataset)) != job.reads.identity:
        raise PartwiseError(
            f"The files of {'studies' if job.step == 'study' else 'datasets'}.{job.reads.name} "
            "have changed during this run.\n"
            "Run again when they are complete."
        )


def _loaded(value: Any) -> Any:
    if isinstance(value, Result):
        path = Path(value.path)
        return path if path.is_file() else storage.load(path)  # a file is the step's to read
    if isinstance(value, dict):
        return {key: _loaded(item) for key, item in value.items()}
    return tuple(map(_loaded, value)) if isinstance(value, tuple) else value


def _stop_with(run: str) -> None:
    while is_live(run):
        time.sleep(1)
    os.kill(os.getpid(), signal.SIGTERM)


def _open_log(file: Path) -> None:
    logging.raiseExceptions = False  # the disk may be full
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.WARNING)
    logger.setLevel(logging.INFO)
    logger.addHandler(terminal)
    logger.addHandler(logging.FileHandler(file, "w", encoding="utf-8"))
    logger.info(f"Host: {socket.gethostname()}\nEnvironment: {sys.prefix}\nThreads: {threads()}")


def _peak_memory() -> str:
    """A line for the log, on Linux. getrusage would count the process that started this one."""
    with suppress(OSError, IndexError):
        kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        return f"\nMegabytes: {int(kilobytes) // 1000}"
    return ""


def _report(error: Exception, refused: Path | None) -> None:
    if short := error if isinstance(error, PartwiseError) else storage.full_disk(error):
        logger.error(f"\nError: {short}\n")
        with suppress(OSError):
            if refused:
                refused.touch()
    elif isinstance(error, MemoryError):
        logger.error("\nError: The job ran out of memory.\nGive it more, or run fewer at once.\n")
    elif isinstance(error, OSError):
        logger.error(f"\nError: {error}.\nRun again when that is mended.\n")
    else:
        logger.error("\nError: The job met a fault in partwise.", exc_info=error)
