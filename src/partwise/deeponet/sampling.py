"""Line 9 of Algorithm 1: distinct points, drawn uniformly at random on the device."""

from typing import Annotated

import torch
from torch import Tensor


def distinct(
    sizes: Annotated[Tensor, "stratum"], count: int, rows: tuple[int, ...]
) -> Annotated[Tensor, "*rows stratum count"]:
    """For each row and stratum, `count` different numbers below its size, every set equally likely.

    This is Floyd's algorithm: draw number i from 0 to size - count + i and, if it has been taken,
    take that upper limit instead. Its cost does not grow with the sizes, and its shapes do not
    depend on the draws, so a CUDA graph can hold it. A size below `count` is taken as `count`.
    """
    turns = torch.arange(count, device=sizes.device)
    spare = (sizes - count).clamp(min=0)[:, None]
    limits = spare + turns
    draws = torch.rand((*rows, *limits.shape), dtype=torch.float64, device=sizes.device)
    draws = draws.mul_(limits + 1).long()

    # A number has been taken if an earlier turn drew it, ...
    ordered, order = draws.sort(stable=True)
    taken = torch.zeros_like(draws, dtype=torch.bool)
    taken.scatter_(-1, order[..., 1:], ordered[..., 1:] == ordered[..., :-1])
    # ... or if it is the limit of an earlier turn that had to take its limit. Such chains are
    # followed in strides that double.
    earlier = draws - spare
    earlier = torch.where(earlier < 0, turns, earlier)
    for _ in range(max(count - 2, 0).bit_length()):
        taken |= taken.gather(-1, earlier)
        earlier = earlier.gather(-1, earlier)
    return torch.where(taken, limits, draws)
