"""What a surrogate was made from."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np

from partwise.storage import stored


@stored
@dataclass(frozen=True)
class Provenance:
    config: dict[str, Any]
    """The model's and its data set's keys, resolved."""
    versions: dict[str, str]
    code: dict[str, str] = field(default_factory=dict)
    """The fingerprint of each step."""
    data: str = ""
    """That of the files' names, sizes and times, or of all that generated them."""
    files: int = 0
    size: int = 0
    own_code: str = ""
    """That of the user's generator."""
    features: dict[str, str] = field(default_factory=dict)
    """Those of the user's features."""


@stored
@dataclass(frozen=True)
class TrainingRuns:
    """Of one group."""

    count: int
    tested: int
    ranges: dict[str, Annotated[np.ndarray, "entry 2"]]
    """Each input's least and greatest value, untransformed. Parameters have one entry each."""
    envelopes: dict[str, Annotated[np.ndarray, "figure 2"]] = field(default_factory=dict)
    """The ranges of what `ranges.py` measures of each run, to recognise one that is unlike them."""
    initial: dict[str, np.ndarray] = field(default_factory=dict)
    """Of the outputs that are pressures, where the files hold one state that these runs share."""
    constant: dict[str, np.ndarray] = field(default_factory=dict)
    """The input fields that were the same in all runs, and so have no KLE."""
    whole: tuple[str, ...] = ()
    """Those that hold only whole numbers, such as ACTNUM."""
