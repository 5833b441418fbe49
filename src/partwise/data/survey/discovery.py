"""From a folder to the patterns of its runs' files, and from files' names to the test files."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from partwise.data.eclipse.names import case_of, files_of
from partwise.data.files import FORMATS, PARAMETERS, SAMPLE, format_of
from partwise.data.labels import natural
from partwise.errors import PartwiseError

logger = logging.getLogger("partwise")

_DEEPEST, _MOST_ENTRIES = 7, 2_000_000
_FEWEST_RUNS = 3
_TRAIN = re.compile("train", re.IGNORECASE)


def test_name(name: str) -> str | None:
    """The test runs' counterpart of a name such as `input_training`."""
    cases = {"train": "test", "Train": "Test", "TRAIN": "TEST"}
    changed = _TRAIN.sub(lambda match: cases.get(match[0], "test"), name)
    return changed if changed != name else None


def discover(data: Sequence[str]) -> tuple[list[str], list[str]]:
    """`files` and `test_files` for the files, patterns and folders that a user named."""
    found = [
        pattern
        for given in data
        for pattern in (
            _in_folder(given) if Path(given).is_dir() and not format_of(given) else [given]
        )
    ]
    counterparts = (test_name(path) for path in found)
    if not (tests := [path for path in counterparts if path and path in found]):
        return found, []
    named = [path for path in found if path in tests or "test" in Path(path).name.lower()]
    return [path for path in found if path not in named], tests


def _in_folder(folder: str) -> list[str]:
    """The patterns of its runs' files, with any table, or else its single files."""
    paths = sorted(set(_walk(folder)), key=natural)
    if not paths:
        raise PartwiseError(f"{folder} holds no files that partwise reads.\nGive another folder.")
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(re.sub(r"\d+", "0", path), []).append(path)
    patterns = {_numbered(own): own for own in groups.values() if len(own) >= _FEWEST_RUNS}
    if not patterns:  # runs whose folders have names, not numbers
        groups = {}
        for path in filter(lambda path: "/" in path, paths):
            groups.setdefault(f"{SAMPLE}/{path.partition('/')[2]}", []).append(path)
        patterns = {key: own for key, own in groups.items() if len(own) >= _FEWEST_RUNS}
    singles = [path for path in paths if "/" not in path and Path(path).suffix.lower() in FORMATS]
    if not patterns:
        return [str(Path(folder, path)) for path in singles or paths]

    def kind(path: str) -> str:
        return FORMATS.get(Path(path).suffix.lower(), "eclipse")

    cases = [pattern for pattern in patterns if kind(pattern) == "eclipse"]
    most = max(map(len, patterns.values()))
    kept = [pattern for pattern, own in patterns.items() if 2 * len(own) > most]
    if cases:  # their property files say nothing new, and their parameters are found anyway
        kept = [max(cases, key=lambda pattern: len(patterns[pattern]))]
    grouped = {path for own in patterns.values() for path in own}
    kept += [path for path in singles if kind(path) == "table" and path not in grouped]
    for pattern in (pattern for pattern in kept if pattern in patterns):
        covered = re.compile(".+".join(map(re.escape, pattern.split(SAMPLE))))
        if left := [path for path in patterns[pattern] if not covered.fullmatch(path)]:
            logger.warning(
                f"{Path(folder, pattern)} leaves out {len(left):,} like it, such as {left[0]}. "
                "Write * for a part of it that varies, or list further patterns."
            )
    return [str(Path(folder, pattern)) for pattern in kept]


def _walk(folder: str) -> Iterator[str]:
    """Readable files and cases, by their paths within the folder."""
    seen = 0
    for place, folders, names in os.walk(folder, followlinks=True):
        inside = Path(place).relative_to(folder)
        if (seen := seen + len(names) + 1) > _MOST_ENTRIES:
            raise PartwiseError(
                f"{folder} holds over {_MOST_ENTRIES:,} files.\n"
                f"Give a pattern, such as 'runs/{SAMPLE}/out.nc'."
            )
        stores = [name for name in folders if format_of(f"{place}/{name}")]
        own = Path(place, "results", "datasets").is_dir()  # what partwise itself wrote
        skipped = {*stores, *(["results"] if own else [])}
        deeper = len(inside.parts) < _DEEPEST
        folders[:] = [name for name in folders if deeper and name[0] != "." and name not in skipped]
        yield from (str(inside / name) for name in stores)
        for name in (name for name in names if name[0] != "."):
            form = FORMATS.get(Path(name).suffix.lower())
            if form and (form != "parameters" or name == PARAMETERS):
                yield str(inside / name)
        cases = {case for name in names if (case := case_of(name))}
        yield from (str(inside / case) for case in cases if files_of(f"{place}/{case}"))


def _numbered(paths: list[str]) -> str:
    """A pattern in which the number with most values is the label. Others keep their first."""
    columns = list(zip(*(re.split(r"(\d+)", path) for path in paths), strict=True))
    labels = max(columns, key=lambda column: len(set(column)))
    return "".join(SAMPLE if column == labels else min(column, key=natural) for column in columns)
