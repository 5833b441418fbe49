"""What the plan tells a step: its arguments, and where its parents and its result lie."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from partwise.data.ensemble import Index
from partwise.storage import stored

T = TypeVar("T")


@stored
@dataclass(frozen=True)
class Result:
    """Another job's result, as an argument. The step receives what is stored there."""

    path: str
    key: str


@stored
@dataclass(frozen=True)
class ByGroup(Generic[T]):
    """A setting, and the groups in which it differs."""

    default: T
    overrides: dict[str, T]

    def resolved(self, index: Index) -> dict[str, T]:
        index.check_groups(self.overrides)
        return {label: self.overrides.get(label, self.default) for label in index.groups}


@stored
@dataclass(frozen=True)
class Block:
    """One of `count` nearly equal shares of the time steps."""

    number: int
    count: int

    def of(self, steps: int) -> range:
        return range(steps * self.number // self.count, steps * (self.number + 1) // self.count)


@stored
@dataclass(frozen=True)
class Job:
    rule: str
    step: str
    """The module that does the work. It has the rule's name, unless the rule has several."""
    key: str
    """The hash of the rule's code and of its arguments, its parents' keys among them."""
    output: str
    log: str
    message: str
    arguments: dict[str, Any]
    inputs: tuple[str, ...]
    siblings: int
    """How many jobs share the cores, or 0 if one thread is enough."""
    published: bool = False
    """Whether the output has a fixed path, and so needs a stamp with its key."""

    @property
    def result(self) -> Result:
        return Result(self.output, self.key)
