"""Removing the results that a config no longer uses."""

from __future__ import annotations

import shutil
from pathlib import Path

from partwise.workflow import layout
from partwise.workflow.plan import Plan


def unused(plan: Plan) -> list[Path]:
    """Intermediates and logs of other settings. Surrogates and metrics are never among them."""
    used = {Path(path) for job in plan.jobs.values() for path in (job.output, job.log)}
    hashed = "[0-9a-f]" * 16
    found = [
        *Path(layout.DATASETS).glob(f"*/*/*{hashed}*"),  # the drafts of killed jobs too
        *Path(layout.LOGS).glob(f"*/*.{hashed}.log"),
    ]
    return sorted(set(found) - used)


def remove(paths: list[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
