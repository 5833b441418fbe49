"""Train the map to one output's coefficients."""

from partwise.config.schema import Training
from partwise.data.ensemble import Index
from partwise.latent.dataset import Latent
from partwise.latent.train import train_map
from partwise.surrogate.network import LatentMap
from partwise.training.checkpoints import Checkpoints
from partwise.workflow.job import ByGroup


def run(
    index: Index,
    latent: dict[str, Latent],
    settings: ByGroup[Training],
    repeats: int,
    seed: int,
    checkpoints: Checkpoints,
) -> dict[str, LatentMap]:
    return {
        label: train_map(latent[label], own, seed, repeats, checkpoints)
        for label, own in settings.resolved(index).items()
    }
