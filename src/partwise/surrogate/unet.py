"""The corrector's network, for training and for prediction. Arrays are (run, z, y, x, channel).

A U-Net sees the whole box, and the mean of its coarsest level tells every cell of all others. A
box too large for that is averaged onto a coarser lattice, and a few convolutions then add the
cells' own detail, a window at a time.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from partwise.data.tiles import Window, everything, overlap, within

Shape = tuple[int, ...]
Symmetry = tuple[int, ...]
"""One axis to mirror, or two to swap."""

LATTICE_CELLS = 1 << 15  # the most
_COARSEST = 8  # cells along any axis
_FEWEST_LEVELS, _WIDEST = 3, 4
_DETAIL_BLOCKS = 2
_POOLED_GAIN = 3.0  # a mean over cells varies less than they do


def lattice_of(shape: Shape) -> Shape:
    """The shape itself or, if that is too large, one with half as many cells as would be."""
    factor, lattice = 1.0, shape
    while math.prod(lattice) > (LATTICE_CELLS if factor == 1 else LATTICE_CELLS // 2):
        factor *= 1.05
        lattice = tuple(min(size, max(math.ceil(size / factor), _COARSEST)) for size in shape)
    return lattice


def layer_shapes(
    shape: Shape, channels: int, context: int, width: int, outputs: int
) -> Iterator[tuple[str, Shape]]:
    """Each layer's name, and the shape of its weights: (out, in) or (out, z, y, x, in)."""
    lattice, kernel = lattice_of(shape), tuple(3 if size > 1 else 1 for size in shape)
    levels = max(_FEWEST_LEVELS, 1 + math.ceil(math.log2(max(lattice) / _COARSEST)))
    widths = [width * min(level + 1, _WIDEST) for level in range(levels)]
    blocks = {f"{way}{n}": own for n, own in enumerate(widths) for way in ("down", "up")}
    yield from [("stem", (width, channels)), ("context", (width, context))]
    for n in range(1, levels):
        yield f"coarsen{n}", (widths[n], widths[n - 1])
        yield f"refine{n}", (widths[n - 1], widths[n])
    yield from [("gather", (4 * width, widths[-1])), ("scatter", (widths[-1], 4 * width))]
    if lattice != shape:
        yield "cells", (width, channels)
        blocks |= {f"detail{n}": width for n in range(_DETAIL_BLOCKS)}
    for name, own in blocks.items():
        yield from [(name, (own, *kernel, own)), (f"{name}.mix", (own, own))]
    yield from [("hidden", (2 * width, width)), ("head", (outputs, 2 * width))]


@dataclass(frozen=True)
class UNet:
    layers: Mapping[str, tuple[Tensor, Tensor]]
    shape: Shape
    turns: Sequence[Symmetry] = ()
    """It sees its inputs after these, and its outputs are turned back."""

    def whole(self, coarse: Tensor, context: Annotated[Tensor, "run feature"]) -> Tensor:
        """What it makes of the lattice."""
        x = self._affine("stem", coarse) + self._affine("context", context)[:, None, None, None]
        return self._turned(partial(self._level, 0), x)

    def part(self, whole: Tensor, read: Callable[[Window], Tensor], window: Window) -> Tensor:
        """The outputs in a window. `read` gives the inputs in any."""
        if "cells" in self.layers:
            reach = tuple(slice(w.start - _DETAIL_BLOCKS, w.stop + _DETAIL_BLOCKS) for w in window)
            wider = overlap(reach, everything(self.shape))
            x = _interpolated(whole, self.shape, wider) + self._affine("cells", read(wider))
            x = self._turned(self._detail, x)[:, *within(window, wider)]
        else:
            x = whole[:, *window]
        return self._affine("head", functional.silu(self._affine("hidden", x)))

    def _level(self, level: int, x: Tensor) -> Tensor:
        x = self._block(f"down{level}", x)
        if f"coarsen{level + 1}" in self.layers:
            steps = [min(size, 2) for size in x.shape[1:4]]
            coarse = _on_images(partial(functional.avg_pool3d, ceil_mode=True), x, steps)
            coarse = self._level(level + 1, self._affine(f"coarsen{level + 1}", coarse))
            coarse = self._affine(f"refine{level + 1}", coarse)
            x = (
                x
                + _on_images(functional.interpolate, coarse, None, steps)[
                    :, *everything(x.shape[1:4])
                ]
            )
        else:
            pooled = self._affine("gather", _POOLED_GAIN * x.mean(dim=(1, 2, 3), keepdim=True))
            x = x + self._affine("scatter", functional.silu(pooled))
        return self._block(f"up{level}", x)

    def _detail(self, x: Tensor) -> Tensor:
        for n in range(_DETAIL_BLOCKS):
            x = self._block(f"detail{n}", x)
        return x

    def _block(self, name: str, x: Tensor) -> Tensor:
        weights, biases = self.layers[name]
        padding = [size // 2 for size in weights.shape[1:4]]
        found = _on_images(
            functional.conv3d, functional.silu(x), weights.movedim(4, 1), biases, 1, padding
        )
        return x + self._affine(f"{name}.mix", functional.silu(found))

    def _affine(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, *self.layers[name])

    def _turned(self, work: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        for symmetry in self.turns:
            x = _turn(x, symmetry)
        x = work(x.contiguous())
        for symmetry in reversed(self.turns):
            x = _turn(x, symmetry)
        return x


def _turn(x: Tensor, symmetry: Symmetry) -> Tensor:
    axes = [1 + axis for axis in symmetry]
    return x.flip(axes) if len(axes) == 1 else x.transpose(*axes)


def _on_images(operation: Callable[..., Tensor], x: Tensor, *arguments: object) -> Tensor:
    """torch's operations name the channel second, and are fastest if it lies last in memory."""
    return operation(x.movedim(4, 1), *arguments).movedim(1, 4)


def on_lattice(cells: np.ndarray) -> np.ndarray:
    """The means over the cells of each point of the lattice."""
    if (lattice := lattice_of(shape := cells.shape[1:4])) == shape:
        return cells
    return _on_images(functional.adaptive_avg_pool3d, torch.tensor(cells), lattice).numpy()


def _interpolated(coarse: Tensor, shape: Shape, window: Window) -> Tensor:
    """Linearly, from the lattice to the cells of a window."""
    for axis, (size, part) in enumerate(zip(shape, window, strict=True), 1):
        points = coarse.shape[axis]
        places = ((np.arange(part.start, part.stop) + 0.5) * points / size - 0.5).clip(
            0, points - 1
        )
        hats = (1 - np.abs(places[:, None] - np.arange(points))).clip(0)
        coarse = (coarse.movedim(axis, -1) @ coarse.new_tensor(hats.T)).movedim(-1, axis)
    return coarse
