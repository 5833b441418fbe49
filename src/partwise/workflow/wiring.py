"""The plan, in the form that rules ask for it: functions of their wildcards."""

from __future__ import annotations

import json
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from partwise.config.reading import read_config
from partwise.errors import PartwiseError
from partwise.parallel import MOST_THREADS
from partwise.storage import encode
from partwise.workflow import console, layout
from partwise.workflow.job import Job
from partwise.workflow.plan import Plan


class Wiring:
    """Made once in the Snakefile, from Snakemake's `workflow` object."""

    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        settings = workflow.config_settings
        try:
            # Snakemake would merge a user's config into the default one, so it is not asked to.
            files = [Path(file) for file in settings.configfiles] or [layout.DEFAULT_CONFIG]
            self.plan = Plan(read_config(files, settings.config))
        except PartwiseError as error:
            raise SystemExit(f"Error: {error}") from None
        console.simplify_messages(self.plan)

    @property
    def targets(self) -> list[str]:
        models = self.plan.config.models
        return [layout.REPORT, *map(layout.surrogate, models), *map(layout.metrics, models)]

    @property
    def command(self) -> str:
        """Runs a step. The job goes in on standard input, which has no limit on length."""
        methods = self.workflow.deployment_settings.deployment_method
        python = "python" if any(method.name == "CONDA" for method in methods) else sys.executable
        words = shlex.join([python, "-P", str(layout.LAUNCHER), str(layout.PACKAGE)])
        return "printf %s {params.job:q} | " + words.replace("{", "{{").replace("}", "}}")

    def inputs(self, output: str) -> Callable[[Any], list[str]]:
        def paths(wildcards: Any) -> list[str]:
            job = self._job(output, wildcards)
            # Snakemake's own record of what made a file is lost when results are copied.
            if job.published and not self.plan.is_current(job.output):
                self.workflow.dag.forcefiles.add(job.output)
            return list(job.inputs)

        return paths

    def job(self, output: str) -> Callable[[Any, int], str]:
        # Snakemake does not compare a function of `threads` between runs. The key does that.
        return lambda wildcards, threads: json.dumps(encode(self._job(output, wildcards)))

    def threads(self, output: str) -> Callable[[Any], int]:
        def share(wildcards: Any) -> int:
            siblings = self._job(output, wildcards).siblings
            cores = self.workflow.resource_settings.cores or MOST_THREADS
            return min(max(cores // siblings, 1), MOST_THREADS) if siblings else 1

        return share

    def _job(self, output: str, wildcards: Any) -> Job:
        path = output.format_map(dict(wildcards.items()))
        if path not in self.plan.jobs:
            raise SystemExit(
                f"Error: This config does not make {path}.\n"
                f"Its models are {', '.join(self.plan.config.models)}."
            )
        return self.plan.jobs[path]
