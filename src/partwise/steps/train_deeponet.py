"""Train the branch and the trunk of one output. This is the rule `train`, for a DeepONet."""

from partwise.data.ensemble import Index
from partwise.deeponet.recipe import Request
from partwise.deeponet.train import train_deeponet
from partwise.surrogate.basis import ModeBlock
from partwise.surrogate.branch import Branch
from partwise.surrogate.encoder import Encoder
from partwise.surrogate.sensors import Sensors
from partwise.surrogate.trunk import TrunkBasis
from partwise.training.checkpoints import Checkpoints
from partwise.workflow.job import ByGroup


def run(
    index: Index,
    name: str,
    encoders: dict[str, Encoder | Sensors],
    blocks: tuple[dict[str, ModeBlock], ...],
    requests: ByGroup[Request],
    repeats: int,
    seed: int,
    checkpoints: Checkpoints,
    rehearsal: bool = False,
) -> dict[str, tuple[Branch, TrunkBasis]]:
    trained = {}
    for label, request in requests.resolved(index).items():
        group, moments = index.groups[label], [block[label] for block in blocks if block]
        trained[label] = train_deeponet(
            index,
            name,
            group,
            encoders[label],
            moments,
            request,
            repeats,
            seed,
            checkpoints,
            rehearsal,
        )
    return trained
