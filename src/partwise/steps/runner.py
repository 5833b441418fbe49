"""Runs one job: loads its parents, calls its step, and stores what that returns."""

from __future__ import annotations

import json
import logging
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

from partwise import storage
from partwise.errors import PartwiseError
from partwise.workflow import layout
from partwise.workflow.job import Job, Result


def main() -> int:
    """Run the job on standard input. Notices and errors go to the terminal and to its log."""
    data = json.load(sys.stdin)
    step = import_module(f"partwise.steps.{data['step']}")  # first, for the classes that it takes
    job: Job = storage.decode(data)
    logger = logging.getLogger("partwise")
    logger.addHandler(logging.FileHandler(job.log, "w", encoding="utf-8"))
    logger.addHandler(logging.StreamHandler())

    output = Path(job.output)
    try:
        # Scratch files lie beside the result: /tmp is often small, or in memory.
        with tempfile.TemporaryDirectory(prefix=f".{output.name}.", dir=output.parent) as scratch:
            tempfile.tempdir = scratch
            result = step.run(**_loaded(job.arguments))
            if callable(result):
                with storage.whole(output) as draft:
                    result(draft)
            else:
                storage.save(result, output, link=True)
        if job.published:
            Path(layout.stamp(job.output)).write_text(job.key)
    except PartwiseError as error:
        logger.error(f"\nError: {error}\n")
        return 1
    except OSError as error:
        logger.error(f"\nError: {job.rule} stopped: {error}.\nRun again when that is mended.\n")
        return 1
    except KeyboardInterrupt:
        return 130
    except Exception:
        logger.exception(f"{job.rule} met a fault in partwise.")
        return 1
    return 0


def _loaded(value: Any) -> Any:
    if isinstance(value, Result):
        return storage.load(Path(value.path))
    if isinstance(value, dict):
        return {key: _loaded(item) for key, item in value.items()}
    return tuple(map(_loaded, value)) if isinstance(value, tuple) else value
