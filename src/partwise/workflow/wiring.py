"""The plan, in the form that rules ask for it: functions of their wildcards."""

import math
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from partwise.config.reading import read_config
from partwise.errors import PartwiseError
from partwise.parallel import MOST_THREADS
from partwise.storage import decode, full_disk
from partwise.workflow import console, execution, layout, publishing
from partwise.workflow.job import Job
from partwise.workflow.orders import read_orders
from partwise.workflow.ownership import new_run
from partwise.workflow.plan import Plan
from partwise.workflow.reasons import explanation
from partwise.workflow.resources import is_large


class Wiring:
    """Made once in the Snakefile, from Snakemake's `workflow` object.

    On a cluster each job reads the Snakefile again. It then takes the run's orders, not a plan.
    """

    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        methods = workflow.deployment_settings.deployment_method
        self.conda = any(method.name == "CONDA" for method in methods)
        self.settled: set[str] = set()
        self.shares_gpu = False
        with _short_errors():
            self._plan() if workflow.is_main_process else self._follow_orders()

    def _plan(self) -> None:
        workflow, settings = self.workflow, self.workflow.config_settings
        # Snakemake would merge a user's config into the default one, so it is not asked to.
        files = [Path(file) for file in settings.configfiles] or [layout.DEFAULT_CONFIG]
        self.plan = Plan(read_config(files, settings.config), self.conda, files[0])
        self.jobs, self.run, self.cores = (
            self.plan.jobs,
            new_run(),
            workflow.resource_settings.cores,
        )
        console.simplify_messages(
            self.plan, lambda rule: workflow.is_local(workflow.get_rule(rule))
        )
        # onstart comes after Snakemake's lock and its checks, which is too late.
        workflow.execute = partial(self._execute, workflow.execute)

    def _follow_orders(self) -> None:
        self.run = self.workflow.config_settings.config["run"]
        orders = read_orders(self.run)
        self.jobs = {path: decode(job) for path, job in orders["jobs"].items()}
        self.cores = orders["cores"]
        if "SLURM_JOB_ID" in os.environ:  # not every site hides the GPUs that a job was not given
            os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")

    def _execute(self, execute: Callable[..., Any], executor_plugin: Any, **others: Any) -> Any:
        workflow, kind = self.workflow, executor_plugin.common_settings
        execution.rely_on_keys(workflow)
        if kind.local_exec:
            self.shares_gpu = any(map(shutil.which, ("nvidia-smi", "rocm-smi")))
            if workflow.global_resources.get("gpu").value is None:
                workflow.register_resource("gpu", 1)
        else:
            self.cores = None
        wanted = workflow.dag_settings
        forced = wanted.forcerun or wanted.forceall or wanted.forcetargets
        self.settled = set() if forced else self.plan.settled()
        with _short_errors():
            if kind.dryrun_exec or kind.touch_exec:
                result = execute(executor_plugin=executor_plugin, **others)
                print(explanation(self.plan), end="")
                return result
            if kind.non_local_exec:
                self._refuse_commas()
            with execution.in_charge(workflow, self.plan, self.run, self.cores):
                return execute(executor_plugin=executor_plugin, **others)

    def _refuse_commas(self) -> None:
        for name in (*self.plan.data, *self.plan.config.models, *self.plan.config.studies):
            if "," in name:
                raise PartwiseError(
                    f"Snakemake cannot send the name {name!r} to a cluster.\nRemove its comma."
                )

    def start(self) -> None:
        """Remove what is about to be made again. Snakemake would, but a file at a time."""
        if not self.workflow.touch:
            due = self.workflow.dag.needrun_jobs()
            publishing.withdraw(self.jobs[job.output[0]] for job in due if job.output)

    def targets(self, wildcards: Any) -> list[str]:
        models = self.plan.config.models
        studies = map(layout.study, self.plan.config.studies)
        pages = [page for page in (layout.REPORT, layout.PAPERS_PAGE) if page in self.jobs]
        return [*pages, *map(layout.surrogate, models), *map(layout.metrics, models), *studies]

    @property
    def step(self) -> str:
        """The command that runs the job of the output that follows it."""
        python = "python" if self.conda else sys.executable
        return shlex.join([python, "-P", str(layout.LAUNCHER), str(layout.PACKAGE), self.run])

    @property
    def small(self) -> bool:
        """Whether the data is so small that the lighter jobs take seconds, less than any queue."""
        return self.workflow.is_main_process and not any(map(is_large, self.plan.data.values()))

    def inputs(self, output: str) -> Callable[[Any], list[str]]:
        def paths(wildcards: Any) -> list[str]:
            job = self._job(output, wildcards)
            if job.output in self.settled:  # whatever the times of its parents say
                return []
            main = self.workflow.is_main_process
            if main and job.published and not self.plan.is_current(job.output):
                self.workflow.dag.forcefiles.add(job.output)
            return list(job.inputs)

        return paths

    def threads(self, output: str) -> Callable[[Any], int]:
        def share(wildcards: Any) -> int:
            if not (siblings := self._job(output, wildcards).needs.siblings):
                return 1
            return min(max(self.cores // siblings, 1), MOST_THREADS) if self.cores else MOST_THREADS

        return share

    def resources(self, output: str) -> dict[str, Callable[..., int | None]]:
        """Memory in megabytes and time in minutes, both doubled at each retry."""

        def memory(wildcards: Any, attempt: int) -> int:
            return self._job(output, wildcards).needs.megabytes << attempt - 1

        def runtime(wildcards: Any, attempt: int) -> int:
            return self._job(output, wildcards).needs.minutes << attempt - 1

        def memory_per_cpu(wildcards: Any, attempt: int, threads: int) -> int | None:
            given = self.workflow.resource_settings.overwrite_resources
            if {"mem", "mem_mb"} & {*given.get(self._job(output, wildcards).rule, ())}:
                return None
            return math.ceil(memory(wildcards, attempt) / threads)

        found: dict[str, Callable[..., int | None]] = {"mem_mb": memory, "runtime": runtime}
        # SLURM's plugin prefers this form, so a site's default for it would hide the one above.
        if "mem_mb_per_cpu" in (self.workflow.resource_settings.default_resources or {}):
            found["mem_mb_per_cpu"] = memory_per_cpu
        return found

    def gpu(self, output: str) -> Callable[[Any], int | None]:
        """One where the config says `cuda`. On this machine, also where `auto` will find one."""

        def count(wildcards: Any) -> int | None:
            device = self._job(output, wildcards).needs.device
            return 1 if device == "cuda" or (device == "auto" and self.shares_gpu) else None

        return count

    def _job(self, output: str, wildcards: Any) -> Job:
        path = output.format_map(dict(wildcards.items()))
        if path not in self.jobs:
            models = [
                Path(job.output).parent.name for job in self.jobs.values() if job.rule == "export"
            ]
            raise SystemExit(
                f"Error: This config does not make {path}.\nIts models are {', '.join(models)}."
            )
        return self.jobs[path]


@contextmanager
def _short_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not (short := error if isinstance(error, PartwiseError) else full_disk(error)):
            raise
        raise SystemExit(f"Error: {short}") from None
