"""What every problem has in common: the samples that it returns, and the limits on its settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Gt, Le

Positive = Annotated[float, Gt(0)]
Points = Annotated[int, Ge(4), Le(4096)]

Variable = tuple[tuple[str, ...], np.ndarray, dict[str, Any]]


@dataclass(frozen=True)
class Samples:
    """Variables and coordinates as xarray takes them: dimensions, values and attributes.

    A variable's values have a first axis of samples, which its dimensions leave out.
    """

    variables: dict[str, Variable]
    coords: dict[str, Any]


Simulate = Callable[[Sequence[np.random.Generator]], Samples]
