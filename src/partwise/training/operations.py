"""The networks' operations on torch's tensors. Prediction has their twins for numpy."""

from typing import Annotated

import torch
from torch import Tensor
from torch.nn import functional

from partwise.training.layers import KERNEL, Operations


def _convolve(
    images: Annotated[Tensor, "member run y x channel"], weights: Tensor, biases: Tensor
) -> Annotated[Tensor, "member run y x filter"]:
    """Members are the groups of one convolution. Channels stay last, which is twice as fast."""
    members, _, filters = weights.shape
    kernels = weights.transpose(1, 2).reshape(members * filters, -1, KERNEL, KERNEL)
    kernels = kernels.to(memory_format=torch.channels_last)
    found = functional.conv2d(
        _stacked(images.expand(members, -1, -1, -1, -1)), kernels, biases.flatten(), groups=members
    )
    return _unstacked(found, members)


def _pool(images: Annotated[Tensor, "member run y x channel"]) -> Tensor:
    return _unstacked(functional.avg_pool2d(_stacked(images), 2), len(images))


def _stacked(images: Tensor) -> Annotated[Tensor, "run member*channel y x"]:
    return images.permute(1, 2, 3, 0, 4).flatten(3).permute(0, 3, 1, 2)


def _unstacked(images: Annotated[Tensor, "run member*channel y x"], members: int) -> Tensor:
    return images.permute(0, 2, 3, 1).unflatten(3, (members, -1)).permute(3, 0, 1, 2, 4)


def _affine(x: Tensor, weights: Tensor, biases: Tensor) -> Tensor:
    return torch.baddbmm(biases, x.expand(len(weights), -1, -1), weights)


TORCH = Operations(
    {"tanh": torch.tanh, "silu": functional.silu, "relu": torch.relu}, _affine, _convolve, _pool
)
