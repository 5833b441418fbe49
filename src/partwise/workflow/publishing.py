"""Keeping results/models/ to what the config, the data and the code give now."""

import itertools
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from partwise.storage import discard
from partwise.studies.member_folders import holds_only_members
from partwise.workflow import layout
from partwise.workflow.job import Job
from partwise.workflow.plan import Plan


def dropped_models(plan: Plan) -> list[str]:
    """Those that this config had, and no longer has. Other configs may share the folder."""
    own = {file.parent.name for file in Path().glob(layout.maker("*")) if _names(file, plan)}
    return sorted(own - plan.config.models.keys())


def dropped_papers(plan: Plan) -> list[Path]:
    """The same for the files of figures and tables, each stamp last."""
    if not _names(Path(layout.PAPERS_MAKER), plan):
        return []
    dropped = []
    for stamp in Path(layout.PAPERS).glob("**/.*.key"):
        if str(item := stamp.with_name(stamp.stem[1:])) not in plan.jobs:
            own = [Path(layout.CLAIMS)] if str(item) == layout.PAPERS_PAGE else []
            dropped += [
                *own,
                *(item.with_suffix(end) for end in (item.suffix, ".pdf", ".csv")),
                stamp,
            ]
    return dropped


def dropped_studies(plan: Plan) -> list[Path]:
    """The same for the files of studies. Only a match has members."""
    dropped = []
    for maker in (own for own in Path().glob(layout.study_maker("*")) if _names(own, plan)):
        study, result = plan.config.studies.get(name := maker.parent.name), layout.study(name)
        dropped += [] if study and study.kind == "match" else [layout.members(name)]
        dropped += [] if study else [result, layout.stamp(result), str(maker)]
    return [*map(Path, dropped)]


def other_configs(plan: Plan) -> dict[str, Path]:
    """The models that other config files have published here, and those files."""
    makers = (own for own in Path().glob(layout.maker("*")) if not _names(own, plan))
    files = {own.parent.name: Path(os.fsdecode(own.read_bytes())) for own in makers}
    return {model: file for model, file in files.items() if file.is_file()}


def claim(plan: Plan) -> None:
    """Note this config as the maker of what it has published."""
    makers = [
        layout.maker(name) for name in plan.config.models if plan.is_current(layout.surrogate(name))
    ]
    makers += map(layout.study_maker, plan.config.studies)
    for maker in makers + [layout.PAPERS_MAKER] * (layout.PAPERS_PAGE in plan.jobs):
        with suppress(OSError):  # nothing is there yet, or the disk is full
            Path(maker).write_bytes(os.fsencode(plan.source))


def _names(maker: Path, plan: Plan) -> bool:
    return maker.is_file() and maker.read_bytes() == os.fsencode(plan.source)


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
            remove(Path(file))


def remove(path: Path) -> None:
    """A folder of members in which a user has worked is only moved aside."""
    if path.match(layout.members("*")) and not holds_only_members(path):
        names = (path.with_name(f"outdated-members-{number}") for number in itertools.count(1))
        path.rename(next(name for name in names if not name.exists()))
    discard(path)


def set_aside(model: str, name: str = "") -> None:
    """Move a model to results/outdated/: its data may be gone, so it cannot always be remade."""
    surrogate, evaluation = layout.surrogate(model), layout.evaluation(model)
    folder, target = Path(surrogate).parent, Path(layout.outdated(name or model))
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
