"""Jobs by their outputs, each under the hash of all that it depends on."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from partwise.workflow import layout, libraries
from partwise.workflow.fingerprint import code_fingerprint, hashed
from partwise.workflow.job import Data, Job, Result
from partwise.workflow.resources import needs_of


class Graph:
    """Models that need the same job share it."""

    def __init__(self, conda: bool = False) -> None:
        self.jobs: dict[str, Job] = {}
        self.conda = conda

    def add(
        self,
        rule: str,
        message: str,
        arguments: dict[str, Any],
        data: Data | None = None,
        *,
        reads: bool = False,
        siblings: int = 0,
        output: str | None = None,
        model: str = "report",
        extras: Mapping[str, str] | None = None,
        step: str | None = None,
    ) -> Result:
        """Plan a job. It lies with its `data`, unless it has a `model`'s fixed `output`."""
        step, read = step or rule, data if reads else None
        key, owner = self.key(step, arguments, read), data.name if data else ""
        job = Job(
            rule=rule,
            step=step,
            code=code_fingerprint(step),
            key=key,
            output=output or layout.shared(rule, owner, key),
            log=layout.log(rule, model if output else f"{owner}.{key}"),
            message=message,
            arguments=arguments,
            inputs=(*self.parents(arguments), *(read.generated if read else ())),
            needs=needs_of(step, arguments, data, siblings),
            reads=read,
            published=bool(output),
            extras=dict(extras or {}),
        )
        return self.jobs.setdefault(job.output, job).result

    def key(self, step: str, arguments: dict[str, Any], read: Data | None) -> str:
        software = [step, code_fingerprint(step), self.versions(step)]
        return hashed([*software, _keyed(arguments), read and read.identity])

    @staticmethod
    def parents(arguments: dict[str, Any]) -> list[str]:
        return list(dict.fromkeys(_parents(arguments)))

    def versions(self, step: str) -> Mapping[str, str]:
        """The libraries that a step will compute with."""
        return libraries.pinned() if self.conda else libraries.installed(step)

    def lineage(self, *outputs: str) -> list[Job]:
        """These jobs, and all that they descend from."""
        found, waiting = {}, list(outputs)
        while waiting:
            if (output := waiting.pop()) not in found:
                found[output] = self.jobs[output]
                waiting += found[output].inputs
        return list(found.values())

    def is_current(self, output: str) -> bool:
        """Whether the result at this path is the one that this plan would make."""
        job = self.jobs[output]
        if not all(Path(file).exists() for file in job.files):
            return False
        return not job.published or Path(layout.stamp(output)).read_text() == job.key

    def settled(self) -> set[str]:
        """The outputs that are current, as is all that they were computed from.

        The index does not count as a parent: a job's key covers the part of it that the job reads.
        """
        found: set[str] = set()
        for output, job in self.jobs.items():  # parents come first
            parents = {path for path in job.inputs if self.jobs[path].rule != "index"}
            if parents <= found and self.is_current(output):
                found.add(output)
        return found


def _keyed(value: Any) -> Any:
    """Arguments, with each parent's key in its place."""
    if isinstance(value, dict):
        return {name: _keyed(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_keyed(item) for item in value]
    return value.key if isinstance(value, Result) else value


def _parents(value: Any) -> Iterator[str]:
    if isinstance(value, Result):
        yield from (value.path, *value.refers_to)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parents(item)
