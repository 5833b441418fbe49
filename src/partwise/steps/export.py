"""Put the parts together as a self-contained surrogate."""

from dataclasses import replace
from typing import Any

from partwise.assembly import output_model
from partwise.data.ensemble import Index
from partwise.schema.dataset import Output
from partwise.surrogate.encoder import Encoder
from partwise.surrogate.model import GroupModel, OutputModel, Surrogate
from partwise.surrogate.provenance import Provenance, TrainingRuns
from partwise.surrogate.sensors import Sensors


def run(
    index: Index,
    outputs: dict[str, Output],
    encoders: dict[str, Encoder | Sensors],
    parts: dict[str, Any],
    training: dict[str, TrainingRuns],
    provenance: Provenance,
) -> Surrogate:
    def of_group(label: str) -> dict[str, OutputModel]:
        fields = index.ensemble.outputs
        return {n: output_model(parts[n], label, own, fields[n].grid) for n, own in outputs.items()}

    groups = {label: GroupModel(encoder, of_group(label)) for label, encoder in encoders.items()}
    index = replace(index, dataset=replace(index.dataset, outputs=outputs))
    return Surrogate.of(index, groups, training, provenance)
