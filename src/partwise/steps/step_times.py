"""Measure the time of a DeepONet's step of training, for each number of points."""

from dataclasses import replace

import torch

from partwise.data.ensemble import Index
from partwise.deeponet.recipe import Request
from partwise.deeponet.train import train_deeponet
from partwise.papers.deeponet.timing import StepTimes, step_times
from partwise.surrogate.basis import ModeBlock
from partwise.surrogate.encoder import Encoder
from partwise.surrogate.sensors import Sensors
from partwise.training.history import History


def run(
    index: Index,
    name: str,
    encoders: dict[str, Encoder | Sensors],
    blocks: tuple[dict[str, ModeBlock], ...],
    requests: tuple[Request, ...],
) -> StepTimes:
    group, moments = index.groups[""], [block[""] for block in blocks if block]
    untested = replace(group, test=group.test[:0])  # watching test runs would take time too

    def train(request: Request) -> History:
        branch, _ = train_deeponet(index, name, untested, encoders[""], moments, request, 1, 0)
        assert branch.history
        return branch.history

    torch.set_num_threads(1)  # threads that wait on a busy core would be all that is measured
    return step_times(train, list(requests), len(group.train))
