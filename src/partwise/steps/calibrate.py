"""Fit one output's error model to the errors of held-out runs."""

from typing import Any

from partwise.assembly import correction_in, output_model
from partwise.calibration.calibrate import calibrate
from partwise.data.ensemble import Index
from partwise.schema.dataset import Output
from partwise.surrogate.error_model import ErrorModel


def run(
    index: Index, name: str, output: Output, parts: dict[str, Any], seed: int
) -> dict[str, ErrorModel]:
    found, grid = {}, index.ensemble.outputs[name].grid
    for label, group in index.groups.items():
        model = output_model(parts, label, output, grid)
        found[label] = calibrate(index, name, group, model, seed, correction_in(parts, label))
    return found
