"""The training loop: Adam on a stack of models, with its step captured as a CUDA graph.

These networks are so small that launching operations costs more than doing them. So folds and
seeds are one batched model, and all parameters lie in one buffer that a few operations update.
(torch.optim also has no penalty for each model, and takes a second to import.)
"""

import itertools
import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from partwise.data.tiles import pieces
from partwise.errors import PartwiseError
from partwise.parallel import progress
from partwise.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from partwise.training.history import History
from partwise.training.muon import muon_step
from partwise.training.schedule import Schedule
from partwise.training.state import State

Loss = Callable[[Sequence[Tensor], Annotated[Tensor, "order batch"]], Annotated[Tensor, "member"]]
AfterRound = Callable[[Sequence[Tensor]], Mapping[str, Annotated[np.ndarray, "member"]]]
Decay = Callable[[Mapping[str, np.ndarray]], Annotated[np.ndarray, "parameter member"]]

logger = logging.getLogger("partwise")

_BETAS, _EPSILON = (0.9, 0.999), 1e-8
_ROUNDS = 100  # a round's batches and rates go to the device together, and its losses come back
_ROUND_STEPS = (10, 500)  # the fewest and the most
_TIMED_STEPS = 4  # in a round, between looks at the clock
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
    schedule: Schedule,
    batches: Iterator[Annotated[np.ndarray, "order batch"]],
    weight_decay: Annotated[np.ndarray, "member"] | Decay,
    device: torch.device,
    capture: bool | None = None,
    after_round: AfterRound = lambda _: {},
    seed: int = 0,
    serial: bool = False,
    before_round: Callable[[], None] = lambda: None,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
    carried: Sequence[np.ndarray] = (),
    matrices: Sequence[int] = (),
) -> tuple[list[np.ndarray], History]:
    """The parameters after the schedule's steps, and the losses on the way.

    `loss` must not wait for the device, and draws any random numbers from torch's own generator.
    `after_round` may return further losses to record. Weight decay is added to the gradient, as
    in `torch.optim.Adam`; a function sets it anew from each round's losses. By default the step is
    captured wherever it can be. A `serial` step is too small to gain from threads.

    The parameters numbered in `matrices` take Muon's steps instead of Adam's.

    A training that finds its checkpoint goes on from there, to the very same result. `carried` are
    the arrays in which the two hooks keep their own state; they are saved and restored in place.
    """

    def flattened(arrays: Sequence[np.ndarray]) -> Tensor:
        return torch.tensor(np.concatenate([a.ravel() for a in arrays]), dtype=torch.float32).to(
            device
        )

    flat = flattened(initial)

    def spread(decays: np.ndarray) -> Tensor:
        each = np.broadcast_to(decays, (len(initial), len(initial[0])))
        return flattened([np.repeat(d, a[0].size) for d, a in zip(each, initial, strict=True)])

    decay = torch.zeros_like(flat) if callable(weight_decay) else spread(weight_decay)
    ends = itertools.accumulate((array.size for array in initial), initial=0)
    places = list(itertools.starmap(slice, itertools.pairwise(ends)))
    parameters = [
        flat[place].view(array.shape).detach().requires_grad_()
        for place, array in zip(places, initial, strict=True)
    ]
    mean, square = torch.zeros_like(flat), torch.zeros_like(flat)

    length = int(np.clip(math.ceil(schedule.steps / _ROUNDS), *_ROUND_STEPS))
    length = _TIMED_STEPS if schedule.seconds else length
    first = next(batches)
    batches = itertools.chain([first], batches)
    round_batches = torch.tensor(np.array([first] * length), device=device)
    round_sizes = torch.tensor([[0.0, _EPSILON, 0.0]] * length, device=device)
    clock = torch.zeros(1, dtype=torch.long, device=device)
    total = torch.zeros(len(initial[0]), device=device)

    def step() -> None:
        batch = round_batches.index_select(0, clock)[0]
        size, epsilon, rate = round_sizes.index_select(0, clock)[0].unbind()
        losses = loss(parameters, batch)
        gradients = torch.autograd.grad(losses.sum(), parameters)
        gradient = torch.cat([g.reshape(-1) for g in gradients]).addcmul_(decay, flat)
        mean.lerp_(gradient, 1 - _BETAS[0])
        square.mul_(_BETAS[1]).addcmul_(gradient, gradient, value=1 - _BETAS[1])
        change = (mean * size).div_(square.sqrt().add_(epsilon))
        for n in matrices:
            momentum = gradient[places[n]].lerp(mean[places[n]], _BETAS[0])
            found = muon_step(parameters[n].detach(), momentum.view(initial[n].shape))
            change[places[n]] = found.reshape(-1) * rate
        flat.add_(change)
        total.add_(losses.detach())
        clock.add_(1)

    rounds, checkpoint = pieces(schedule.steps, length), checkpoints.next(device.type)
    state = State([flat, mean, square, decay], carried)
    with _repeatable(seed, device), torch_threads(1 if serial else torch.get_num_threads()):
        run, start = step, time.perf_counter()
        if device.type == "cuda" if capture is None else capture:
            run = _captured(step)  # its warm-up has a step size of zero, so only the moments move
            mean.zero_()
            square.zero_()
        if saved := checkpoint.load():
            state.restore(saved)
            start -= state.seconds[-1]
            done = rounds[len(state.seconds) - 1].stop
            logger.info(f"Resuming a training at step {done:,} of {schedule.steps:,}.")
            for _ in range(done):  # which leaves their generator where it was
                next(batches)
        for part in progress(rounds[len(state.seconds) :], "training"):
            skipped = schedule.skipped(part.start, state.seconds[-1] if state.seconds else 0)
            if state.diverged or part.start + skipped >= schedule.steps:
                break
            before_round()
            steps = np.arange(part.start, part.stop)
            round_batches[: len(steps)] = torch.tensor(np.array([next(batches) for _ in steps]))
            rates = schedule.rates(np.minimum(steps + skipped, schedule.steps - 1))
            round_sizes[: len(steps)] = torch.tensor(_corrected(rates, steps + 1))
            clock.zero_()
            total.zero_()
            for _ in steps:
                run()
            with torch.no_grad():
                found = (total / len(steps)).cpu().numpy()
                record = {"training": found, **after_round([p.detach() for p in parameters])}
            if callable(weight_decay):
                decay.copy_(spread(weight_decay(record)))
            state.record(time.perf_counter() - start, record)
            if checkpoint.due or part is rounds[-1]:
                checkpoint.save(state.arrays())
    epochs = np.array([part.stop for part in rounds[: len(state.seconds)]]) / schedule.per_epoch
    losses = {key: np.array(own, float) for key, own in state.losses.items()}
    trained = [parameter.detach().cpu().numpy().copy() for parameter in parameters]
    return trained, History(epochs, np.array(state.seconds), losses)


