"""Jobs by their outputs, each under the hash of all that it depends on."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from partwise.storage import encode
from partwise.workflow import layout
from partwise.workflow.fingerprint import code_fingerprint
from partwise.workflow.job import Block, Job, Result


@dataclass(frozen=True)
class Data:
    """A data set's files."""

    name: str
    files: tuple[str, ...]
    identity: str
    generated: tuple[str, ...]
    blocks: tuple[Block, ...]
    large: bool


class Graph:
    """Models that need the same job share it."""

    def __init__(self) -> None:
        self.jobs: dict[str, Job] = {}

    def add(
        self,
        rule: str,
        message: str,
        arguments: dict[str, Any],
        owner: str = "report",
        reads: Data | None = None,
        siblings: int = 0,
        output: str | None = None,
        step: str | None = None,
    ) -> Result:
        """Plan a job. `owner` is its data set or, if it has a fixed `output`, its model."""
        step = step or rule
        key = hashed([step, code_fingerprint(step), arguments, reads.identity if reads else None])
        job = Job(
            rule=rule,
            step=step,
            key=key,
            output=output or layout.shared(rule, owner, key),
            log=layout.log(rule, owner if output else f"{owner}.{key}"),
            message=message,
            arguments=arguments,
            inputs=(*dict.fromkeys(_parents(arguments)), *(reads.generated if reads else ())),
            siblings=siblings,
            published=bool(output),
        )
        return self.jobs.setdefault(job.output, job).result


def hashed(value: Any) -> str:
    return hashlib.sha256(json.dumps(encode(value), sort_keys=True).encode()).hexdigest()[:16]


def _parents(value: Any) -> Iterator[str]:
    if isinstance(value, Result):
        yield value.path
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parents(item)
