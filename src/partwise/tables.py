"""Tables for a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_ERRORS = {
    "rmse": "RMSE",
    "mean_rmse": "mean's RMSE",
    "truncation_rmse": "truncation",
    "relative_l2": "relative L2",
    "coverage": "90% covers",
}


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]


def error_rows(
    headings: Sequence[str], metrics: Iterable[tuple[Sequence[str], Mapping[str, Any]]]
) -> list[list[str]]:
    """The main test errors, each row after the names that it is filed under."""
    rows = [[*headings, *_ERRORS.values()]]
    for names, found in metrics:
        figures = ["-" if found.get(key) is None else f"{found[key]:.3g}" for key in _ERRORS]
        if found.get("rmse_std") is not None:
            figures[0] += f" +- {found['rmse_std']:.2g}"
        rows.append([*names, *figures])
    return rows
