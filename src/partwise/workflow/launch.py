"""`partwise run`: Snakemake, given this package's Snakefile and the user's config."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Sequence
from pathlib import Path

from snakemake import cli

from partwise.config.reading import read_config
from partwise.workflow import layout

_IO_CACHE = "iocache/latest.pkl"  # even a dry run writes this, and some empty folders


def run_workflow(config: Path, directory: Path, options: Sequence[str]) -> None:
    """Run the workflow in `directory`, and exit with Snakemake's status."""
    read_config([config])  # Snakemake reads the file first, and would not say what is wrong with it
    arguments = [
        *options,
        "--snakefile",
        str(layout.SNAKEFILE),
        "--configfile",
        str(config.resolve()),
    ]
    arguments += ["--directory", str(directory.resolve())]
    _, given = cli.parse_args(arguments)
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
