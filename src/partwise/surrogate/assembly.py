"""One output's model from the results of the workflow's jobs, each of which holds all groups."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from partwise.config.data_schema import Output
from partwise.corrector.request import UNCORRECTED, Correction
from partwise.data.grid import Grid
from partwise.surrogate.model import OutputModel


def output_model(parts: Mapping[str, Any], label: str, output: Output, grid: Grid) -> OutputModel:
    if "networks" in parts:
        branch, trunk = parts["networks"][label]
        model = OutputModel(branch, trunk, output.bounds, grid.dtype)
    else:
        blocks = [block[label] for block in parts["blocks"] if block]
        own = parts["latent"][label], parts["map"][label], blocks
        model = OutputModel.of(*own, output, grid, correction_in(parts, label))
    return replace(model, error_model=parts.get("errors", {}).get(label))


def correction_in(parts: Mapping[str, Any], label: str) -> Correction:
    return parts["correction"][label] if "correction" in parts else UNCORRECTED
