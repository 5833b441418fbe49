"""Pair an output's coefficients with the inputs', and fix the open ranks."""

from partwise.data.ensemble import Index
from partwise.kle.expansions import InputKLE, OutputKLE
from partwise.latent.assemble import assemble_latent
from partwise.latent.dataset import Latent
from partwise.schema.model import InputBasis
from partwise.workflow.job import ByGroup


def run(
    index: Index,
    inputs: dict[str, tuple[InputKLE, ...]],
    output: dict[str, OutputKLE],
    bases: ByGroup[InputBasis],
    ample: bool,
) -> dict[str, Latent]:
    return {
        label: assemble_latent(
            index.where(label), index.groups[label], inputs[label], basis, output[label], ample
        )
        for label, basis in bases.resolved(index).items()
    }
