"""History matching: the inputs and the outputs, given observations of the outputs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

import numpy as np
import xarray as xr

from partwise.data.eclipse.arrays import SPACE
from partwise.data.grid import Grid
from partwise.errors import PartwiseError, listing
from partwise.parallel import progress
from partwise.schema.study import Study
from partwise.studies.combining import combined
from partwise.studies.conditioning import Conditioning, in_units
from partwise.studies.members import Batch, predicted, shares_of
from partwise.studies.observations import Observations
from partwise.studies.priors import Prior
from partwise.studies.results import free_dims, new_result, note, on_grid, output_grids
from partwise.studies.statistics import Statistics, observe
from partwise.surrogate.held_runs import MEMBER
from partwise.surrogate.locating import selected

OBSERVATION = "observation"
_MEMBERS, _MEMBER_VALUES = (20, 200), 1 << 26
_FEWEST_DRAWS = 8
_BAND = (5, 95)
_OFTEN_CLIPPED = 0.25
_POOR_FIT = 4.0  # standard deviations


def posterior(prior: Prior, study: Study, observations: Observations) -> xr.Dataset:
    surrogate, rng = prior.surrogate, np.random.default_rng([prior.seed, 1])
    grids, shares = output_grids(surrogate), shares_of(prior)
    # One batch is predicted once. Of several, the observed outputs are predicted twice.
    kept = [predicted(prior, shares[0], grids)] if len(shares) == 1 else []

    def batches(names: Iterable[str]) -> Iterable[Batch]:
        return kept or (
            predicted(prior, own, names) for own in progress(shares, "batches of draws")
        )

    expected = np.empty((len(prior), len(observations.values)))
    targets: dict[int, np.ndarray] = {}
    for batch in batches(observations.sites):
        expected[batch.draws] = observations.of(batch.values)
        for label, rows in batch.groups():
            modes = [in_units(batch.outputs[name][label]) for name in observations.sites]
            targets |= dict(zip(batch.draws[rows].tolist(), np.hstack(modes), strict=True))

    groups, usable = {}, np.isfinite(expected).all(axis=1)
    for label in sorted(surrogate.groups):
        own = np.flatnonzero((prior.groups == label) & usable)
        if prior.distinct(own) >= _FEWEST_DRAWS:
            drawn = own, expected[own], np.array([targets[n] for n in own.tolist()])
            groups[label] = Conditioning.of(surrogate, label, observations, *drawn, study.errors)
    if not groups:
        raise PartwiseError(
            f"A match needs {_FEWEST_DRAWS} different runs of one group in which the observed "
            "cells are active.\nGive more, or leave out the prior."
        )
    size = sum(math.prod(surrogate.grids[name].shape) for name in surrogate.dataset.inputs)
    total = study.members or int(np.clip(_MEMBER_VALUES // size, *_MEMBERS))
    logs = np.array([own.evidence for own in groups.values()])
    odds = np.cumsum(np.exp(logs - logs.max()))
    counts = np.diff(np.round(total * odds / odds[-1]), prepend=0).astype(int)
    weights = {
        k: groups[k].weights(n, rng) for k, n in zip(groups, counts.tolist(), strict=True) if n
    }
    batch, clipped = combined(prior, batches(grids), weights)
    kept.clear()

    result = new_result(study.kind, grids, len(prior))
    for name, grid in grids.items():
        observe(batch, name, grid, [found := Statistics(grid, _BAND, ())])
        result[f"{name}_mean"] = on_grid(found.mean, name, grid, "posterior mean")
        for end, values in zip(("lower", "upper"), found.percentiles, strict=True):
            result[f"{name}_{end}"] = on_grid(values, name, grid, f"{end} end of the 90% band")
    for name, field in batch.ensemble.inputs.items():
        dims = (MEMBER, *free_dims(field.grid.sizes, result, name))
        result[name] = (dims, field.pieces[0].values.values, _of_input(prior, name))  # type: ignore[attr-defined]
    if key := surrogate.dataset.group_by:
        result[key] = (MEMBER, [*batch.ensemble.groups])
    fitted, variances = observations.of(batch.values), groups[[*groups][counts.argmax()]].variances
    misfit = math.sqrt(np.mean((fitted.mean(axis=0) - observations.values) ** 2 / variances))
    left_out = sorted(set(prior.groups) - groups.keys())
    notices = {
        f"The prior has too few runs to match where {key} is {listing(left_out)}.": left_out,
        f"The prior's runs allow only {len(batch)} members.": len(batch) < (study.members or 0),
        f"The posterior misses the observations by {misfit:.1f} standard deviations. "
        "Check their units and errors, and that the prior can explain them.": misfit > _POOR_FIT,
        f"{clipped.mean():.0%} of the members would need a scalar beyond the prior's range. Their "
        "inputs stop there, and their outputs do not. Widen the prior.": clipped.mean()
        > _OFTEN_CLIPPED,
    }
    for notice in (notice for notice, applies in notices.items() if applies):
        note(result, notice)
    fits = {"prior": expected[usable], "posterior": fitted}
    return result.assign(_fit(observations, grids, fits)).assign_attrs(misfit=misfit)


def _of_input(prior: Prior, name: str) -> dict[str, object]:
    """A field that is not a whole keyword has the box that it fills, or a name of its own."""
    recipe, grid = prior.surrogate.dataset.inputs[name], prior.surrogate.grids[name]
    kept = [selected(recipe, grid, dim) for dim in SPACE[::-1]]
    if (
        recipe.select
        and not recipe.minus
        and recipe.select.keys() <= {*SPACE}
        and all(own and own.step == 1 for own in kept)
    ):
        box = " ".join(f"{own[0] + 1} {own[-1] + 1}" for own in kept if own)
        return {**grid.attrs, "keyword": recipe.from_ or name, "box": box}
    stored = recipe.from_ or name
    keyword = stored if not (recipe.select or recipe.minus) else name + "_PART" * (name == stored)
    return {**grid.attrs, "keyword": keyword}


def _fit(
    observations: Observations, grids: Mapping[str, Grid], fits: dict[str, np.ndarray]
) -> dict[str, tuple[str, np.ndarray]]:
    """Each observation, beside what the prior and the posterior make of it."""
    times, units = np.empty(len(observations.values)), np.empty(len(observations.values), object)
    for name, sites in observations.sites.items():
        times[sites.rows], units[sites.rows] = sites.times, grids[name].units
    columns = {
        "series": observations.series,
        "time": times,
        "units": units.astype(str),
        "value": observations.values,
        "error": observations.errors,
    }
    for key, values in fits.items():
        lower, upper = np.nanpercentile(values, _BAND, axis=0)
        columns |= {
            f"{key}_mean": np.nanmean(values, axis=0),
            f"{key}_lower": lower,
            f"{key}_upper": upper,
        }
    return {f"observed_{key}": (OBSERVATION, own) for key, own in columns.items()}
