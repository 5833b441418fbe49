"""Muon (Jordan and others, 2024): steps along the nearest orthogonal matrix to the momentum.

A small convolutional network learns in about a third of the steps that Adam needs.
"""

from typing import Annotated

from torch import Tensor

_QUINTIC = (3.4445, -4.775, 2.0315)  # its iteration takes every singular value to about 1
_ITERATIONS = 5
_SIZE = 5.0  # of the step, beside that of Adam for the other parameters
_DECAY = 0.05


def muon_step(weights: Annotated[Tensor, "member out ..."], momentum: Tensor) -> Tensor:
    """The change in the weights for a step size of 1."""
    x = momentum.flatten(2)
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-20)
    a, b, c = _QUINTIC
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), x, beta=a)
    return x.view(weights.shape).add_(weights, alpha=_DECAY).mul_(-_SIZE)
