"""Gather the studies' claims, and show them with the figures and tables on one page."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from partwise.papers.page import render
from partwise.papers.printing import write_table


def run(
    items: dict[str, Path], captions: dict[str, str], studies: tuple[Path, ...], claims: Path
) -> Callable[[Path], object]:
    table = pd.concat(map(pd.read_csv, studies), ignore_index=True)
    write_table(table, claims)
    return lambda path: path.write_text(render(table, items, captions), encoding="utf-8")
