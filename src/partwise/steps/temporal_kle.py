"""Join an output's blocks, and expand them in time."""

from partwise.data.ensemble import Index
from partwise.kle.expansions import OutputKLE
from partwise.kle.scores import StepScores
from partwise.kle.temporal import output_kle
from partwise.schema.model import OutputBasis
from partwise.workflow.job import ByGroup


def run(
    index: Index, name: str, blocks: tuple[dict[str, StepScores], ...], bases: ByGroup[OutputBasis]
) -> dict[str, OutputKLE]:
    kles = {}
    for label, basis in bases.resolved(index).items():
        steps = StepScores.joined([block[label] for block in blocks if block])
        kles[label] = output_kle(name + index.where(label), steps, basis)
    return kles
