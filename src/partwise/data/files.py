"""From the config's `files` to paths, their formats and the labels that they give."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from partwise.data.eclipse import names as cases
from partwise.data.labels import natural, tags
from partwise.errors import PartwiseError
from partwise.schema.dataset import Dataset

SAMPLE = "{sample}"
PARAMETERS = "parameters.txt"
FORMATS = {
    **dict.fromkeys((".nc", ".nc3", ".nc4", ".cdf", ".netcdf"), "netcdf"),
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5"), "hdf5"),
    **dict.fromkeys((".csv", ".tsv"), "table"),
    **dict.fromkeys((".grdecl", ".inc"), "grdecl"),
    ".txt": "parameters",
    ".zarr": "zarr",
    ".npy": "npy",
    ".npz": "npz",
    ".mat": "mat",
}
_ZARR_MARKS = ("zarr.json", ".zgroup", ".zarray")
_ERT_DEPTH = 3  # folders from a case up to its parameters.txt
_WILD = r"(\{sample\}|\*+)"


@dataclass(frozen=True)
class File:
    path: str
    """For an ECLIPSE case, its files' common name."""
    label: str | None
    """What {sample} matched."""
    format: str = "netcdf"
    """A value of `FORMATS`, `eclipse`, or `absent` where a run's folder lacks its file."""
    series: str = ""
    """The same for files that hold the same variables of different runs."""
    name: str = ""
    """The name of its variable, if the format gives none."""
    alone: bool = True
    """Whether there are no other files like it, so that it must hold all the runs."""


def find_files(patterns: Iterable[str]) -> list[File]:
    """The files that the patterns name, each once, in the order given."""
    found: dict[str, File] = {}
    depths: dict[str, int] = {}
    for given in patterns:
        pattern = str(Path(os.path.expanduser(given)))  # noqa: PTH111  (pathlib fails on ~$a.csv)
        if not (files := _matches(pattern)):
            remedy = f"Give a file, or a pattern such as runs/{SAMPLE}/output.nc."
            if Path(pattern).is_dir():
                raise PartwiseError(f"{given} is a folder.\n{remedy} `partwise init` finds one.")
            raise PartwiseError(f"{given}: no such file in {Path.cwd()}.\n{remedy}")
        files = sorted([*files, *_absent(pattern, files)], key=lambda file: natural(file.path))
        found |= {file.path: file for file in files}
        folder = _run_folder(pattern)
        wild = SAMPLE in pattern or "*" in pattern
        depth = pattern.count("/") - folder.count("/") if folder else 0 if wild else _ERT_DEPTH
        depths |= {file.path: depth for file in files if file.format == "eclipse"}
    found |= {file.path: file for file in _with_labels(list(found.values()))}
    for case, depth in depths.items():
        found |= {
            file.path: file for file in _parameters(found[case], depth) if file.path not in found
        }

    def likeness(file: File) -> str:
        return file.name if file.format == "npy" else re.sub(r"\d+", "", file.path)

    alike, in_series = (
        Counter(map(likeness, found.values())),
        Counter(f.series for f in found.values()),
    )
    return [
        file
        if file.label is None and alike[likeness(file)] == in_series[file.series] == 1
        else replace(file, alone=False)
        for file in found.values()
    ]


def files_read(dataset: Dataset) -> list[tuple[str, os.stat_result]]:
    """Every file of the user's that the data set's values may come from."""
    files = [*find_files(dataset.files), *find_files(dataset.test_files)]
    paths = [file.path for file in files if file.format == "absent"]
    nothing = os.stat_result((0,) * 10, {"st_mtime_ns": 0})
    return [(path, nothing) for path in paths] + [
        (path, os.stat(path))  # noqa: PTH116  (pathlib takes a second for 100,000 files)
        for file in files
        for path in parts_of(file)
    ]


def parts_of(file: File) -> list[str]:
    """The files on disk: several for an ECLIPSE case or a Zarr store."""
    if file.format == "eclipse":
        return cases.files_of(file.path)
    if file.format == "zarr":
        return sorted(f"{at}/{name}" for at, _, names in os.walk(file.path) for name in names)
    return [] if file.format == "absent" else [file.path]


def may_have_steps(dataset: Dataset) -> bool:
    """Whether an output may have a time axis, as far as that shows without opening a file."""
    named = dataset.time_dim or any(output.time_dim for output in dataset.outputs.values())
    return bool(named) or any(_suffix(pattern) not in FORMATS for pattern in dataset.files)


def format_of(path: str) -> str | None:
    """The format of an existing file or store. A file of no known kind is taken for netCDF."""
    if os.path.isfile(path):  # noqa: PTH113
        return FORMATS.get(_suffix(path), "eclipse" if _case_of(path) else "netcdf")
    return "zarr" if any(Path(path, mark).is_file() for mark in _ZARR_MARKS) else None


