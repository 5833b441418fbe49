"""Put the parts together as a self-contained surrogate."""

from dataclasses import replace
from typing import Any

from partwise.config.data_schema import Output
from partwise.data.ensemble import Index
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
    def output_model(name: str, label: str) -> OutputModel:
        own, grid = parts[name], index.ensemble.outputs[name].grid
        if "networks" in own:
            branch, trunk = own["networks"][label]
            return OutputModel(branch, trunk, outputs[name].bounds, grid.dtype)
        blocks = [block[label] for block in own["blocks"] if block]
        return OutputModel.of(own["latent"][label], own["map"][label], blocks, outputs[name], grid)

    groups = {
        label: GroupModel(encoder, {name: output_model(name, label) for name in outputs})
        for label, encoder in encoders.items()
    }
    index = replace(index, dataset=replace(index.dataset, outputs=outputs))
    return Surrogate.of(index, groups, training, provenance)
