"""Keeping results/models/ to what the config, the data and the code give now."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from partwise.storage import discard
from partwise.workflow import layout
from partwise.workflow.job import Job
from partwise.workflow.plan import Plan


def dropped_models(plan: Plan) -> list[str]:
    """Those that this config had, and no longer has. Other configs may share the folder."""
    makers = Path().glob(layout.maker("*"))
    own = {file.parent.name for file in makers if file.read_bytes() == os.fsencode(plan.source)}
    return sorted(own - plan.config.models.keys())


def claim_models(plan: Plan) -> None:
    for model in plan.config.models:
        if Path(layout.surrogate(model)).exists():
            with suppress(OSError):  # the disk may be full
                Path(layout.maker(model)).write_bytes(os.fsencode(plan.source))


def outdated_jobs(plan: Plan) -> list[Job]:
    """Those with a fixed path that does not hold their result."""
    return [job for path, job in plan.jobs.items() if job.published and not plan.is_current(path)]


def withdraw(jobs: Iterable[Job]) -> None:
    """Remove these jobs' results, each at one stroke. A surrogate is only set aside."""
    jobs = list(jobs)
    for job in jobs:
        if job.rule == "export":
            set_aside(Path(job.output).parent.name)
    for job in jobs:
        for file in reversed(job.files):
            discard(Path(file))


def set_aside(model: str) -> None:
    """Move a model to results/outdated/: its data may be gone, so it cannot always be remade."""
    surrogate, evaluation = layout.surrogate(model), layout.evaluation(model)
    folder, target = Path(surrogate).parent, Path(layout.outdated(model))
    if Path(surrogate).exists():
        discard(target)
        target.mkdir(parents=True)
        for file in map(Path, (surrogate, layout.metrics(model), layout.losses(model))):
            with suppress(FileNotFoundError):
                file.rename(target / file.name)
    left = (layout.metrics(model), layout.losses(model), evaluation, layout.stamp(evaluation))
    for file in map(Path, (*left, layout.stamp(surrogate), layout.maker(model))):
        discard(file)
    with suppress(OSError):  # it may hold a user's own files
        folder.rmdir()


def forget_replaced(plan: Plan) -> None:
    """Remove what was set aside of the models that have a surrogate again."""
    for model in plan.config.models:
        if plan.is_current(layout.surrogate(model)):
            discard(Path(layout.outdated(model)))
    with suppress(OSError):
        Path(layout.OUTDATED).rmdir()
