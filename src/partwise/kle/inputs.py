"""The inputs' KLEs (Eq 4): one over correlated fields (Eq 21), or one for each field."""

import logging

import numpy as np

from partwise.data.checks import refuse_constant_inputs
from partwise.data.ensemble import Group, Index
from partwise.data.field import Field
from partwise.errors import PartwiseError
from partwise.kle.expansions import InputKLE, InputSettings
from partwise.kle.first_pass import decompose
from partwise.kle.joint import joint_kle
from partwise.kle.weights import (
    applies,
    focus_weights,
    standardising_weights,
    volume_weights,
)

logger = logging.getLogger("partwise")


def input_kles(
    index: Index, group: Group, settings: InputSettings, seed: int
) -> tuple[InputKLE, ...]:
    """All the modes of each KLE. A scalar is a KLE of one cell."""
    ensemble, weights = index.ensemble, settings.decomposition.weights
    if weights and not any(applies(ensemble, weights, f) for f in ensemble.inputs.values()):
        raise PartwiseError(
            f"{ensemble.files[0]}: {weights} lies on the grid of no input.\n"
            "Set input_basis.weights to a variable that does, or remove it."
        )
    kles = [
        _kle(index, group, [ensemble.inputs[name] for name in names], settings, seed)
        for names in _partition(ensemble.inputs, settings.joint)
    ]
    if not any(kles):
        refuse_constant_inputs(ensemble, group)
    return tuple(kle for kle in kles if kle)


def _partition(
    fields: dict[str, Field], joint: bool | tuple[tuple[str, ...], ...]
) -> list[list[str]]:
    """The names in each KLE."""
    listed = {name: names for names in joint for name in names} if isinstance(joint, tuple) else {}
    together: dict[object, list[str]] = {}
    for name in sorted(fields):
        grid = fields[name].grid
        shared = frozenset(grid.sizes.items()) if joint is True and grid.dims else None
        shared = None if fields[name].derived else shared
        together.setdefault(listed.get(name) or shared or name, []).append(name)
    return list(together.values())


def _kle(
    index: Index, group: Group, fields: list[Field], settings: InputSettings, seed: int
) -> InputKLE | None:
    ensemble, volumes = index.ensemble, settings.decomposition.weights
    parts, weights, focus = {}, {}, {}
    for field in fields:
        if settings.focus and field.grid.dims not in focus:
            focus[field.grid.dims] = focus_weights(ensemble, group, field.grid)
        own = focus.get(field.grid.dims)
        if settings.scale and ensemble.is_parameter_vector(field.grid):
            own = standardising_weights(field, group)
        if volumes and applies(ensemble, volumes, field):
            own = volume_weights(ensemble, volumes, field, group) * (1 if own is None else own)
        part = decompose(index, field, group, range(1), settings.decomposition, seed, own)
        if part.scores.size:
            parts[field.name], weights[field.name] = part, own
        elif not field.derived:
            logger.warning(f"{field.name} is the same in all training runs, so it is not used.")
    if not parts:
        return None
    variances = np.array([part.variance[0] for part in parts.values()])
    scales = np.sqrt(variances.mean() / variances) if settings.scale else np.ones(len(parts))
    scores, duals = joint_kle(
        [part.scores[0] * scale for part, scale in zip(parts.values(), scales, strict=True)],
        [part.duals[0] for part in parts.values()],
        most=max(512, settings.decomposition.least_modes),
    )
    return InputKLE(
        names=tuple(parts),
        weights=tuple(weights.values()),
        scales=scales,
        scores=scores,
        duals=duals,
        variance=float(variances @ scales**2),
        rounding=float(np.array([part.rounding for part in parts.values()]) @ scales**2),
        complete=all(part.complete for part in parts.values()),
    )
