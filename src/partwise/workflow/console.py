"""What a run prints: a line for each job, a step's own error message, and the errors at the end."""

from __future__ import annotations

import json
import logging
from pathlib import Path

from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from partwise.workflow import layout
from partwise.workflow.plan import Plan

_COLUMNS = {
    "rmse": "RMSE",
    "mean_rmse": "mean's RMSE",
    "truncation_rmse": "truncation",
    "relative_l2": "relative L2",
}
_CHATTER = {
    LogEvent.JOB_STARTED,
    LogEvent.JOB_FINISHED,
    LogEvent.PROGRESS,
    LogEvent.WORKFLOW_STARTED,
    LogEvent.RESOURCES_INFO,
}
_ASIDES = ("Select jobs", "Assuming unrestricted", "Using shell", "Conda environments: ignored")


def simplify_messages(plan: Plan) -> None:
    """Shorten Snakemake's messages on the terminal. Its log file, and --verbose, keep them all."""
    if logger.isEnabledFor(logging.DEBUG):
        return
    for handler in logger.handlers:
        if handler.name == "DefaultStreamHandler":
            handler.addFilter(_is_news)
            handler.setFormatter(_Brief(plan, handler.formatter or logging.Formatter()))


def _is_news(record: logging.LogRecord) -> bool:
    text = str(record.msg)
    repeats_step = "CalledProcessError" in text  # the step has said why it failed
    return not (
        getattr(record, "event", None) in _CHATTER or text.startswith(_ASIDES) or repeats_step
    )


class _Brief(logging.Formatter):
    def __init__(self, plan: Plan, usual: logging.Formatter) -> None:
        super().__init__()
        self.plan, self.usual = plan, usual
        self.jobs = {job.log: job for job in plan.jobs.values()}

    def format(self, record: logging.LogRecord) -> str:
        event, text = getattr(record, "event", None), str(record.msg)
        job = self.jobs.get(next(iter(getattr(record, "log", ())), ""))
        if event == LogEvent.JOB_INFO:
            return f"{job.rule}: {job.message}" if job else ""
        if event == LogEvent.JOB_ERROR and job:
            return f"{job.rule} failed. Its log is {job.log}."
        if text == NOTHING_TO_BE_DONE_MSG:
            return f"{text}\n{summary(self.plan)}"
        return self.usual.format(record)


def summary(plan: Plan) -> str:
    """The test errors of the models that are up to date, and where the results are."""

    rows, places = [["model", "output", *_COLUMNS.values()]], []
    for model in plan.config.models:
        if plan.is_current(layout.evaluation(model)):
            for output, found in json.loads(Path(layout.metrics(model)).read_text()).items():
                figures = ["-" if found[key] is None else f"{found[key]:.3g}" for key in _COLUMNS]
                if found.get("rmse_std") is not None:
                    figures[0] += f" +- {found['rmse_std']:.2g}"
                rows.append([model, output, *figures])
        if plan.is_current(layout.surrogate(model)):
            places.append(f"Surrogate: {Path(layout.surrogate(model)).resolve()}")
    if plan.is_current(layout.REPORT):
        places.append(f"Report:    {Path(layout.REPORT).resolve()}")
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join(["", *(table if len(rows) > 1 else []), "", *places])
