"""Train one output's corrector, where one applies, and keep it where it helps."""

from partwise.corrector.request import Correction, CorrectorRequest
from partwise.corrector.train import train_corrector
from partwise.data.ensemble import Index
from partwise.kle.expansions import InputKLE
from partwise.latent.dataset import Latent
from partwise.surrogate.basis import ModeBlock
from partwise.surrogate.network import LatentMap
from partwise.training.checkpoints import Checkpoints
from partwise.workflow.job import ByGroup


def run(
    index: Index,
    name: str,
    inputs: dict[str, tuple[InputKLE, ...]],
    latent: dict[str, Latent],
    maps: dict[str, LatentMap],
    blocks: tuple[dict[str, ModeBlock], ...],
    requests: ByGroup[CorrectorRequest],
    seed: int,
    checkpoints: Checkpoints,
) -> dict[str, Correction]:
    found = {}
    for label, request in requests.resolved(index).items():
        parts = inputs[label], latent[label], maps[label], [b[label] for b in blocks if b]
        group = index.groups[label]
        found[label] = train_corrector(index, name, group, *parts, request, seed, checkpoints)
    return found
