"""What the branch reads: each input's own values, or their coefficients in the input KLEs."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from partwise.data.checks import refuse_constant_inputs
from partwise.data.ensemble import Ensemble, Group, Index
from partwise.data.field import Field
from partwise.data.tiles import everything
from partwise.errors import PartwiseError
from partwise.kle.expansions import InputKLE
from partwise.kle.modes import input_modes
from partwise.kle.ranks import input_rank
from partwise.kle.spectrum import modes_for_tolerance
from partwise.kle.weights import standardising_weights
from partwise.schema.model import InputBasis
from partwise.surrogate.encoder import Encoder
from partwise.surrogate.sensors import Scaling, Sensors

SMALLEST_IMAGE = 22  # what three convolutions and poolings need along a side
_MOST_SENSORS = 4096  # a dense layer on more would be most of the network
_MOST_PIXELS = 128 * 128
_MOST_VALUES = 1 << 27  # of all runs' inputs, which are held in memory
_RTOL, _MOST_MODES = 1e-8, 256


def is_image(shape: Sequence[int]) -> bool:
    sides = [size for size in shape if size > 1]
    return len(sides) == 2 and min(sides) >= SMALLEST_IMAGE


def plain_scaling(mean: float, variance: float) -> tuple[float, float]:
    """An offset and a scale that leave values of order 1, such as the paper's, as they are."""
    spread = math.sqrt(variance)
    return (0.0, 1.0) if 0.1 <= spread <= 10 and abs(mean) <= 10 * spread else (mean, spread or 1.0)


def branch_encoder(
    index: Index,
    label: str,
    kles: Sequence[InputKLE],
    basis: InputBasis,
    branch: str,
    normalize: bool,
    folder: Path,
) -> Encoder | Sensors:
    """A group's encoder. Large arrays are mapped from new files in `folder`."""
    ensemble, group = index.ensemble, index.groups[label]
    if _reads_values(ensemble, group, basis, branch):
        fields = sorted(ensemble.inputs.items())
        scalings = {name: _scaling(ensemble, field, group, normalize) for name, field in fields}
        if not (used := {name: own for name, own in scalings.items() if own}):
            refuse_constant_inputs(ensemble, group)
        return Sensors(used)
    ranks = [
        input_rank(kle, basis, index.where(label))
        or min(modes_for_tolerance(kle.eigenvalues, _RTOL, kle.variance), _MOST_MODES)
        for kle in kles
    ]
    return input_modes(ensemble, group, kles, ranks, folder)


def _reads_values(ensemble: Ensemble, group: Group, basis: InputBasis, branch: str) -> bool:
    shapes = [field.grid.shape for field in ensemble.inputs.values()]
    values, file = len(group.runs) * sum(map(math.prod, shapes)), ensemble.files[0]
    if branch == "auto":
        return (
            not (basis.modes or basis.rtol)
            and values <= _MOST_VALUES
            and all(
                math.prod(s) <= (_MOST_PIXELS if is_image(s) else _MOST_SENSORS) for s in shapes
            )
        )
    if branch == "kle":
        return False
    if max(values, 64 * sum(map(math.prod, shapes))) > _MOST_VALUES:
        raise PartwiseError(
            f"{file}: the inputs have {values:,} values in {len(group.runs):,} runs, too many for "
            f"a {branch} branch.\nSet network.branch to kle."
        )
    if branch == "convolutional" and not any(map(is_image, shapes)):
        raise PartwiseError(
            f"{file}: a convolutional branch needs an input with two axes of {SMALLEST_IMAGE} "
            "cells or more.\nSet network.branch to dense or kle."
        )
    return True


def _scaling(ensemble: Ensemble, field: Field, group: Group, normalize: bool) -> Scaling | None:
    """None for an input that is the same in all training runs."""
    values = field.read(group.train, slice(0, 1), everything(field.grid.shape))[:, 0]
    if not (np.abs(values - values[0]) > 0).any():
        return None
    mean = np.asarray(values.mean(axis=0, dtype=float))
    variance = float(np.nanmean(values.var(axis=0, dtype=float)))
    if not normalize:
        offset, scale = plain_scaling(float(np.nanmean(mean)), variance + float(np.nanvar(mean)))
        return Scaling(np.asarray(0 * mean + offset), np.array(1 / scale))
    if ensemble.is_parameter_vector(field.grid):
        return Scaling(mean, np.sqrt(standardising_weights(field, group)))
    return Scaling(mean, np.array(variance**-0.5))
