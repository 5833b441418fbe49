"""One page with the claims, and every figure and table that lies beside it."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from partwise.papers.verdicts import FAILS, HOLDS
from partwise.report.templates import filled


def render(claims: pd.DataFrame, items: Mapping[str, Path], captions: Mapping[str, str]) -> str:
    """`items` are by their paths from the page, such as `kl-dnn/figure02.png`."""
    papers: dict[str, list[dict[str, object]]] = {}
    for path in sorted(
        items, key=lambda path: (not path.startswith("kl-dnn"), "table" not in path, path)
    ):
        paper, _, name = path.partition("/")
        stem = Path(name).stem
        word, number = stem.rstrip("0123456789"), stem.lstrip("abcdefghijklmnopqrstuvwxyz")
        item: dict[str, object] = {
            "title": f"{word.capitalize()} {int(number)}",
            "base": f"{paper}/{stem}",
        }
        table = pd.read_csv(items[path]) if word == "table" else None
        papers.setdefault(paper, []).append(item | {"caption": captions[path], "table": table})
    classes = {HOLDS: "holds", FAILS: "fails"}
    return filled(Path(__file__), papers=papers, claims=claims, classes=classes, cell=_cell)


def _cell(value: object) -> str:
    if isinstance(value, str) or pd.isna(value):
        return value if isinstance(value, str) else ""
    number = float(value)  # type: ignore[arg-type]
    return f"{number:,.0f}" if number.is_integer() or number >= 1000 else f"{number:.4g}"
