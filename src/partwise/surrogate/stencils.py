"""Interpolating a DeepONet's stored mean and spread to points between the training grid's."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.data.tiles import Window, shape_of
from partwise.surrogate.axes import Axis
from partwise.surrogate.basis import Blocks, Patch
from partwise.surrogate.trunk import cut


@dataclass(frozen=True)
class Stencil:
    """For each new point, stored positions along one dimension and their weights, nearest first."""

    positions: Annotated[np.ndarray, "neighbour step *grid"]
    weights: Annotated[np.ndarray, "neighbour step *grid"]


def linear(axis: Axis, values: np.ndarray) -> Stencil:
    """The two neighbours along an axis."""
    position = axis.position(values)
    nearest = position.round().clip(0, len(axis.values) - 1).astype(int)
    other = nearest + np.where(position > nearest, 1, -1)
    other = np.where((other < 0) | (other >= len(axis.values)), 2 * nearest - other, other)
    share = (position - nearest) / (other - nearest)
    return Stencil(axis.values.argsort()[np.array([nearest, other])], np.array([1 - share, share]))


def scattered(axes: Sequence[Axis], values: Sequence[np.ndarray]) -> Stencil:
    """A plane through the nearest cells of a list, each weighted by its inverse distance."""
    from scipy.spatial import KDTree  # not at the top: few predictions need it

    known = np.column_stack([axis.values / np.ptp(axis.values) for axis in axes])
    wanted = np.stack([v / np.ptp(a.values) for a, v in zip(axes, values, strict=True)], axis=-1)
    count = min(3 * len(axes) + 1, len(known))
    distances, positions = KDTree(known).query(wanted, np.arange(1, count + 1))
    reach = distances[..., -1:, None]
    offsets = (known[positions] - wanted[..., None, :]) / reach
    # About the nearest cell, so that a direction which the cells do not span has no slope.
    centred = np.concatenate([np.ones_like(offsets[..., :1]), offsets - offsets[..., :1, :]], -1)
    trust = 1 / (distances[..., None] / reach + 1e-6)
    fit = np.linalg.pinv(centred * trust, rtol=1e-9) * trust.mT
    weights = fit[..., 0, :] - (offsets[..., :1, :] @ fit[..., 1:, :])[..., 0, :]
    return Stencil(np.moveaxis(positions, -1, 0), np.moveaxis(weights, -1, 0))


@dataclass(frozen=True)
class Interpolated:
    """Stands in for the blocks of a basis, on a new grid."""

    source: Blocks
    stencils: tuple[Stencil, ...]
    """For the steps, and for each dimension of the training grid."""
    first_step: int = 0

    def patch(self, step: int, window: Window) -> Patch:
        """A point is active if the nearest stored one is. Inactive neighbours have no weight."""
        block = (slice(step, step + 1), *window)
        size = math.prod(shape_of(block))

        def flat(values: np.ndarray) -> np.ndarray:
            return np.broadcast_to(cut(values, block), shape_of(block)).reshape(size)

        sums, nearest = np.zeros((2, size)), None
        for corner in itertools.product(
            *(zip(s.positions, s.weights, strict=True) for s in self.stencils)
        ):
            found = self._stored(*(flat(positions) for positions, _ in corner))
            nearest = found if nearest is None else nearest
            weights = math.prod(flat(weights) for _, weights in corner)
            sums += np.where(np.isnan(found[0]), nearest, found) * weights
        return Patch(sums[0], np.nan_to_num(sums[1:]).clip(0))

    def _stored(self, steps: np.ndarray, *cells: np.ndarray) -> Annotated[np.ndarray, "2 point"]:
        found = np.empty((2, len(steps)))
        for block in self.source.blocks:
            own = (steps >= block.first_step) & (steps < block.first_step + len(block.mean))
            place = (steps[own] - block.first_step, *(positions[own] for positions in cells))
            found[:, own] = block.mean[place], block.modes[:, 0][place]
        return found

    def release(self) -> None:
        for block in self.source.blocks:
            block.release()
