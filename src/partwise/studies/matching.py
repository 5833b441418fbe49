"""History matching: the inputs and the outputs, given observations of the outputs."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np
import xarray as xr

from partwise.data.eclipse.arrays import SPACE
from partwise.data.grid import Grid
from partwise.errors import PartwiseError, listing
from partwise.parallel import progress
from partwise.schema.study import Study
from partwise.studies.combining import combined
from partwise.studies.conditioning import Conditioning
from partwise.studies.focusing import LAST_SHARE, focused, needs_focus
from partwise.studies.members import Batch, predicted, shares_of
from partwise.studies.observations import Observations
from partwise.studies.priors import Prior
from partwise.studies.probes import probes
from partwise.studies.results import free_dims, new_result, note, on_grid, output_grids
from partwise.studies.statistics import Statistics, observe
from partwise.surrogate.held_runs import MEMBER
from partwise.surrogate.locating import selected
from partwise.surrogate.model import Surrogate

OBSERVATION = "observation"
_MEMBERS, _MEMBER_VALUES = (20, 200), 1 << 26
_FEWEST_DRAWS = 8
_BAND = (5, 95)
_OFTEN_CLIPPED = 0.25
_POOR_FIT = 4.0  # standard deviations


def posterior(prior: Prior, study: Study, observations: Observations) -> xr.Dataset:
    surrogate, rng = prior.surrogate, np.random.default_rng([prior.seed, 1])
    grids = output_grids(surrogate)
    sites, batches = (observations, probes(surrogate, rng)), _batches(prior, grids)
    groups, expected = _conditioned(prior, batches(), sites, study.errors)
    key, left_out = surrogate.dataset.group_by, sorted(set(prior.groups) - groups.keys())
    taken = dict.fromkeys(groups, 0.0)
    if needs_focus(prior, groups):
        draws, taken = focused(prior, groups, observations, rng)
        batches = _batches(draws, grids)
        groups, _ = _conditioned(draws, batches(), sites, study.errors, LAST_SHARE)
    evidence = {label: own.evidence + taken[label] for label, own in groups.items()}
    counts = _member_counts(surrogate, evidence, study.members)
    weights = {label: groups[label].weights(count, rng) for label, count in counts.items() if count}
    batch, clipped = combined(prior, batches(), weights)
    batch = replace(batch, fitted=observations.sites)
    del batches

    result, fitted = _summary(prior, batch, grids), observations.of(batch.values)
    variances = groups[max(counts, key=counts.__getitem__)].covariance.diagonal()
    misfit = math.sqrt(np.mean((fitted.mean(axis=0) - observations.values) ** 2 / variances))
    if left_out:
        note(result, f"The prior has too few runs to match where {key} is {listing(left_out)}.")
    if len(batch) < (study.members or 0):
        note(result, f"The prior's runs allow only {len(batch)} members.")
    if misfit > _POOR_FIT:
        note(
            result,
            f"The posterior misses the observations by {misfit:.1f} standard deviations. "
            "Check their units and errors, and that the prior can explain them.",
        )
    if clipped.mean() > _OFTEN_CLIPPED:
        note(
            result,
            f"{clipped.mean():.0%} of the members would need a scalar beyond the prior's range. "
            "Their inputs stop there, and their outputs do not. Widen the prior.",
        )
    fits = {"prior": expected, "posterior": fitted}
    return result.assign(_fit(observations, grids, fits)).assign_attrs(misfit=misfit)


def _batches(prior: Prior, outputs: Iterable[str]) -> Callable[[], Iterable[Batch]]:
    """One batch is predicted once. Several are predicted each time."""
    if len(shares := shares_of(prior)) == 1:
        return [predicted(prior, shares[0], outputs)].copy
    return lambda: (predicted(prior, own, outputs) for own in progress(shares, "batches of draws"))


def _conditioned(
    prior: Prior,
    batches: Iterable[Batch],
    sites: tuple[Observations, Observations],
    errors: bool,
    likelihood: float = 1,
) -> tuple[dict[str, Conditioning], np.ndarray]:
    """Each group that has enough draws, and what the draws give at the observations."""
    expected = [np.empty((len(prior), len(own.values))) for own in sites]
    for batch in batches:
        for values, own in zip(expected, sites, strict=True):
            values[batch.draws] = own.of(batch.values)
    groups, usable = {}, np.isfinite(expected[0]).all(axis=1)
    for label in sorted(prior.surrogate.groups):
        draws = np.flatnonzero((prior.groups == label) & usable)
        if prior.distinct(draws) >= _FEWEST_DRAWS:
            drawn = [values[draws] for values in expected]
            groups[label] = Conditioning.of(
                prior.surrogate, label, sites, draws, drawn, errors, likelihood
            )
    if not groups:
        raise PartwiseError(
            f"A match needs {_FEWEST_DRAWS} different runs of one group in which the observed "
            "cells are active.\nGive more, or leave out the prior."
        )
    return groups, expected[0][usable]


def _member_counts(
    surrogate: Surrogate, evidence: Mapping[str, float], members: int | None
) -> dict[str, int]:
    """In proportion to each group's evidence, which is given as its logarithm."""
    size = sum(math.prod(surrogate.grids[name].shape) for name in surrogate.dataset.inputs)
    total = members or int(np.clip(_MEMBER_VALUES // size, *_MEMBERS))
    logs = np.array([*evidence.values()])
    odds = np.cumsum(np.exp(logs - logs.max()))
    counts = np.diff(np.round(total * odds / odds[-1]), prepend=0).astype(int)
    return dict(zip(evidence, counts.tolist(), strict=True))


def _summary(prior: Prior, members: Batch, grids: Mapping[str, Grid]) -> xr.Dataset:
    """The outputs' mean and band, and each member's inputs."""
    result = new_result("match", grids, len(prior))
    for name, grid in grids.items():
        observe(members, name, grid, [found := Statistics(grid, _BAND, ())])
        result[f"{name}_mean"] = on_grid(found.mean, name, grid, "posterior mean")
        for end, values in zip(("lower", "upper"), found.percentiles, strict=True):
            result[f"{name}_{end}"] = on_grid(values, name, grid, f"{end} end of the 90% band")
    for name, field in members.ensemble.inputs.items():
        dims = (MEMBER, *free_dims(field.grid.sizes, result, name))
        result[name] = (dims, field.pieces[0].values.values, _of_input(prior, name))  # type: ignore[attr-defined]
    if key := prior.surrogate.dataset.group_by:
        result[key] = (MEMBER, [*members.ensemble.groups])
    return result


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
    labels = np.full(len(times), "", object)
    for name, sites in observations.sites.items():
        times[sites.rows], units[sites.rows] = sites.times, grids[name].units
        if dim := grids[name].time_dim:
            labels[sites.rows] = grids[name].coordinate(dim).attrs.get("units", "")
    columns = {
        "series": observations.series,
        "time": times,
        "time_units": labels.astype(str),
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
