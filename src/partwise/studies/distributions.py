"""The distributions of scalar inputs, as users write them."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from partwise.errors import PartwiseError, listing, suggestion
from partwise.surrogate.model import Surrogate

Quantiles = Callable[[np.ndarray], np.ndarray]
Entry = tuple[str, int]
"""An input, and a position in it."""

_FORMS: dict[str, tuple[str, Callable[..., Any]]] = {
    "uniform": ("low, high", lambda stats, a, b: stats.uniform(a, b - a)),
    "loguniform": ("low, high", lambda stats, a, b: stats.loguniform(a, b)),
    "normal": ("mean, sd", lambda stats, mean, sd: stats.norm(mean, sd)),
    "lognormal": ("median, sd of ln", lambda stats, median, sd: stats.lognorm(sd, scale=median)),
    "triangular": (
        "low, mode, high",
        lambda stats, a, c, b: stats.triang((c - a) / (b - a), a, b - a),
    ),
}


def entries_of(surrogate: Surrogate) -> dict[str, Entry]:
    """The scalar inputs, and the entries of vectors of parameters, by their names."""
    training, found = next(iter(surrogate.training.values()), None), {}
    for name in surrogate.dataset.inputs:
        size = math.prod(surrogate.grids[name].shape)
        if size == 1:
            found[name] = name, 0
        elif training and len(training.ranges[name]) == size:
            found |= {f"{name}[{number}]": (name, number) for number in range(size)}
    return found


def given_quantiles(
    surrogate: Surrogate, given: Mapping[str, float | str]
) -> dict[Entry, Quantiles]:
    entries, found = entries_of(surrogate), dict[Entry, Quantiles]()
    for key, text in given.items():
        if key == surrogate.dataset.group_by:
            continue
        if not (own := [entry for name, entry in entries.items() if key in (name, entry[0])]):
            hint = (
                suggestion(key, entries) if entries else "Give files of other fields as the prior."
            )
            raise PartwiseError(f"distributions: {key} is not a scalar input.\n{hint}")
        found |= dict.fromkeys(own, _parsed(key, str(text)))
    return found


def _parsed(key: str, text: str) -> Quantiles:
    from scipy import stats  # not at the top: it takes half a second

    name, numbers = re.fullmatch(r"\s*([a-z]*)\s*\(?(.*?)\)?\s*", text.lower(), re.DOTALL).groups()  # type: ignore[union-attr]
    try:
        values = [float(number) for number in numbers.split(",")]
        if not name and len(values) == 1 and math.isfinite(values[0]):
            return lambda shares: np.full(np.shape(shares), values[0])
        if np.isfinite((quantiles := _FORMS[name][1](stats, *values).ppf)(0.5)):
            return quantiles
    except KeyError, TypeError, ValueError, ZeroDivisionError:
        pass
    forms = listing(f"{name}({arguments})" for name, (arguments, _) in _FORMS.items())
    raise PartwiseError(f"distributions.{key} is {text}.\nGive a number, or one of {forms}.")
