"""A part of a case as report steps, from whichever forms of it lie in the folder."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from partwise.data.eclipse.header import RunHeader
from partwise.data.eclipse.names import FORMS, form_of, step_of
from partwise.data.eclipse.records import Record, Records, of_main_grid, read, scan
from partwise.errors import PartwiseError

Steps = dict[int, Records]

_COMPARED = {"ACTNUM", "KEYWORDS", "WGNAMES", "NAMES", "NUMS", "COORD", "ZCORN", "PARAMS"}
_STALE_SECONDS = 60


def single(path: str) -> Steps:
    """A file without steps, as one."""
    return {0: of_main_grid(scan(path))}


def split_at(keyword: str, records: list[Record]) -> list[list[Record]]:
    """The records in groups, each but the first from one `keyword` to the next."""
    starts = [n for n, record in enumerate(records) if n and record.keyword == keyword]
    return [records[a:b] for a, b in itertools.pairwise([0, *starts, len(records)])]


def steps_of(files: Sequence[str], part: str, steps_in: Callable[[str], Steps]) -> Steps:
    """The steps of the fullest form. Any other form must hold the same results."""
    forms = []
    for form in FORMS[part]:
        if paths := [path for path in files if form_of(path) == form]:
            _check_ages(paths)
            forms.append((paths[0], {n: s for path in paths for n, s in steps_in(path).items()}))
    if not forms:
        return {}
    path, steps = max(forms, key=lambda form: len(form[1]))
    for other, others in forms:
        last = max(others, default=0)
        if others is steps or not others:
            continue
        if others.keys() - steps.keys() or not _agree(steps[last], others[last]):
            raise PartwiseError(
                f"{path} and {Path(other).name} hold different results, so one is left from an "
                "earlier simulation.\nDelete the older files."
            )
    return steps


def _agree(ours: Records, theirs: Records) -> bool:
    compared = _COMPARED | (RunHeader.of(ours).fields(ours).keys() if "DOUBHEAD" in ours else set())
    for keyword in compared & ours.keys() & theirs.keys():
        a, b = read(ours[keyword]), read(theirs[keyword])
        rounded = a.shape == b.shape and a.dtype.kind == b.dtype.kind == "f"  # as text is
        if not (np.allclose(a, b, 1e-6, 0, equal_nan=True) if rounded else np.array_equal(a, b)):
            return False
    return True


def _check_ages(paths: Sequence[str]) -> None:
    """A short run leaves the later files of a longer one in place."""
    if step_of(paths[0]) is None:
        return
    times = np.array([Path(path).stat().st_mtime for path in paths])
    drops = np.flatnonzero(np.diff(times) < 0) + 1
    if len(drops) == 1 and times[-1] < times[0] - _STALE_SECONDS:
        raise PartwiseError(
            f"{paths[drops[0]]} and the steps after it are older than the first steps, so they "
            "seem left from an earlier simulation.\nDelete them or, if they do belong, touch them."
        )
