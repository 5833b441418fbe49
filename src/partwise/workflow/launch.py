"""`partwise run`: Snakemake, given this package's Snakefile and the user's config."""

import contextlib
import io
import os
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from partwise.config.reading import read_config
from partwise.schema.model import Config
from partwise.workflow import layout, ownership, publishing
from partwise.workflow.plan import Plan
from partwise.workflow.summary import summary

_IO_CACHE = "iocache/latest.pkl"  # even a dry run writes this, and some empty folders


def run_workflow(
    config: Path,
    directory: Path,
    cores: str | None,
    profiles: Sequence[str],
    options: Sequence[str],
) -> None:
    """Run the workflow in `directory`, and exit with Snakemake's status."""
    settings = read_config([config])  # Snakemake would read it first, and not say what is wrong
    profiled = profiles or os.environ.get("SNAKEMAKE_PROFILE") or Path("profiles/default").exists()
    if not (options or profiled) and (news := _finished(settings, config.resolve(), directory)):
        print(f"Nothing to be done (all requested files are present and up to date).\n{news}")
        return

    from snakemake import cli  # not at the top: it takes several times as long as the above

    from partwise.workflow.profiles import layered

    dry = not {"-n", "--dry-run", "--dryrun"}.isdisjoint(options)
    arguments = [
        *([f"--cores={cores}"] if cores else []),
        *(f"--profile={profile}" for profile in layered(profiles, dry)),
        *options,
        "--snakefile",
        str(layout.SNAKEFILE),
        "--configfile",
        str(config.resolve()),
    ]
    arguments += ["--directory", str(directory.resolve())]
    try:
        with contextlib.redirect_stderr(said := io.StringIO()):  # it will name the profiles again
            _, given = cli.parse_args(arguments)
    except SystemExit:
        sys.stderr.write(said.getvalue())
        raise
    if given.cores is None and given.jobs is None:
        arguments += ["--cores", "all"]
    if not given.profile:  # the default scheduler starts a solver for each choice of jobs
        arguments.insert(0, "--scheduler=greedy")  # first, so that the user's own choice wins

    state = directory.resolve() / ".snakemake"
    new = [folder for folder in (state, *state.parents) if not folder.exists()]
    cached = (state / _IO_CACHE).exists()
    try:
        cli.main(arguments)
    finally:
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):  # the scheduler's would delay the exit by 1 s
                thread.cancel()
        if given.dryrun and not cached and not given.trust_io_cache:
            (state / _IO_CACHE).unlink(missing_ok=True)
        if given.dryrun and new:
            for folder, _, _ in os.walk(new[-1], topdown=False):
                with contextlib.suppress(OSError):
                    Path(folder).rmdir()


def _finished(config: Config, file: Path, directory: Path) -> str | None:
    """The summary, if every result is up to date and no run is under way or was killed."""
    if not (directory / layout.REPORT).exists():
        return None
    with contextlib.chdir(directory):
        plan = Plan(config, file=file)
        unfinished = ownership.runs() or publishing.outdated_jobs(plan)
        dropped = publishing.dropped_models(plan) or publishing.dropped_papers(plan)
        return None if unfinished or dropped else summary(plan)
