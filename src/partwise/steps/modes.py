"""The second pass: over the inputs, or over one block of an output's steps."""

import tempfile
from pathlib import Path

from partwise.data.ensemble import Index
from partwise.kle.expansions import InputKLE
from partwise.kle.modes import input_modes, output_modes
from partwise.latent.dataset import Latent, encoder_ranks
from partwise.surrogate.basis import ModeBlock
from partwise.surrogate.encoder import Encoder
from partwise.workflow.job import Block


def run(
    index: Index,
    latents: tuple[dict[str, Latent], ...],
    inputs: dict[str, tuple[InputKLE, ...]] | None = None,
    name: str = "",
    block: Block | None = None,
) -> dict[str, Encoder | ModeBlock]:
    ensemble = index.ensemble
    parts: dict[str, Encoder | ModeBlock] = {}
    for label, group in index.groups.items():
        folder, own = Path(tempfile.mkdtemp()), [latent[label] for latent in latents]
        if inputs:
            ranks = encoder_ranks(ensemble, inputs[label], own)
            parts[label] = input_modes(ensemble, group, inputs[label], ranks, folder)
        elif block and (steps := block.of(ensemble.outputs[name].grid.steps)):
            parts[label] = output_modes(ensemble.outputs[name], group, own[0].output, steps, folder)
    return parts
