"""Train the map to one output's coefficients."""

from partwise.corrector.request import is_promising
from partwise.data.ensemble import Index
from partwise.latent.dataset import Latent
from partwise.latent.effort import Effort
from partwise.latent.train import train_map
from partwise.schema.model import Training
from partwise.surrogate.network import LatentMap
from partwise.training.checkpoints import Checkpoints
from partwise.workflow.job import ByGroup


def run(
    index: Index,
    name: str,
    latent: dict[str, Latent],
    settings: ByGroup[Training],
    repeats: int,
    seed: int,
    effort: Effort,
    checkpoints: Checkpoints,
) -> dict[str, LatentMap]:
    maps = {}
    for label, own in settings.resolved(index).items():
        each = effort.of_map(len(index.groups), is_promising(index, name, index.groups[label]))
        maps[label] = train_map(latent[label], own, seed, repeats, checkpoints, each)
    return maps
