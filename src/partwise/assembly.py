"""One output's model from its parts, or from the results of jobs, which hold all groups."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from partwise.corrector.request import UNCORRECTED, Correction
from partwise.data.grid import Grid
from partwise.latent.dataset import Latent
from partwise.schema.dataset import Output
from partwise.surrogate.basis import ModalBasis, ModeBlock
from partwise.surrogate.model import OutputModel
from partwise.surrogate.network import LatentMap


def assembled(
    latent: Latent,
    latent_map: LatentMap,
    blocks: Sequence[ModeBlock],
    output: Output,
    grid: Grid,
    correction: Correction = UNCORRECTED,
) -> OutputModel:
    """The separately trained parts, put together."""
    basis = ModalBasis(tuple(blocks), latent.output.temporal, latent.targets)
    kept = correction.corrector.map_weight if correction.corrector else 1
    trials = [replace(trial, weight=trial.weight * kept) for trial in latent_map.trials]
    trials += [correction.trial] if correction.trial else []
    return OutputModel(
        latent_map, basis, output.bounds, grid.dtype, correction.corrector, None, (*trials,)
    )


def output_model(parts: Mapping[str, Any], label: str, output: Output, grid: Grid) -> OutputModel:
    if "networks" in parts:
        branch, trunk = parts["networks"][label]
        model = OutputModel(branch, trunk, output.bounds, grid.dtype)
    else:
        blocks = [block[label] for block in parts["blocks"] if block]
        own = parts["latent"][label], parts["map"][label], blocks
        model = assembled(*own, output, grid, correction_in(parts, label))
    return replace(model, error_model=parts.get("errors", {}).get(label))


def correction_in(parts: Mapping[str, Any], label: str) -> Correction:
    return parts["correction"][label] if "correction" in parts else UNCORRECTED
