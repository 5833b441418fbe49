"""Run one study of a surrogate."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from partwise.schema.study import Study
from partwise.studies.member_files import write_members
from partwise.studies.results import write_result
from partwise.studies.running import run_study
from partwise.surrogate.model import Surrogate
from partwise.surrogate.own_features import allow


def run(
    surrogate: Surrogate,
    study: Study,
    earlier: Path | None,
    features: tuple[str, ...],
    code: tuple[str, ...],
    seed: int,
    members: Path | None = None,
) -> Callable[[Path], object]:
    """`code` has the fingerprints of the user's quantities, and serves only the job's key."""
    for function in features:
        allow(function)
    result = run_study(surrogate, study, earlier or study.prior or None, seed)
    if members:
        write_members(result, members)
    return partial(write_result, result)