def _case_of(path: str) -> str | None:
    """A .DATA file without results beside it is no case, and may be anything."""
    case = cases.case_of(path)
    return None if _suffix(path) == ".data" and not cases.files_of(case or "") else case


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()  # noqa: PTH122


def _matches(pattern: str) -> list[File]:
    """Files that the pattern names or, if there are none, ECLIPSE cases."""
    found: dict[str, File] = {}
    literal = os.path.exists(pattern)  # noqa: PTH110
    for ending in ("", ".*"):
        wild, expression = _translated(pattern, literal)
        for path in glob.glob(wild + ending):  # noqa: PTH207
            case = cases.case_of(path) if ending else _case_of(path)
            # The case's name comes first, or a last {sample} would take in the extension.
            match = expression.fullmatch(case or "") or (not ending and expression.fullmatch(path))
            if (
                match
                and (case or path) not in found
                and (form := "eclipse" if case else format_of(path))
            ):
                label, name = match.groupdict().get("label"), _name(match) if form == "npy" else ""
                series = f"{pattern} {'eclipse' if case else _suffix(path)} {name}"
                found[case or path] = File(case or path, label, form, series, name)
        if found:
            break
    return list(found.values())


def _translated(pattern: str, literal: bool = False) -> tuple[str, re.Pattern[str]]:
    """The pattern for `glob`, and as an expression with a group for each wildcard."""
    wild, expression = "", ""
    for number, part in enumerate([pattern] if literal else re.split(_WILD, pattern)):
        if number % 2 == 0:
            expression += re.escape(part)
        elif part == SAMPLE:
            expression += "((?P=label))" if "(?P<label>" in expression else "(?P<label>[^/]+)"
        else:
            expression += "([^/]*)"
        wild += "*" if number % 2 else glob.escape(part)
    return wild, re.compile(expression)


def _name(match: re.Match[str]) -> str:
    """A file's name less what numbers it or, if that is all, its folder's."""
    path, label = match[0], match.groupdict().get("label")
    for group in range(len(match.groups()), 0, -1):
        if match[group] == label or match[group].isdigit():
            path = f"{path[: match.start(group)]}{path[match.end(group) :]}"
    *folders, name = path.rpartition(".")[0].split("/")
    return next(filter(None, (word.strip("_-. ") for word in (name, *folders[::-1]))), "values")


def _run_folder(pattern: str) -> str:
    """The pattern of each run's own folder, or "" if the runs share one."""
    before, wild, after = pattern.partition(SAMPLE if SAMPLE in pattern else "*")
    return before + wild + after.partition("/")[0] if "/" in after else ""


def _absent(pattern: str, found: list[File]) -> Iterator[File]:
    """Runs that have a folder like the others', but no file in it."""
    if not (folders := _run_folder(pattern)):
        return
    depth, (wild, expression) = folders.count("/") + 1, _translated(folders)
    taken = {"/".join(file.path.split("/")[:depth]) for file in found}
    labels, shapes = {file.label for file in found}, {_shape(folder) for folder in taken}
    named = len(shapes) > max(len(taken) // 2, 1)  # such as low, mid and high
    for folder in (path[:-1] for path in glob.glob(f"{wild}/")):  # noqa: PTH207
        like = _shape(folder) in shapes or (named and Path(folder).name != "results")
        if like and folder not in taken and (match := expression.fullmatch(folder)):
            label = match.groupdict().get("label")
            if label is None or label not in labels:
                labels.add(label)
                rest = pattern.removeprefix(folders).replace(SAMPLE, label or "")
                yield File(folder + rest, label, "absent", found[0].series)


def _shape(path: str) -> str:
    return re.sub(r"\d+", "0", path)


def _with_labels(files: list[File]) -> Iterator[File]:
    """A simulator's files that no {sample} labels, labelled by what tells their paths apart."""
    formats = {file.series: file.format for file in files if file.format != "absent"}
    alike: dict[tuple[str, str], list[File]] = {}
    for file in files:
        form = formats[file.series]
        if file.label is None and form in ("eclipse", "grdecl", "parameters"):
            name = "" if form == "eclipse" else _shape(Path(file.path).name)
            alike.setdefault((form, name), []).append(file)
    for own in (own for own in alike.values() if len(own) > 1):
        for file, tag in zip(own, tags([file.path for file in own]), strict=True):
            yield replace(file, label=tag, series=own[0].series)


def _parameters(case: File, depth: int) -> Iterator[File]:
    """ERT's file of an ECLIPSE case: beside it, or in one of the folders above."""
    paths = (folder / PARAMETERS for folder in Path(case.path).parents[:depth])
    if path := next(filter(Path.is_file, paths), None):
        yield File(str(path), case.label, "parameters", f"{case.series} {PARAMETERS}")
