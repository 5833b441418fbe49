"""The keys of a data set."""

import itertools
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from annotated_types import Ge, Le

from partwise.schema.section import Count, Section
from partwise.storage import stored

MOST_RUNS = 100_000
MOST_STEPS = 100_000


@stored
@dataclass(frozen=True)
class Selection(Section):
    from_: str | None = None
    """The variable's name in the files, if it differs from its name here."""
    select: dict[str, int | str] = field(default_factory=dict)
    """Positions to keep along dimensions, from 0: `{time: 0}`, or a slice, `{time: "4::5"}`."""


@stored
@dataclass(frozen=True)
class Variable(Selection):
    minus: str | Selection | None = None
    """What to subtract: a variable, or a part of one, such as `{select: {time: 0}}`."""
    test_from: str | None = None
    """The name of the test runs' variable, if they have one of their own."""
    dims: tuple[str, ...] | None = None
    """Names for the axes of a bare array, such as `[sample, time, x]`. `_` drops one of size 1."""
    units: str | None = None
    """The units, where the files do not give them."""
    missing: tuple[float, ...] | None = None
    """Values that stand for no value. Without it, a lone -99 or the like stops the run."""
    zero_runs: bool = False
    """Accept runs that are 0 everywhere, which are otherwise taken to have failed."""

    @property
    def subtrahend(self) -> Selection | None:
        return Selection(self.minus) if isinstance(self.minus, str) else self.minus


@stored
@dataclass(frozen=True)
class Input(Variable):
    transform: Literal["none", "log", "log10", "sqrt"] = "none"
    """Applied before the KLE, and again to each input of a prediction."""
    floor: float | None = None
    """Smaller values are raised to this before the transform."""


@stored
@dataclass(frozen=True)
class Output(Variable):
    bounds: tuple[float | None, float | None] = (None, None)
    """Predictions are clipped to `[lower, upper]`. Either may be `null`."""
    time_dim: str | None = None
    """This output's own time dimension, if it is not the data set's."""

    def __post_init__(self) -> None:
        lower, upper = self.bounds
        if lower is not None and upper is not None and lower >= upper:
            raise ValueError("bounds must be [lower, upper], with the lower one first")


@stored
@dataclass(frozen=True)
class Generate(Section):
    problem: str
    """`antiderivative`, `diffusion-reaction`, `heat`, `co2`, or your own: `FILE.py:FUNCTION`."""
    samples: Annotated[int, Ge(4), Le(MOST_RUNS)] | None = None
    """How many runs to make. Default: the papers' 10,000, 2,500, 5,500 and 100."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The problem's constants, listed below, or the keyword arguments of your function."""
    batch: Count | None = None
    """Runs in each job. It changes no value. Default: seconds of work, or 8 jobs of your own."""


@stored
@dataclass(frozen=True)
class Dataset(Section):
    files: tuple[str, ...] = ()
    """A file, a pattern such as `runs/{sample}/CASE` or `part-*.nc`, or a list of those."""
    generate: Generate | None = None
    """Make the data instead. A benchmark gives the dimensions, inputs and outputs."""
    sample_dim: str | tuple[str, ...] | None = None
    """The dimension that counts runs, or a list of them. Leave it out when each file is one run."""
    time_dim: str | None = None
    """The outputs' time dimension. Leave it out for a steady problem, or for ECLIPSE files."""
    times: tuple[float, ...] | str | None = None
    """Interpolate the outputs to these times: a list, or `"FIRST:LAST:COUNT"`."""
    coords: dict[str, tuple[float, ...] | tuple[str, ...]] = field(default_factory=dict)
    """By dimension: its `[first, last]`, all its values, or the names of arrays that hold them."""
    inputs: dict[str, Input] = field(default_factory=dict)
    """Fields, time series and scalars that the outputs depend on, by name."""
    outputs: dict[str, Output] = field(default_factory=dict)
    """What to predict, by name."""
    group_by: str | None = None
    """A variable with one value for each run. Each value gets a model of its own."""
    test: int | float | tuple[str, ...] = 0.1
    """The test runs: a share, a count or a list of labels. With 0, nothing is evaluated."""
    test_files: tuple[str, ...] = ()
    """Files whose runs are the test runs, in place of `test`."""
    exclude: tuple[str, ...] = ()
    """Labels of runs to leave out."""
    blocks: Annotated[int, Ge(1), Le(1000)] | None = None
    """Jobs in each pass over an output. Default: one for each 16 GB of files."""

    def __post_init__(self) -> None:
        number = 0 if isinstance(self.test, tuple) else self.test
        if number < 0 or (number > 1 and number % 1):
            raise ValueError("test must be a share below 1, a count or a list of labels")
        if self.times is not None:
            values = self.time_values
            if not values or any(b <= a for a, b in itertools.pairwise(values)):
                raise ValueError('times must rise, as in [30, 60, 90] or "30:90:3"')

    @property
    def sample_dims(self) -> tuple[str, ...]:
        """The dimensions that count runs. The last names the runs' axis in all results."""
        given = self.sample_dim or "sample"
        return (given,) if isinstance(given, str) else given

    @property
    def time_values(self) -> tuple[float, ...]:
        if not isinstance(self.times, str):
            return self.times or ()
        try:
            first, last, count = map(float, self.times.split(":"))
        except ValueError:
            return ()
        counted = range(int(count)) if 0 < count <= MOST_STEPS else ()
        return tuple(first + (last - first) * step / max(count - 1, 1) for step in counted)

    @property
    def variables(self) -> dict[str, Variable]:
        return {**self.inputs, **self.outputs}

    @property
    def has_own_test_runs(self) -> bool:
        return bool(self.test_files) or any(own.test_from for own in self.variables.values())
