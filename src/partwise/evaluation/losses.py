"""The loss histories as a table."""

import csv
from pathlib import Path

from partwise.evaluation.evaluate import Evaluation

_LOSSES = ("training", "validation", "test")
_FORMULAS = ("=", "+", "-", "@", "\t", "\r")  # what a spreadsheet would run


def write_losses(evaluation: Evaluation, path: Path) -> None:
    """A row for each output, group, seed and record. A loss that was not measured is empty."""
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["output", "group", "repeat", "epoch", "seconds", *_LOSSES])
        for name, output in evaluation.outputs.items():
            for group in output.groups:
                if (history := group.history) is None:
                    continue
                labels = [_as_text(name), _as_text(group.where[2:-1])]
                for repeat in range(len(output.repeats)):
                    losses = {key: own[:, repeat] for key, own in history.losses.items()}
                    columns = [history.epochs, history.seconds, *map(losses.get, _LOSSES)]
                    for record in range(len(history.epochs)):
                        numbers = ("" if c is None else f"{c[record]:.6g}" for c in columns)
                        table.writerow([*labels, repeat, *numbers])


def _as_text(label: str) -> str:
    return f"'{label}" if label.startswith(_FORMULAS) else label
