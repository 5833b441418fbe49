"""What happens around Snakemake's own execution of a plan.

Every result appears whole or not at all, under a key that covers all it depends on. So Snakemake's
lock files, its marks on unfinished outputs and its records of earlier runs are not needed, and
after a kill they would only stand in the way.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake.logging import logger
from snakemake.settings.enums import RerunTrigger
from snakemake_interface_logger_plugins.common import LogEvent

from partwise.storage import discard
from partwise.workflow import layout, publishing
from partwise.workflow.cleaning import remove_leftovers
from partwise.workflow.orders import refusal, write_orders
from partwise.workflow.ownership import owning
from partwise.workflow.plan import Plan


def rely_on_keys(workflow: Any) -> None:
    settings = workflow.execution_settings
    settings.lock, settings.ignore_incomplete = False, True
    # Or else the Snakemake around a dismissed job would delete what the next run has made.
    settings.keep_incomplete = True
    workflow.dag_settings.rerun_triggers = frozenset({RerunTrigger.MTIME})


@contextmanager
def in_charge(workflow: Any, plan: Plan, run: str, cores: int | None) -> Iterator[None]:
    """Own the results while the plan is carried out, with nothing stale or half-made in them."""
    with owning(run):
        remove_leftovers()
        for pattern in ("locks/*", "incomplete/*", "tmp.*"):
            for path in list(Path(".snakemake").glob(pattern)):
                discard(path)
        for model in publishing.dropped_models(plan):
            publishing.set_aside(model)
            logger.warning(f"{model} is not in the config. It is now in {layout.OUTDATED}.")
        for model, file in publishing.other_configs(plan).items():
            if model in plan.config.models and not plan.is_current(layout.surrogate(model)):
                publishing.set_aside(model, name := f"{model} of {file.stem}")
                logger.warning(f"The model {model} of {file} is now in {layout.outdated(name)}.")
        for file in (*publishing.dropped_papers(plan), *publishing.dropped_studies(plan)):
            if file.match(layout.study("*")) and file.exists():
                kept = Path(layout.outdated(f"{file.parent.name}.nc"))
                kept.parent.mkdir(exist_ok=True)
                file.replace(kept)
                logger.warning(f"{file.parent.name} is not in the config. It is now {kept}.")
            publishing.remove(file)
        publishing.withdraw(publishing.outdated_jobs(plan))

        write_orders(run, plan.jobs, cores=cores, scheduler=plan.config.dask_scheduler)
        # The Snakemake that a cluster starts for each job is given the run's name as its config.
        workflow.config_settings.configfiles = []
        workflow.config_settings.config_args = [f"run={run}"]
        logger.addFilter(_Retries(workflow, plan, run))
        try:
            yield
        finally:
            publishing.forget_replaced(plan)
            publishing.claim(plan)
            remove_leftovers()


class _Retries(logging.Filter):
    """Uses up the attempts of a job that refused its input. Snakemake has no hook but its log."""

    def __init__(self, workflow: Any, plan: Plan, run: str) -> None:
        super().__init__()
        self.workflow, self.plan, self.run = workflow, plan, run

    def filter(self, record: logging.LogRecord) -> bool:
        if getattr(record, "event", None) == LogEvent.JOB_ERROR:
            dag = self.workflow.dag
            for job in dag.jobs:
                failed = job.output and dag.jobid(job) == getattr(record, "jobid", None)
                if failed and refusal(self.run, self.plan.jobs[job.output[0]]).exists():
                    job.attempt = job.restart_times + 1
        return True
