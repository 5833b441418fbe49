"""The keys of a data set."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from annotated_types import Ge, Le

from partwise.config.section import Count, Section
from partwise.storage import stored

MOST_RUNS = 100_000


@stored
@dataclass(frozen=True)
class Variable(Section):
    from_: str | None = None
    """The variable's name in the files, if it differs from its name here."""
    minus: str | None = None
    """A variable to subtract, such as the initial pressure."""
    select: dict[str, int | str] = field(default_factory=dict)
    """Positions to keep along dimensions, from 0: `{time: 0}`, or a slice, `{time: "4::5"}`."""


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

    def __post_init__(self) -> None:
        lower, upper = self.bounds
        if lower is not None and upper is not None and lower >= upper:
            raise ValueError("bounds must be [lower, upper], with the lower one first")


@stored
@dataclass(frozen=True)
class Generate(Section):
    problem: str
    """`antiderivative`, `diffusion-reaction`, `heat`, or your own: `FILE.py:FUNCTION`."""
    samples: Annotated[int, Ge(4), Le(MOST_RUNS)] | None = None
    """How many runs to make. Default: the paper's 10,000, 2,500 and 5,500."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The problem's constants, listed below, or the keyword arguments of your function."""
    batch: Count | None = None
    """Runs in each job. It changes no value. Default: a second's work, or 8 jobs of your own."""


@stored
@dataclass(frozen=True)
class Dataset(Section):
    files: tuple[str, ...] = ()
    """A netCDF file, a pattern such as `runs/{sample}/out.nc` or `part-*.nc`, or a list."""
    generate: Generate | None = None
    """Make the data instead. A benchmark gives the dimensions, inputs and outputs."""
    sample_dim: str | None = None
    """The dimension that counts runs. Leave it out when each file is one run."""
    time_dim: str | None = None
    """The outputs' time dimension. Leave it out for a steady problem."""
    inputs: dict[str, Input] = field(default_factory=dict)
    """Fields, time series and scalars that the outputs depend on, by name."""
    outputs: dict[str, Output] = field(default_factory=dict)
    """What to predict, by name."""
    group_by: str | None = None
    """A variable with one value for each run. Each value gets a model of its own."""
    test: int | float | tuple[str, ...] = 0.1
    """The test runs: a share, a count or a list of labels. With 0, nothing is evaluated."""
    exclude: tuple[str, ...] = ()
    """Labels of runs to leave out."""
    blocks: Annotated[int, Ge(1), Le(1000)] | None = None
    """Jobs in each pass over an output. Default: one for each 16 GB of files."""

    def __post_init__(self) -> None:
        number = 0 if isinstance(self.test, tuple) else self.test
        if number < 0 or (number > 1 and number % 1):
            raise ValueError("test must be a share below 1, a count or a list of labels")
