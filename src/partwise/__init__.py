"""Surrogates of whole space-time fields, from simulation ensembles larger than memory."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from partwise.errors import PartwiseError

if TYPE_CHECKING:
    from partwise.fitting import fit
    from partwise.runs import open_runs
    from partwise.studies.functions import match, monte_carlo, sensitivity
    from partwise.studies.member_files import write_members
    from partwise.surrogate.model import Surrogate, load

__all__ = [
    "PartwiseError",
    "Surrogate",
    "fit",
    "load",
    "match",
    "monte_carlo",
    "open_runs",
    "sensitivity",
    "write_members",
]

# Imported on first use, so that the command line and each job load only what they need.
_HOMES = {
    "fit": "fitting",
    "open_runs": "runs",
    **dict.fromkeys(("match", "monte_carlo", "sensitivity"), "studies.functions"),
    "write_members": "studies.member_files",
    "load": "surrogate.model",
    "Surrogate": "surrogate.model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'partwise' has no attribute {name!r}")
    return getattr(import_module(f"partwise.{_HOMES[name]}"), name)
