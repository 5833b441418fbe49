"""Check headers and inputs, and split the runs."""

from partwise.data.ensemble import Index
from partwise.data.indexing import index_files
from partwise.schema.dataset import Dataset


def run(
    dataset: Dataset,
    seed: int,
    train_runs: int | None,
    weights: tuple[str, ...],
    groups: tuple[str, ...],
) -> Index:
    index = index_files(dataset, seed, train_runs, weights)
    index.check_groups(groups)
    return index
