"""Write one of the papers' tables, or the claims of one study."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from partwise.papers.deeponet.claims import ablation_claims, spacing_claims
from partwise.papers.kl_dnn.claims import kl_dnn_claims
from partwise.papers.kl_dnn.tables import inputs_table, models_table, rivals_table
from partwise.papers.printing import write_table

_TABLES: tuple[Callable[..., pd.DataFrame], ...] = (
    *(inputs_table, models_table, rivals_table),
    *(kl_dnn_claims, ablation_claims, spacing_claims),
)


def run(kind: str, arguments: dict[str, Any]) -> Callable[[Path], None]:
    return partial(write_table, {own.__name__: own for own in _TABLES}[kind](**arguments))
