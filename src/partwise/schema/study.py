"""The keys of a study: what a surrogate is used for."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le, Lt

from partwise.schema.section import Section
from partwise.storage import stored

MOST_DRAWS = 1_000_000


@stored
@dataclass(frozen=True)
class Study(Section):
    kind: Literal["monte-carlo", "sensitivity", "match"] = "monte-carlo"
    """What to do."""
    model: str = ""
    """The model to use. Needed when there are several."""
    prior: tuple[str, ...] = ()
    """Files of unsimulated runs, a posterior, or a `match` study. Default: the inputs' own KLE."""
    distributions: dict[str, float | str] = field(default_factory=dict)
    """For a scalar input, or `NAME[0]` of a vector: a value, or such as `"uniform(1, 2)"`."""
    draws: Annotated[int, Ge(8), Le(MOST_DRAWS)] | None = None
    """Runs to predict. Default: all of the prior's files, or by what a prediction costs."""
    percentiles: tuple[Annotated[float, Gt(0), Lt(100)], ...] = (10, 50, 90)
    """Monte Carlo: the 10th is the value that 10% of the draws lie below."""
    exceed: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """Monte Carlo: by output, thresholds for maps of the probability of exceeding them."""
    plume: dict[str, float] = field(default_factory=dict)
    """Monte Carlo: `{OUTPUT: threshold}`, the saturation above which a cell is in the plume."""
    buildup: dict[str, float] = field(default_factory=dict)
    """Monte Carlo: `{OUTPUT: threshold}`, the rise in pressure that counts for a review."""
    initial: float | str | None = None
    """Monte Carlo: the initial pressure, or its input. Default: that of the simulator's files."""
    quantities: tuple[str, ...] = ()
    """Monte Carlo: your own `FILE.py:FUNCTION`, from one run's Dataset to a number or a series."""
    errors: bool = True
    """Monte Carlo and match: allow for the surrogate's own error."""
    observations: str | None = None
    """Match: a table with the columns `variable`, the coordinates, `value` and `error`."""
    members: Annotated[int, Ge(8), Le(5000)] | None = None
    """Match: the posterior's members. Default: 200, and fewer for large inputs."""

    def __post_init__(self) -> None:
        usual = {"percentiles": (10, 50, 90), "errors": True}
        for key, kinds in _KINDS.items():
            given = getattr(self, key)
            if self.kind not in kinds and given not in (
                [usual[key]] if key in usual else [None, (), {}]
            ):
                raise ValueError(f"{key} needs kind: {' or '.join(kinds)}")
        if len(self.plume) > 1 or len(self.buildup) > 1:
            raise ValueError("plume and buildup each take one output")


_KINDS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(
        ("percentiles", "exceed", "plume", "buildup", "initial", "quantities"), ("monte-carlo",)
    ),
    **dict.fromkeys(("observations", "members"), ("match",)),
    "errors": ("monte-carlo", "match"),
}
