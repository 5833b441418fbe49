"""The three studies, as Python functions."""

from collections.abc import Iterable, Mapping
from typing import Any

import xarray as xr

from partwise.config.validation import tidied, validated
from partwise.data.lazy import decoded_dates
from partwise.schema.study import Study
from partwise.studies.running import Given, Quantity, Table, run_study
from partwise.surrogate.model import Surrogate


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
