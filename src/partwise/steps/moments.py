"""The first pass over one block of the steps of a DeepONet's output."""

import tempfile
from pathlib import Path

from partwise.data.ensemble import Index
from partwise.deeponet.moments import output_moments
from partwise.surrogate.basis import ModeBlock
from partwise.workflow.job import Block


def run(index: Index, name: str, block: Block) -> dict[str, ModeBlock]:
    field = index.ensemble.outputs[name]
    steps = block.of(field.grid.steps)  # empty, where there are more blocks than steps
    return {
        label: output_moments(index, field, group, steps, Path(tempfile.mkdtemp()))
        for label, group in index.groups.items()
        if steps
    }
