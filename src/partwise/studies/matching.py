"""History matching: the inputs and the outputs, given observations of the outputs."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable, Mapping
from typing import Annotated

import numpy as np
import xarray as xr

from partwise.config.study_schema import Study
from partwise.data.grid import Grid
from partwise.errors import PartwiseError
from partwise.parallel import progress
from partwise.studies.combining import combined
from partwise.studies.members import Batch, Members, check_errors, predicted, shares_of
from partwise.studies.observations import Observations
from partwise.studies.priors import Prior
from partwise.studies.results import MEMBER, free_dims, new_result, on_grid, output_grids
from partwise.studies.smoother import Smoother
from partwise.studies.statistics import Statistics, observe
from partwise.surrogate.error_model import SAMPLED_LEVEL, Usual

logger = logging.getLogger("partwise")

OBSERVATION = "observation"
_MEMBERS, _MEMBER_VALUES = (20, 200), 1 << 26
_FEWEST_DRAWS = 8
_BAND = (5, 95)
_TRUSTED_RUNS = 10  # with so many held-out runs, their errors' correlations count for a half
_POOR_FIT = 4.0  # standard deviations


def posterior(prior: Prior, study: Study, observations: Observations) -> xr.Dataset:
    surrogate, rng = prior.surrogate, np.random.default_rng([prior.seed, 1])
    grids, shares = output_grids(surrogate), shares_of(prior)
    if study.errors:
        check_errors(surrogate)
    # One batch is predicted once. Of several, the observed outputs are predicted twice.
    kept = [predicted(prior, shares[0], grids, warn=True)] if len(shares) == 1 else []

    def batches(names: Iterable[str]) -> Iterable[Batch]:
        return kept or (
            predicted(prior, own, names) for own in progress(shares, "batches of draws")
        )

    expected = np.empty((len(prior), len(observations.values)))
    targets: dict[int, np.ndarray] = {}
    for batch in batches(observations.sites):
        expected[batch.draws] = _observed(batch, observations)
        for label, rows in batch.groups():
            modes = [_in_units(batch.outputs[name][label]) for name in observations.sites]
            targets |= dict(zip(batch.draws[rows].tolist(), np.hstack(modes), strict=True))

    smoothers, draws, variances = {}, {}, observations.errors**2
    usable = np.isfinite(expected).all(axis=1)
    for label in surrogate.groups:
        if len(own := np.flatnonzero((prior.groups == label) & usable)) >= _FEWEST_DRAWS:
            covariance = np.diag(observations.errors**2)
            covariance += (
                _model_errors(prior, label, observations, expected[own]) if study.errors else 0
            )
            latent, draws[label] = np.array([targets[n] for n in own.tolist()]), own
            smoothers[label] = Smoother.of(expected[own], observations.values, covariance, latent)
            variances = np.maximum(variances, covariance.diagonal())
    if not smoothers:
        raise PartwiseError(
            f"A match needs {_FEWEST_DRAWS} draws in which the observed cells are active, and the "
            f"prior has {usable.sum()}.\nGive more, or leave out the prior."
        )
    size = sum(math.prod(surrogate.grids[name].shape) for name in surrogate.dataset.inputs)
    total = study.members or int(np.clip(_MEMBER_VALUES // size, *_MEMBERS))
    logs = np.array([own.evidence + math.log(len(own.draws)) for own in smoothers.values()])
    counts = np.diff(
        np.round(total * np.cumsum(odds := np.exp(logs - logs.max())) / odds.sum()), prepend=0
    )
    weights = {
        label: smoothers[label].weights(int(count), rng)
        for label, count in sorted(zip(smoothers, counts, strict=True))
        if count
    }
    batch = combined(prior, batches(grids), draws, weights)
    kept.clear()

    result, fitted = new_result(study.kind, grids, len(prior)), _observed(batch, observations)
    banded = batch.with_errors(prior.seed) if study.errors else batch
    for name, grid in grids.items():
        observe(banded, name, grid, [found := Statistics(grid, _BAND, ())])
        result[f"{name}_mean"] = on_grid(found.mean, name, grid, "posterior mean")
        for end, values in zip(("lower", "upper"), found.percentiles, strict=True):
            result[f"{name}_{end}"] = on_grid(values, name, grid, f"{end} end of the 90% band")
    for name, field in batch.ensemble.inputs.items():
        dims = (MEMBER, *free_dims(field.grid.sizes, result, name))
        result[name] = (dims, field.pieces[0].values.values, _of_input(prior, name))  # type: ignore[attr-defined]
    if key := surrogate.dataset.group_by:
        result[key] = (MEMBER, [*batch.ensemble.groups])
    misfit = math.sqrt(np.mean((np.nanmean(fitted, axis=0) - observations.values) ** 2 / variances))
    if misfit > _POOR_FIT:
        result.attrs["warning"] = (
            f"The posterior misses the observations by {misfit:.1f} standard deviations. "
            "Check their units and errors, and that the prior can explain them."
        )
        logger.warning(result.attrs["warning"])
    fits = {"prior": expected[usable], "posterior": _observed(banded, observations)}
    return result.assign(_fit(observations, grids, fits)).assign_attrs(misfit=misfit)


def _observed(batch: Batch, observations: Observations) -> Annotated[np.ndarray, "draw row"]:
    found = np.empty((len(batch), len(observations.values)))
    for name, sites in observations.sites.items():
        found[:, sites.rows] = sites.of(batch.values(name, sites.needed_steps, sites.cells))
    return found


def _in_units(members: Members) -> Annotated[np.ndarray, "draw latent"]:
    """The coefficients, each by the share of the output's spread that it carries."""
    temporal = getattr(members.model.basis, "temporal", None)
    sizes = 1.0 if temporal is None else np.linalg.norm(temporal, axis=1).ravel()
    return members.coefficients * sizes / (np.linalg.norm(sizes) or 1)


def _model_errors(
    prior: Prior, label: str, observations: Observations, expected: np.ndarray
) -> Annotated[np.ndarray, "row row"]:
    """The covariance of the surrogate's errors at the observations, from held-out runs' fields.

    Those are few, so their correlations are damped: by place, and a little by row.
    """
    models = {n: prior.surrogate.groups[label].outputs[n] for n in observations.sites}
    runs = min(
        len(m.error_model.samples.values)
        for m in models.values()
        if m.error_model and m.error_model.samples
    )
    errors = np.zeros((runs, len(observations.values)))
    for name, sites in observations.sites.items():
        model, steps, cells = models[name], sites.needed_steps, sites.cells
        own = model.error_model
        assert own and own.samples
        found = [
            (
                own.samples.at(n, cells, np.arange(runs)),
                *vars(own.usual(n, cells)).values(),
                model.basis.block(n).patch(n, cells).mean,
            )
            for n in steps
        ]
        samples, *maps = (
            sites.of(np.stack([*map(np.atleast_2d, each)], 1)) for each in zip(*found, strict=True)
        )
        reach = own.reach(SAMPLED_LEVEL, Usual(maps[0], maps[1]), maps[2], expected[:, sites.rows])
        errors[:, sites.rows] = samples * np.sqrt(np.mean(reach**2, axis=0))
    doubt = _TRUSTED_RUNS / (_TRUSTED_RUNS + runs)
    same = observations.series[:, None] == observations.series
    taper = 1 - doubt + doubt * (0.9 * same + 0.1 * np.eye(len(same)))
    return errors.T @ errors / runs * taper


def _of_input(prior: Prior, name: str) -> dict[str, object]:
    stored = prior.surrogate.dataset.inputs[name].from_ or name
    return {**prior.surrogate.grids[name].attrs, "keyword": stored}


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
