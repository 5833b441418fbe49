"""Train the map to one output's coefficients."""

from partwise.config.schema import Training
from partwise.data.ensemble import Index
from partwise.latent.dataset import Latent
from partwise.latent.train import train_map
from partwise.surrogate.network import LatentMap
from partwise.workflow.job import ByGroup


def run(
    index: Index, latent: dict[str, Latent], settings: ByGroup[Training], repeats: int, seed: int
) -> dict[str, LatentMap]:
    return {
        label: train_map(latent[label], own, seed, repeats)
        for label, own in settings.resolved(index).items()
    }
