"""Keeping results/models/ to what the config, the data and the code give now."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from partwise.storage import discard
from partwise.workflow import layout
from partwise.workflow.job import Job
from partwise.workflow.plan import Plan


def dropped_models(plan: Plan) -> list[str]:
    """Those that a run published, and that this config does not have."""
    stamps = Path().glob(layout.stamp(layout.surrogate("*")))
    return sorted({stamp.parent.name for stamp in stamps} - plan.config.models.keys())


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
    for file in map(Path, (*left, layout.stamp(surrogate))):  # last, as it marks the folder as ours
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
