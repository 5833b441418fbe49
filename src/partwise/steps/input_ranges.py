"""Find the range of each input in the training runs."""

from partwise.data.ensemble import Index
from partwise.surrogate.provenance import TrainingRuns
from partwise.surrogate.ranges import training_runs


def run(index: Index) -> dict[str, TrainingRuns]:
    return training_runs(index)
