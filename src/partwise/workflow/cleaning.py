"""Removing what killed jobs left, and the results that a config no longer uses."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from partwise.storage import SCRATCH, discard
from partwise.workflow import layout
from partwise.workflow.graph import Graph


def unused(plans: Iterable[Graph]) -> list[Path]:
    """Intermediates and logs of other settings. Surrogates and metrics are never among them."""
    used = {
        Path(path)
        for plan in plans
        for job in plan.jobs.values()
        for path in (job.output, job.log, layout.checkpoints(job.output))
    }
    hashed = "[0-9a-f]" * 16
    found = [
        *Path(layout.DATASETS).glob(f"*/*/*{hashed}*"),
        *Path(layout.LOGS).glob(f"*/*.{hashed}.log"),
    ]
    return sorted(set(found) - used)


def remove_leftovers() -> None:
    """Drafts and scratch files, and the checkpoints of trainings that have finished."""
    folders: tuple[str, ...] = (
        layout.RESULTS,
        f"{layout.MODELS}/*",
        f"{layout.STUDIES}/*",
        layout.OUTDATED,
        layout.shared("*", "*", ""),
    )
    folders += layout.PAPERS, f"{layout.PAPERS}/*"
    for folder in folders:
        for path in list(Path().glob(f"{folder.rstrip('/')}/.*{SCRATCH}")):
            discard(path)
    for output in Path().glob(layout.shared("*", "*", "[0-9a-f]*")):
        discard(Path(layout.checkpoints(str(output))))
