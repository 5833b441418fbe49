"""Derive the features' fields for one block of runs."""

import tempfile
from pathlib import Path

from partwise.data.deriving import Features, Fields, derive
from partwise.data.ensemble import Index
from partwise.surrogate.own_features import allow
from partwise.workflow.job import Block


def run(index: Index, features: Features, own: tuple[str, ...], block: Block) -> Fields:
    for function in own:
        allow(function)
    runs = block.of(len(index.ensemble.labels))
    return derive(features, index.ensemble, runs, Path(tempfile.mkdtemp()))
