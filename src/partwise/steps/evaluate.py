"""Measure a surrogate's errors on the test runs."""

import json
from pathlib import Path

from partwise.data.ensemble import Index
from partwise.evaluation.evaluate import Evaluation, evaluate
from partwise.evaluation.losses import write_losses
from partwise.latent.dataset import Latent
from partwise.storage import whole
from partwise.surrogate.model import Surrogate


def run(
    index: Index,
    surrogate: Surrogate,
    latents: dict[str, dict[str, Latent]],
    metrics: str,
    losses: str,
) -> Evaluation:
    evaluation = evaluate(index, surrogate, latents)
    with whole(Path(metrics)) as draft:
        draft.write_text(json.dumps(evaluation.metrics, indent=2, allow_nan=False) + "\n")
    with whole(Path(losses)) as draft:
        write_losses(evaluation, draft)
    return evaluation
