"""Draw one of the papers' figures, and write its numbers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from partwise.papers.deeponet.ablation import ablation, spacing
from partwise.papers.deeponet.examples import example
from partwise.papers.deeponet.losses import by_epoch, by_time
from partwise.papers.kl_dnn.errors import by_case, by_rank, over_time
from partwise.papers.kl_dnn.site import geology, injection, slices
from partwise.papers.printing import Drawn, print_style, write_figure

_FIGURES: tuple[Callable[..., Drawn], ...] = (
    *(geology, injection, by_case, slices, over_time, by_rank),
    *(ablation, by_epoch, spacing, example, by_time),
)


def run(kind: str, arguments: dict[str, Any], pdf: Path, csv: Path) -> Callable[[Path], None]:
    def write(png: Path) -> None:
        with print_style():
            write_figure({own.__name__: own for own in _FIGURES}[kind](**arguments), png, pdf, csv)

    return write
