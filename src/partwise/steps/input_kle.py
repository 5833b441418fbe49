"""The first pass over the inputs, and their KLEs."""

from partwise.data.ensemble import Index
from partwise.kle.expansions import InputKLE, InputSettings
from partwise.kle.inputs import input_kles
from partwise.workflow.job import ByGroup


def run(
    index: Index, settings: ByGroup[InputSettings], seed: int
) -> dict[str, tuple[InputKLE, ...]]:
    return {
        label: input_kles(index, index.groups[label], own, seed)
        for label, own in settings.resolved(index).items()
    }
