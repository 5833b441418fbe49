"""The training loop: Adam on a stack of models, with its step captured as a CUDA graph.

These networks are so small that launching operations costs more than doing them. So folds and
seeds are one batched model, and all parameters lie in one buffer that a few operations update.
(torch.optim also has no penalty for each model, and takes a second to import.)
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from partwise.data.tiles import pieces
from partwise.errors import PartwiseError
from partwise.parallel import progress

Loss = Callable[[Sequence[Tensor], Annotated[Tensor, "batch"]], Tensor]

_BETAS, _EPSILON = (0.9, 0.999), 1e-8
_ROUND = 250  # steps whose batches and rates go to the device together
_WARM_UP = 3


def chosen_device(name: str) -> torch.device:
    """The device that the config's word stands for."""
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise PartwiseError("training.device is cuda, and torch finds no GPU.\nSet it to auto.")
    return torch.device("cpu")


def optimise(
    initial: Sequence[Annotated[np.ndarray, "member ..."]],
    loss: Loss,
    batches: Iterator[Annotated[np.ndarray, "batch"]],
    rates: Annotated[np.ndarray, "step"],
    weight_decay: Annotated[np.ndarray, "member"],
    device: torch.device,
    capture: bool,
) -> list[np.ndarray]:
    """The parameters after one step for each rate.

    `loss` sums the members' losses on a batch, and must not wait for the device. Weight decay is
    added to the gradient, as in `torch.optim.Adam`.
    """

    def flattened(arrays: Sequence[np.ndarray]) -> Tensor:
        return torch.tensor(np.concatenate([a.ravel() for a in arrays]), dtype=torch.float32).to(
            device
        )

    flat = flattened(initial)
    decay = flattened([np.repeat(weight_decay, array[0].size) for array in initial])
    parameters = [
        part.view(array.shape).detach().requires_grad_()
        for part, array in zip(flat.split([a.size for a in initial]), initial, strict=True)
    ]
    mean, square = torch.zeros_like(flat), torch.zeros_like(flat)

    # Adam's bias corrections, folded into the step size and into epsilon.
    steps = np.arange(1, len(rates) + 1)
    root = np.sqrt(1 - _BETAS[1] ** steps)
    schedule = np.column_stack([-rates * root / (1 - _BETAS[0] ** steps), _EPSILON * root])

    first = next(batches)
    batches = itertools.chain([first], batches)
    round_batches = torch.tensor(np.tile(first, (_ROUND, 1)), device=device)
    round_schedule = torch.tensor([[0.0, _EPSILON]] * _ROUND, device=device)
    clock = torch.zeros(1, dtype=torch.long, device=device)

    def step() -> None:
        batch = round_batches.index_select(0, clock)[0]
        size, epsilon = round_schedule.index_select(0, clock)[0].unbind()
        gradients = torch.autograd.grad(loss(parameters, batch), parameters)
        gradient = torch.cat([g.reshape(-1) for g in gradients]).addcmul_(decay, flat)
        mean.lerp_(gradient, 1 - _BETAS[0])
        square.mul_(_BETAS[1]).addcmul_(gradient, gradient, value=1 - _BETAS[1])
        flat.addcdiv_(mean * size, square.sqrt().add_(epsilon))
        clock.add_(1)

    run = step
    if capture:
        run = _captured(step)  # its warm-up has a step size of zero, so only the moments move
        mean.zero_()
        square.zero_()
    torch.set_flush_denormal(True)  # decayed weights would slow the CPU many times over
    try:
        for part in progress(pieces(len(rates), _ROUND), "training"):
            count = part.stop - part.start
            round_batches[:count] = torch.tensor(np.array(list(itertools.islice(batches, count))))
            round_schedule[:count] = torch.tensor(schedule[part])
            clock.zero_()
            for _ in range(count):
                run()
    finally:
        torch.set_flush_denormal(False)
    return [parameter.detach().cpu().numpy().copy() for parameter in parameters]


def _captured(step: Callable[[], None]) -> Callable[[], None]:
    """`step` as a CUDA graph, after the warm-up on a side stream that capture requires."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(_WARM_UP):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay
