"""What held-out runs decide: the corrector's symmetries, and its weight beside the map's."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from partwise.corrector.examples import Examples
from partwise.data.tiles import TILE_VALUES, pieces
from partwise.surrogate.corrector import Corrector

_MAP_WEIGHTS = np.linspace(1, 0, 21)
_SYMMETRIC = 0.75  # of its gain, which a network must keep when it is mirrored


@dataclass(frozen=True)
class Blend:
    left: float
    """The held-out MSE, as a share of the map's."""
    map_weight: float
    weight: float
    explained: float
    """The share of its own targets that the network explains, at its best weight."""


def blend(
    corrector: Corrector,
    examples: Examples,
    runs: np.ndarray,
    views: Sequence[Sequence[tuple[int, ...]]] = (),
) -> Blend:
    """The weights with the least error on these runs."""
    gram, residual = np.zeros((3, 3)), corrector.scene.residual
    for part in pieces(len(runs), TILE_VALUES // examples.targets[0].size):
        rows = runs[part]
        terms = np.zeros((3, len(rows), *examples.targets.shape[1:]), np.float32)
        terms[0], terms[1] = examples.targets[rows], [examples.mapped(row) for row in rows]
        cells = [examples.cells[row] for row in rows]
        replace(corrector, weight=1).add_answers(terms[2], cells, examples.context[rows], views)
        flat = terms.reshape(3, -1)
        for some in pieces(flat.shape[1], TILE_VALUES // 8):
            gram += (own := flat[:, some].astype(float)) @ own.T
        examples.release()
    if not gram.diagonal()[[0, 2]].all():
        return Blend(1.0, 1.0, 0.0, 0.0)

    # Errors are combinations of the targets, the map's prediction and the network's.
    options = _MAP_WEIGHTS[:1] if residual else _MAP_WEIGHTS
    errors = np.column_stack([np.ones(len(options)), residual - options, np.zeros(len(options))])
    before = errors[0] @ gram @ errors[0]
    errors[:, 2] = -(errors @ gram[2] / gram[2, 2]).clip(0, 1)
    after = np.vecdot(errors @ gram, errors)
    best, explained = after.argmin(), max(gram[0, 2], 0) ** 2 / (gram[0, 0] * gram[2, 2])
    left = after[best] / before if before > 0 else 1.0
    return Blend(*map(float, (left, options[best], -errors[best, 2], explained)))


def symmetries_of(
    corrector: Corrector, examples: Examples, runs: np.ndarray
) -> tuple[tuple[int, ...], ...]:
    """The mirrorings and swaps under which a network that never saw one still predicts new runs.

    Gravity fails this test, for instance, and the two axes of a layer pass it.
    """
    axes = [axis for axis, size in enumerate(corrector.scene.shape) if size > 1]
    candidates = [*((axis,) for axis in axes), *itertools.combinations(axes, 2)]
    needed = _SYMMETRIC * blend(corrector, examples, runs, [()]).explained
    return tuple(
        own for own in candidates if blend(corrector, examples, runs, [(own,)]).explained > needed
    )
