"""A study from the command line, to its files."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import xarray as xr

from partwise.errors import PartwiseError
from partwise.storage import whole
from partwise.studies.functions import study_of
from partwise.studies.member_files import check_folder, write_members
from partwise.studies.results import SOURCE, write_result
from partwise.studies.running import run_study
from partwise.surrogate.model import Surrogate
from partwise.surrogate.new_runs import input_files
from partwise.surrogate.writing.netcdf import check_replaceable

_PAIRED = ("distributions", "exceed", "plume", "buildup")
_TITLE = b"<title>partwise report</title>"


def study_files(
    surrogate: Surrogate,
    kind: str,
    options: Mapping[str, Any],
    seed: int,
    output: Path,
    report: Path | None = None,
    members: Path | None = None,
) -> list[Path]:
    """Run it, and return what was written. Options that are None were not given."""
    given = {key: own for key, own in options.items() if own is not None}
    study = study_of(
        kind, given | {key: _pairs(key, given[key]) for key in _PAIRED if key in given}
    )
    read = [file.path for file in input_files(surrogate, study.prior)]
    check_replaceable(output, read, f"{SOURCE}, {kind}")
    paths = [path.resolve() for path in (output, report, members) if path]
    if any(first.is_relative_to(second) for first, second in itertools.permutations(paths, 2)):
        raise PartwiseError("Two of the outputs lie in one place.\nGive each a path of its own.")
    if report and report.exists() and not (report.is_file() and _TITLE in report.read_bytes()):
        raise PartwiseError(f"{report} is no report of partwise's.\nChoose another --report.")
    if members:
        check_folder(members)
    result = run_study(surrogate, study, study.prior or None, seed)
    write_result(result, output)
    if members:
        write_members(result, members)
    if report:
        _write_report(output.stem, result, report)
    return [*filter(None, (output, members, report))]


def _write_report(name: str, result: xr.Dataset, path: Path) -> None:
    from partwise.report.page import render  # not at the top: matplotlib is slow to load

    with whole(path) as draft:
        draft.write_text(render({}, studies={name: result}), "utf-8")


def _pairs(key: str, words: Sequence[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for word in words:
        name, _, value = (part.strip() for part in word.rpartition("="))
        if not (name and value):
            raise PartwiseError(f"{key}: {word} names no variable.\nWrite NAME=VALUE.")
        found[name] = [*found.get(name, ()), *value.split(",")] if key == "exceed" else value
    return found