def check_finite(parameters: Sequence[np.ndarray], history: History) -> None:
    """Refuse what a diverged training left."""
    if not all(np.isfinite(a).all() for a in (*parameters, history.losses["training"][-1])):
        raise PartwiseError("Training diverged.\nLower training.learning_rate.")


def _corrected(rates: np.ndarray, steps: np.ndarray) -> Annotated[np.ndarray, "step 3"]:
    """Adam's bias corrections, folded into the step size and into epsilon, and the plain size."""
    root = np.sqrt(1 - _BETAS[1] ** steps)
    return np.column_stack([-rates * root / (1 - _BETAS[0] ** steps), _EPSILON * root, rates])


@contextmanager
def _repeatable(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's generator without moving the caller's, and flush denormal numbers to zero."""
    on_gpu = device.type == "cuda"
    deterministic = torch.backends.cudnn.deterministic  # `cudnn.flags` would reset the others
    with torch.random.fork_rng([torch.cuda.current_device()] if on_gpu else []):
        torch.backends.cudnn.deterministic = True
        (torch.cuda.manual_seed if on_gpu else torch.default_generator.manual_seed)(seed)
        torch.set_flush_denormal(True)  # decayed weights would slow the CPU many times over
        try:
            yield
        finally:
            torch.set_flush_denormal(False)
            torch.backends.cudnn.deterministic = deterministic


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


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
