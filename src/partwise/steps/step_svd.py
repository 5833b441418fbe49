"""The first pass over one block of an output's steps."""

from partwise.data.ensemble import Index
from partwise.kle.first_pass import decompose_output
from partwise.kle.scores import Decomposition, StepScores
from partwise.workflow.job import Block, ByGroup


def run(
    index: Index, name: str, block: Block, settings: ByGroup[Decomposition], seed: int
) -> dict[str, StepScores]:
    field = index.ensemble.outputs[name]
    steps = block.of(field.grid.steps)  # empty, where there are more blocks than steps
    return {
        label: decompose_output(index, field, index.groups[label], steps, own, seed)
        for label, own in settings.resolved(index).items()
        if steps
    }
