"""Stacked networks, written once for training and for prediction.

Training passes torch's operations and tensors. Prediction passes numpy's, and never imports torch.
Layers are flat sequences of weights (member, in, out), each followed by biases (member, 1, out).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

KERNEL = 3

Layers = Sequence[Any]


@dataclass(frozen=True)
class Operations:
    activations: dict[str, Callable[[Any], Any]]
    affine: Callable[[Any, Any, Any], Any]
    convolve: Callable[[Any, Any, Any], Any]
    """With stride 1 and no padding. The weights' rows run over channel, y and x."""
    pool: Callable[[Any], Any]
    """The means of 2 x 2 cells."""


def hidden(on: Operations, layers: Layers, activation: str, x: Any) -> Any:
    """Fully connected layers, each with an activation."""
    for n in range(0, len(layers), 2):
        x = on.activations[activation](on.affine(x, layers[n], layers[n + 1]))
    return x


def dense(on: Operations, layers: Layers, activation: str, x: Any) -> Any:
    """Hidden layers, and a last one without an activation."""
    return on.affine(hidden(on, layers[:-2], activation, x), *layers[-2:]) if layers else x


def residual(on: Operations, layers: Layers, activation: str, x: Any) -> Any:
    """A hidden layer, and then blocks of two whose output is added to their input."""
    x = hidden(on, layers[:2], activation, x)
    for n in range(2, len(layers), 4):
        x = x + hidden(on, layers[n : n + 4], activation, x)
    return x


def convolutional(
    on: Operations, layers: Layers, activation: str, x: Annotated[Any, "member run *values"]
) -> Annotated[Any, "member run feature"]:
    """Convolutions, each with an activation and a pooling, and then flattened."""
    x = x[..., None] if layers else x
    for n in range(0, len(layers), 2):
        x = on.pool(on.activations[activation](on.convolve(x, layers[n], layers[n + 1])))
    return x.reshape(*x.shape[:2], -1)


def of_members(layers: Layers, members: slice) -> tuple[Any, ...]:
    return tuple(array[members] for array in layers)


def _affine(x: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    y = x @ weights
    y += biases
    return y


def _silu(x: np.ndarray) -> np.ndarray:
    half = x / 2
    y = np.tanh(half)  # unlike exp, it cannot overflow
    y += 1
    y *= half
    return y


def _convolve(images: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    patches = sliding_window_view(images, (KERNEL, KERNEL), axis=(2, 3))
    found = _affine(patches.reshape(len(images), -1, weights.shape[1]), weights, biases)
    return found.reshape(len(weights), *patches.shape[1:4], -1)


def _pool(images: np.ndarray) -> np.ndarray:
    rows, columns = (size - size % 2 for size in images.shape[2:4])
    return np.mean([images[:, :, y:rows:2, x:columns:2] for y in (0, 1) for x in (0, 1)], axis=0)


NUMPY = Operations(
    {"tanh": np.tanh, "silu": _silu, "relu": lambda x: np.maximum(x, 0)}, _affine, _convolve, _pool
)
