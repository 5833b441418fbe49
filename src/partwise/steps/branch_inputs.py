"""Make the encoder that a DeepONet's branch reads."""

import tempfile
from pathlib import Path

from partwise.data.ensemble import Index
from partwise.deeponet.encoding import branch_encoder
from partwise.kle.expansions import InputKLE
from partwise.schema.model import InputBasis
from partwise.surrogate.encoder import Encoder
from partwise.surrogate.sensors import Sensors
from partwise.workflow.job import ByGroup


def run(
    index: Index,
    inputs: dict[str, tuple[InputKLE, ...]] | None,
    settings: ByGroup[tuple[InputBasis, str, bool]],
) -> dict[str, Encoder | Sensors]:
    return {
        label: branch_encoder(
            index, label, inputs[label] if inputs else (), *own, Path(tempfile.mkdtemp())
        )
        for label, own in settings.resolved(index).items()
    }
