"""What the plan tells a step: its arguments, and where its parents and its result lie."""

from dataclasses import dataclass, field
from typing import Any

from partwise.data.ensemble import Index
from partwise.schema.dataset import Dataset
from partwise.storage import stored
from partwise.workflow import layout


@stored
@dataclass(frozen=True)
class Result:
    """Another job's result, as an argument. The step gets what is stored, or a file's path."""

    path: str
    key: str
    """All that the reader's own key takes from it."""
    refers_to: tuple[str, ...] = ()
    """Further results, whose files it names."""


@stored
@dataclass(frozen=True)
class ByGroup[T]:
    """A setting, and the groups in which it differs."""

    default: T
    overrides: dict[str, T]

    @property
    def values(self) -> list[T]:
        return [self.default, *self.overrides.values()]

    def resolved(self, index: Index) -> dict[str, T]:
        index.check_groups(self.overrides)
        return {label: self.overrides.get(label, self.default) for label in index.groups}


@stored
@dataclass(frozen=True)
class Block:
    """One of `count` nearly equal shares of the time steps, or of the runs."""

    number: int
    count: int

    def of(self, steps: int) -> range:
        return range(steps * self.number // self.count, steps * (self.number + 1) // self.count)


@stored
@dataclass(frozen=True)
class Data:
    """A data set's files."""

    name: str
    dataset: Dataset
    files: tuple[str, ...]
    identity: str
    """A hash of the names, sizes and times of the user's files."""
    count: int
    size: int
    """The bytes in the user's files."""
    generated: tuple[str, ...]
    blocks: int


@stored
@dataclass(frozen=True)
class Needs:
    """What a job asks for at its first attempt."""

    megabytes: int
    minutes: int
    siblings: int = 0
    """How many jobs share the cores, or 0 if one thread is enough."""
    device: str = "cpu"


@stored
@dataclass(frozen=True)
class Job:
    rule: str
    step: str
    """The module that does the work. It has the rule's name, unless the rule has several."""
    code: str
    key: str
    """The hash of its code, its libraries, its files and its arguments, parents among them."""
    output: str
    log: str
    message: str
    arguments: dict[str, Any]
    inputs: tuple[str, ...]
    needs: Needs
    reads: Data | None = None
    published: bool = False
    """Whether the output has a fixed path, and so needs a stamp with its key."""
    extras: dict[str, str] = field(default_factory=dict)
    """Further files to publish. The step is given a place to write each, by these names."""

    @property
    def result(self) -> Result:
        return Result(self.output, self.key)

    @property
    def files(self) -> list[str]:
        """All that the job makes, in the order in which it appears."""
        stamp = [layout.stamp(self.output)] * self.published
        return [*stamp, *self.extras.values(), self.output]
