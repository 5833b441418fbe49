"""Sensitivity: the shares of the outputs' variance that each input accounts for."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
import xarray as xr
from scipy import stats

from partwise.data.grid import Grid
from partwise.data.tiles import Place, everything, pieces, spread_evenly
from partwise.errors import PartwiseError
from partwise.kle.spectrum import reciprocal
from partwise.parallel import progress
from partwise.schema.study import Study
from partwise.studies import scratch
from partwise.studies.distributions import Entry, entries_of, given_quantiles
from partwise.studies.members import predicted, shares_of
from partwise.studies.priors import Prior, is_costly
from partwise.studies.results import new_result, output_grids

_BASE, _COSTLY_BASE = 2048, 128
_STEPS, _POINTS = 50, 4096  # at which an output is looked at
_MOST_RUNS = 2_000_000
_AT_ONCE = 1 << 22
_PARTS = 8  # of the sample, whose scatter gives the indices' errors


def sobol_indices(prior: Prior, study: Study) -> xr.Dataset:
    """Saltelli's scheme: two samples, and for each factor the first with that of the second."""
    surrogate, grids = prior.surrogate, output_grids(prior.surrogate)
    wanted = study.draws or (_COSTLY_BASE if is_costly(surrogate) else _BASE)
    base = max(1 << math.ceil(math.log2(wanted)), 2 * _PARTS)
    factors, design = _design(prior, study, base)
    places = {name: _sampled(grid, prior.seed) for name, grid in grids.items()}
    values: dict[str, np.ndarray] = {}
    for share in progress(shares_of(design), "batches of draws"):
        batch = predicted(design, share, grids)
        for name, (steps, place) in places.items():
            found = batch.values(name, steps.tolist(), place)
            if name not in values:
                values[name] = scratch.zeros((len(design), *found.shape[1:]), found.dtype.str)
            values[name][share] = found

    result = new_result(study.kind, {}, len(design)).assign_coords(input=factors)
    for name, grid in grids.items():
        own = values[name].reshape(len(factors) + 2, base, -1)
        whole = _variances(own).reshape(2 * len(factors) + 1, len(places[name][0]), -1).sum(axis=2)
        parts = [
            _shares(_variances(own[:, part]).sum(axis=1)) for part in pieces(base, base // _PARTS)
        ]
        errors = np.std(parts, axis=0, ddof=1) / math.sqrt(_PARTS)
        kinds = {"first_order": "by itself", "total": "with its interactions"}
        for number, (kind, how) in enumerate(kinds.items()):
            attrs = {
                "long_name": f"share of the variance of {name} from an input {how}",
                "output": name,
            }
            result[f"{name}_{kind}"] = ("input", _shares(whole.sum(axis=1))[number], attrs)
            result[f"{name}_{kind}_error"] = (
                "input",
                errors[number],
                {"long_name": "standard error"},
            )
            if (dim := grid.time_dim) and grid.steps > 1:
                result[f"{name}_{kind}_over_time"] = (("input", dim), _shares(whole)[number], attrs)
                if times := grid.coords.get(dim):
                    result.coords[dim] = (dim, times.values[places[name][0]], times.attrs)
    return result


def _design(prior: Prior, study: Study, base: int) -> tuple[list[str], Prior]:
    """Scalars are independent, each with its distribution in the prior. The rest is one factor."""
    surrogate = prior.surrogate
    entries = {
        label: entry
        for label, entry in entries_of(surrogate).items()
        if np.ptp(prior.scalars[entry[0]][:, entry[1]]) > 0
    }
    rest = [name for name in surrogate.dataset.inputs if name not in prior.scalars]
    rest += [surrogate.dataset.group_by or ""] * (len(set(prior.groups)) > 1)
    factors = [*entries, *[", ".join(rest)] * bool(rest)]
    if not entries or (len(factors) + 2) * base > _MOST_RUNS:
        raise PartwiseError(
            f"Sobol indices of {len(entries)} scalar inputs need {(len(factors) + 2) * base:,} "
            f"runs, and the limit is {_MOST_RUNS:,}.\nLower draws."
            if entries
            else "No scalar input varies, so there are no Sobol indices.\nUse monte-carlo."
        )
    shares = stats.qmc.Sobol(2 * len(factors), rng=prior.seed).random(base).reshape(base, 2, -1)
    swapped = np.eye(len(factors), dtype=bool)[:, None]
    shares = np.vstack([shares[:, 0], shares[:, 1], *np.where(swapped, shares[:, 1], shares[:, 0])])
    draws = (shares[:, -1] * len(prior)).astype(int) if rest else np.zeros(len(shares), int)
    scalars = {name: own[draws] for name, own in prior.scalars.items()}
    given: dict[Entry, Callable[..., np.ndarray]] = given_quantiles(surrogate, study.distributions)
    for column, (name, number) in zip(shares.T, entries.values(), strict=False):
        own = given.get((name, number), partial(np.quantile, prior.scalars[name][:, number]))
        scalars[name][:, number] = own(column.clip(1e-12))
    return factors, replace(
        prior, rows=prior.rows[draws], groups=prior.groups[draws], scalars=scalars
    )


def _sampled(grid: Grid, seed: int) -> tuple[np.ndarray, Place]:
    steps, size = spread_evenly(grid.steps, _STEPS), math.prod(grid.shape)
    if size * len(steps) <= _POINTS:
        return steps, everything(grid.shape)
    cells = np.random.default_rng(seed).choice(
        size, min(max(_POINTS // len(steps), 256), size), False
    )
    return steps, np.unravel_index(np.sort(cells), grid.shape)


def _variances(
    values: Annotated[np.ndarray, "sample run point"],
) -> Annotated[np.ndarray, "term point"]:
    """The variance from each factor alone, then with its interactions, and last the whole."""
    found = []
    for points in pieces(values.shape[2], _AT_ONCE // math.prod(values.shape[:2])):
        own = np.nan_to_num(values[..., points].astype(float) - values[0, 0, points]).mT
        variance, runs = own[:2].var(axis=(0, 2)), own.shape[2]
        with np.errstate(invalid="ignore", divide="ignore"):
            indices = stats.sobol_indices(
                func={"f_A": own[0], "f_B": own[1], "f_AB": own[2:]}, n=runs
            )
        shares = (
            np.reshape(each, (len(variance), -1)).T
            for each in (indices.first_order, indices.total_order)
        )
        found.append(np.vstack([*shares, np.ones(len(variance))]) * variance)
    return np.hstack(found)


def _shares(
    variances: Annotated[np.ndarray, "term *step"],
) -> Annotated[np.ndarray, "2 factor *step"]:
    return (variances[:-1] * reciprocal(variances[-1:])).reshape(2, -1, *variances.shape[1:])
