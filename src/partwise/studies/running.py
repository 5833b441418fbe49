"""One study of any kind, from its checked settings."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
import xarray as xr

from partwise.data.decoders import close_files
from partwise.data.lazy import Paths
from partwise.errors import PartwiseError
from partwise.own_code import own_function
from partwise.schema.study import Study
from partwise.studies.matching import posterior
from partwise.studies.members import held_runs_of, unlike
from partwise.studies.observations import read_observations
from partwise.studies.priors import Prior
from partwise.studies.results import note
from partwise.studies.uncertainty import propagate
from partwise.surrogate.model import Surrogate

Given = xr.Dataset | Paths | None
Quantity = str | Callable[[xr.Dataset], Any]
type Table = str | os.PathLike[str] | pd.DataFrame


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
    if study.errors and study.kind != "sensitivity":
        for label in surrogate.groups:
            held_runs_of(surrogate, label)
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
        if prior.given and prior.given.samples and "warning" in prior.given.samples.attrs:
            note(
                result, f"Of the match that gave the prior: {prior.given.samples.attrs['warning']}"
            )
        return result
    finally:
        close_files()
