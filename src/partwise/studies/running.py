"""The three studies, as Python functions and for a config's entry."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import pandas as pd
import xarray as xr

from partwise.config.validation import tidied, validated
from partwise.data.decoders import close_files
from partwise.data.lazy import Paths, decoded_dates
from partwise.errors import PartwiseError
from partwise.own_code import own_function
from partwise.schema.study import Study
from partwise.studies.matching import posterior
from partwise.studies.members import unlike
from partwise.studies.observations import read_observations
from partwise.studies.priors import Prior
from partwise.studies.results import note
from partwise.studies.uncertainty import propagate
from partwise.surrogate.model import Surrogate

Given = xr.Dataset | Paths | None
Quantity = str | Callable[[xr.Dataset], Any]
Table: TypeAlias = str | os.PathLike[str] | pd.DataFrame


def monte_carlo(
    surrogate: Surrogate,
    prior: Given = None,
    *,
    quantities: Iterable[Quantity] = (),
    seed: int = 0,
    **settings: Any,
) -> xr.Dataset:
    """The outputs' mean, spread and percentiles over a prior, with the surrogate's own error.

    `prior` is unsimulated runs, as `predict` takes them, or the result of `match`. Without it,
    inputs are drawn from the training runs' KLE. `settings` are the keys of a study in the config,
    such as `draws`, `distributions`, `exceed`, `plume` and `buildup`. Each of the `quantities`
    takes one run's Dataset, and returns a number or a series.
    """
    own = [quantities] if isinstance(quantities, str) or callable(quantities) else quantities
    return decoded_dates(run_study(surrogate, study_of("monte-carlo", settings), prior, seed, own))


def sensitivity(
    surrogate: Surrogate, prior: Given = None, *, seed: int = 0, **settings: Any
) -> xr.Dataset:
    """First-order and total Sobol indices of the scalar inputs. See `monte_carlo` for the prior."""
    return decoded_dates(run_study(surrogate, study_of("sensitivity", settings), prior, seed))


def match(
    surrogate: Surrogate,
    observations: Table,
    prior: Given = None,
    *,
    seed: int = 0,
    **settings: Any,
) -> xr.Dataset:
    """The outputs' posterior mean and 90% band, and members of the inputs.

    `observations` is a CSV file or a DataFrame, with the columns `variable`, the output's
    coordinates, `value` and `error`. See `monte_carlo` for the prior.
    """
    study = study_of("match", settings)
    return decoded_dates(run_study(surrogate, study, prior, seed, observations=observations))


def study_of(kind: str, settings: Mapping[str, Any]) -> Study:
    return validated(tidied({**settings, "kind": kind}, Study), Study)


def run_study(
    surrogate: Surrogate,
    study: Study,
    files: Given,
    seed: int,
    quantities: Iterable[Quantity] = (),
    observations: Table | None = None,
) -> xr.Dataset:
    """Its result, in which dates are still numbers."""
    if not 0 <= seed < 2**32:
        raise PartwiseError(f"seed is {seed}.\nGive a whole number from 0.")
    functions = {}
    for own in (*study.quantities, *quantities):
        name = (
            own.rpartition(":")[2]
            if isinstance(own, str)
            else getattr(getattr(own, "func", own), "__name__", "quantity").strip("<>")
        )
        if name in functions or name in surrogate.grids:
            raise PartwiseError(f"{name} names a quantity, and something else too.\nRename it.")
        functions[name] = own_function(own, "run") if isinstance(own, str) else own
    table = study.observations if observations is None else observations
    observed = None if table is None else read_observations(table, surrogate)
    try:
        prior = Prior.of(surrogate, study, files, seed)
        if observed:
            result = posterior(prior, study, observed)
        elif study.kind == "monte-carlo":
            result = propagate(prior, study, functions)
        else:
            from partwise.studies.sobol import sobol_indices  # not at the top: it loads slowly

            result = sobol_indices(prior, study)
        note(result, unlike(prior))
        return result
    finally:
        close_files()
