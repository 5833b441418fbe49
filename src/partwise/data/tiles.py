"""Cutting a grid into windows that fit in memory, or in a core's cache."""

import itertools
import math
from typing import Any, TypeGuard

import numpy as np

Window = tuple[slice, ...]
Points = tuple[np.ndarray, ...]
"""Single cells, by their positions along each axis."""
Place = Window | Points

TILE_VALUES = 1 << 23  # what one thread reads at a time: 32 MB of float32
CACHE_VALUES = 1 << 19  # what it computes on at a time, so that several passes stay in cache
_COPIED_SIDE = 192


def everything(shape: tuple[int, ...]) -> Window:
    """The window that covers a grid."""
    return tuple(slice(0, size) for size in shape)


def shape_of(window: Window) -> tuple[int, ...]:
    return tuple(len(range(part.start, part.stop, part.step or 1)) for part in window)


def size_of(window: Window) -> int:
    return math.prod(shape_of(window))


def is_window(place: Place) -> TypeGuard[Window]:
    return all(isinstance(part, slice) for part in place)


def extent(place: Any) -> tuple[int, ...]:
    """The shape of an array's values in a place."""
    return shape_of(place) if is_window(place) else (len(place[0]),)


def at_points(values: np.ndarray, box: Window, points: Any, first: int) -> np.ndarray:
    """Values whose axes from the `first` on cover a box, with one axis of points. Outside is 0."""
    own = [along - part.start for along, part in zip(points, box, strict=True)]
    inside = np.all([(n >= 0) & (n < size) for n, size in zip(own, shape_of(box), strict=True)], 0)
    before, after = values.shape[:first], values.shape[first + len(box) :]
    found = np.zeros((*before, len(inside), *after), values.dtype)
    every: Any = [slice(None)] * first
    found[*every, inside] = values[*every, *(along[inside] for along in own)]
    return found


def pieces(size: int, most: int) -> list[slice]:
    """Consecutive slices of `most` positions, the last one shorter."""
    most = max(most, 1)
    return [slice(start, min(start + most, size)) for start in range(0, size, most)]


def sliced(positions: range) -> slice:
    return slice(positions.start, positions.stop, positions.step)


def spread_evenly(count: int, most: int) -> np.ndarray:
    """Up to `most` positions from all along a list, which may be sorted by an input."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def tile_shape(shape: tuple[int, ...], cells: int, unit: tuple[int, ...] = ()) -> tuple[int, ...]:
    """The largest tile within `cells` that fills the last axes first, in multiples of `unit`."""
    tile = [min(a, b) for a, b in zip(unit, shape, strict=True)] if unit else [1] * len(shape)
    for axis in reversed(range(len(shape))):
        tile[axis] = max(1, min(shape[axis], tile[axis] * max(1, cells // max(1, math.prod(tile)))))
        if tile[axis] < shape[axis]:
            break
    return tuple(tile)


def tiles(window: Window, cells: int, unit: tuple[int, ...] = ()) -> list[Window]:
    """Tiles that cover `window`. Without `unit`, their cells follow each other in C order."""
    shape = shape_of(window)
    cuts = [
        [slice(part.start + cut.start, part.start + cut.stop) for cut in pieces(size, most)]
        for part, size, most in zip(window, shape, tile_shape(shape, cells, unit), strict=True)
    ]
    return list(itertools.product(*cuts))


def overlap(first: Window, second: Window) -> Window:
    """The cells in both windows."""
    starts = (max(a.start, b.start) for a, b in zip(first, second, strict=True))
    return tuple(
        slice(start, max(start, min(a.stop, b.stop)))
        for start, a, b in zip(starts, first, second, strict=True)
    )


def within(inner: Window, outer: Window) -> Window:
    """`inner`, counted from the corner of `outer`."""
    return tuple(
        slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True)
    )


def copy_across(out: np.ndarray, values: np.ndarray) -> None:
    """`out[...] = values`, in blocks where their axes run differently: up to 3 times as fast."""
    long = [axis for axis, size in enumerate(out.shape) if size > 1]
    orders = [sorted(long, key=lambda axis: abs(own.strides[axis])) for own in (out, values)]
    if values.shape != out.shape or orders[0][:1] == orders[1][:1]:
        out[...] = values
        return
    unit = [1] * out.ndim
    for order in orders:  # a block is long in the fastest axes of both
        left = _COPIED_SIDE
        for axis in order:
            length = min(out.shape[axis], max(left, 1))
            unit[axis], left = max(unit[axis], length), left // length
    for block in tiles(everything(out.shape), _COPIED_SIDE**2, tuple(unit)):
        out[block] = values[block]
