"""Which files make up a case. Planning asks this of every run, so no file is opened."""

import os
import re
import time
from functools import lru_cache
from pathlib import Path

# Each part of a case, with the forms that it may be written in. Four digits stand for # here.
FORMS = {
    "grid": ("EGRID", "FEGRID"),
    "init": ("INIT", "FINIT"),
    "restart": ("UNRST", "X#", "FUNRST", "F#"),
    "vectors": ("SMSPEC", "FSMSPEC"),
    "summary": ("UNSMRY", "S#", "FUNSMRY", "A#"),
}
_RESULTS = {form for forms in FORMS.values() for form in forms}
_UNREAD = {"DATA", "GRID", "FGRID"}
_SETTLED_SECONDS = 3  # a folder's time is too coarse to show a change that follows another closely


def case_of(path: str) -> str | None:
    """The case's base name, if `path` has the extension of one of its files."""
    base, dot, _ = path.rpartition(".")
    return base if dot and base and form_of(path) in _RESULTS | _UNREAD else None


def files_of(base: str) -> list[str]:
    """The case's existing files that values may come from, each form's in the order of steps."""
    folder, name = os.path.split(base)
    try:
        status = Path(folder).stat()
        settled = time.time() - status.st_mtime > _SETTLED_SECONDS
        listing = _cases_in if settled else _cases_in.__wrapped__
        extensions = listing(Path(folder).absolute(), status.st_mtime_ns).get(name, [])
    except FileNotFoundError, NotADirectoryError:
        return []
    return [f"{base}.{extension}" for extension in extensions]


def form_of(path: str) -> str:
    return re.sub(r"\d{4}$", "#", path.rpartition(".")[2].upper())


def is_text(path: str) -> bool:
    return path.rpartition(".")[2][0] in "FAfa"


def step_of(path: str) -> int | None:
    """The report step of a file that holds only one."""
    return int(path[-4:]) if path[-4:].isdigit() else None


@lru_cache(4)
def _cases_in(folder: Path, modified: int) -> dict[str, list[str]]:
    """Remembered, since one folder may hold thousands of cases."""
    cases: dict[str, list[str]] = {}
    with os.scandir(folder) as entries:
        for name in sorted(entry.name for entry in entries if entry.is_file()):
            base, _, extension = name.rpartition(".")
            if base and form_of(name) in _RESULTS:
                cases.setdefault(base, []).append(extension)
    return cases
