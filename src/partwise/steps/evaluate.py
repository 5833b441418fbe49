"""Measure a surrogate's errors on the test runs."""

import json
from pathlib import Path

from partwise.data.ensemble import Index
from partwise.evaluation.evaluate import Evaluation, evaluate
from partwise.evaluation.losses import write_losses
from partwise.latent.dataset import Latent
from partwise.surrogate.model import Surrogate


def run(
    index: Index,
    surrogate: Surrogate,
    latents: dict[str, dict[str, Latent]],
    metrics: Path,
    own_metrics: Path,
    losses: Path,
) -> Evaluation:
    evaluation = evaluate(index, surrogate, latents)
    for file in (metrics, own_metrics):
        file.write_text(json.dumps(evaluation.metrics, indent=2, allow_nan=False) + "\n")
    write_losses(evaluation, losses)
    return evaluation
