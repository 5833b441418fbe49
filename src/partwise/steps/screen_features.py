"""Add to the index those derived fields that help on held-out runs."""

from partwise.data.deriving import Features, Fields
from partwise.data.ensemble import Index
from partwise.features.screening import screened


def run(index: Index, features: Features, blocks: tuple[Fields, ...], seed: int) -> Index:
    return screened(index, features, blocks, seed, lasting=True)
