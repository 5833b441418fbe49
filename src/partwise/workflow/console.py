"""What a run prints: a line for each job, and a step's own error message."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from partwise.workflow.job import Job
from partwise.workflow.plan import Plan
from partwise.workflow.summary import summary

_CHATTER = {
    LogEvent.JOB_STARTED,
    LogEvent.JOB_FINISHED,
    LogEvent.PROGRESS,
    LogEvent.WORKFLOW_STARTED,
    LogEvent.RESOURCES_INFO,
}
_ASIDES = (
    "Select jobs",
    "Assuming unrestricted",
    "Using shell",
    "Conda environments: ignored",
    "Activating conda",
    "--keep-incomplete",
)
_ABOUT_RECORDS = "provenance/metadata"  # Snakemake's own, on which no rerun depends


def simplify_messages(plan: Plan, is_local: Callable[[str], bool]) -> None:
    """Shorten Snakemake's messages on the terminal. Its log file, and --verbose, keep them all.

    The jobs of a rule that is not local cannot write to the terminal, so their logs are shown.
    """
    logging.raiseExceptions = False  # a full disk would bring a traceback for each line of the log
    if logger.isEnabledFor(logging.DEBUG):
        return
    for handler in logger.handlers:
        if handler.name == "DefaultStreamHandler":
            handler.addFilter(_is_news)
            handler.setFormatter(_Brief(plan, is_local, handler.formatter or logging.Formatter()))


def _is_news(record: logging.LogRecord) -> bool:
    text = str(record.msg)
    repeats_step = "CalledProcessError" in text  # the step has said why it failed
    aside = text.startswith(_ASIDES) or _ABOUT_RECORDS in text
    return not (getattr(record, "event", None) in _CHATTER or aside or repeats_step)


class _Brief(logging.Formatter):
    def __init__(
        self, plan: Plan, is_local: Callable[[str], bool], usual: logging.Formatter
    ) -> None:
        super().__init__()
        self.plan, self.is_local, self.usual = plan, is_local, usual
        self.jobs = {job.log: job for job in plan.jobs.values()}

    def format(self, record: logging.LogRecord) -> str:
        event, text = getattr(record, "event", None), str(record.msg)
        job = self.jobs.get(next(iter(getattr(record, "log", ())), ""))
        if event == LogEvent.JOB_INFO:
            return f"{job.rule}: {job.message}" if job else ""
        if event == LogEvent.JOB_ERROR and job:
            return self._failure(job, getattr(record, "rule_msg", None) or "")
        if text == NOTHING_TO_BE_DONE_MSG:
            return f"{text}\n{summary(self.plan)}"
        return self.usual.format(record)

    def _failure(self, job: Job, from_executor: str) -> str:
        log = ""
        with suppress(OSError):
            log = Path(job.log).read_text("utf-8")
        _, found, error = log.partition("\nError: ")
        if found:
            cause = "" if self.is_local(job.rule) else f"{found}{error}"
        elif log:
            cause = f"The job was killed: did it lack memory, disk or time? {from_executor}\n"
        else:
            cause = from_executor and f"{from_executor}\n"
        return f"{cause}{job.rule} failed. Its log is {job.log}."
