"""Draw one page from the stored evaluations."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from partwise.evaluation.evaluate import Evaluation
from partwise.report.page import render


def run(
    models: dict[str, Evaluation], sweeps: dict[str, Any], studies: dict[str, Path]
) -> Callable[[Path], object]:
    return lambda path: path.write_text(render(models, sweeps, studies), encoding="utf-8")
