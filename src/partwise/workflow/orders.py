"""A run's plan on disk. Jobs follow it, so editing the config disturbs none that is queued."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from partwise.errors import PartwiseError
from partwise.storage import encode
from partwise.workflow import layout
from partwise.workflow.job import Job


def write_orders(run: str, jobs: Mapping[str, Job], **settings: Any) -> None:
    def brief(job: Job) -> Job:  # each of many jobs would repeat the many generated files
        return replace(job, reads=job.reads and replace(job.reads, files=(), generated=()))

    orders = {"jobs": {path: encode(brief(job)) for path, job in jobs.items()}, **settings}
    Path(layout.run(run), "orders.json").write_text(json.dumps(orders))


def read_orders(run: str) -> dict[str, Any]:
    """The settings, and the jobs still encoded: each process needs only some."""
    try:
        return json.loads(Path(layout.run(run), "orders.json").read_text())
    except FileNotFoundError:
        raise PartwiseError("The run that started this job is over.") from None


def refusal(run: str, job: Job) -> Path:
    """A job leaves this file when another attempt would fail in the same way."""
    return Path(layout.run(run), f"{job.key}.refused")
