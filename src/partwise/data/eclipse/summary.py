"""Summary vectors at the report steps, under the names that other tools give them."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache, partial

import numpy as np

from partwise.data.arrays import Array
from partwise.data.eclipse.arrays import SummaryArray
from partwise.data.eclipse.catalogue import Catalogue, Header, TimeAxis
from partwise.data.eclipse.names import FORMS, form_of, step_of
from partwise.data.eclipse.records import RERUN, Records, damaged, required, scan
from partwise.data.eclipse.restart import date_text
from partwise.data.eclipse.series import KeywordSeries
from partwise.data.eclipse.steps import Steps, single, split_at, steps_of
from partwise.data.eclipse.units import summary_unit
from partwise.errors import PartwiseError

_NAMELESS = ("", ":+:+:+:+")
_BETWEEN_REGIONS = re.compile(r"R(?!ORFR)\w{1,2}F[RT].?")
_OF_COMPLETION = re.compile(r"W[OGWLV][PI][RT]L")
_OF_THE_SOLVER = {"NAIMFRAC", "NBAKFL", "NBYTOT", "NCPRLINS", "NEWTFL", "NEWTON", "STEPTYPE"}
_COLUMNS = ("KEYWORDS", "WGNAMES", "NUMS", "UNITS", "LGRS", "NUMLX", "NUMLY", "NUMLZ")


def add_summary(catalogue: Catalogue, files: Sequence[str]) -> None:
    own = [path for path in files if form_of(path) in (*FORMS["vectors"], *FORMS["summary"])]
    if not own:
        return
    spec = steps_of(own, "vectors", single).get(0)
    steps = steps_of(own, "summary", _report_steps)
    if not (spec and steps):
        lacking = "report step in an UNSMRY file" if spec else "SMSPEC file"
        raise PartwiseError(f"{own[0]} has no {lacking} beside it.\n{RERUN}")
    vectors, count = _vectors_in(spec)
    params = KeywordSeries.of([records["PARAMS"] for records in steps.values()])
    if params.length != count:
        raise PartwiseError(
            f"{params.path} has {params.length:,} vectors, and the SMSPEC file names {count:,}, "
            "so they are of different simulations.\nRerun the simulation."
        )
    if "TIME" not in vectors:
        raise damaged(spec["KEYWORDS"].path, "it has no TIME vector")
    position, unit = vectors["TIME"]
    times = params.read(range(len(steps)), position, position + 1)[:, 0].astype(float)
    days = times / 24 if unit.startswith("h") else times
    if not (np.isfinite(days).all() and (np.diff(days) >= 0).all()):
        raise damaged(params.path, "its report times do not rise")
    catalogue.axes["summary_time"] = TimeAxis(tuple(days.tolist()), _start(spec), not days[0])

    def make(position: int, header: Header) -> Array:
        return header.array(SummaryArray, params, position)

    dtype = params.dtype.name
    for name, (position, unit) in vectors.items():
        if name != "TIME":
            header = Header(("summary_time",), (len(steps),), dtype, unit)
            catalogue.add(name, header, partial(make, position))


def _report_steps(path: str) -> Steps:
    """Each report step's last ministep. Those before it are the solver's, and differ by run."""
    records = scan(path)
    if records[-1].keyword == "MINISTEP":
        raise damaged(path, "its last step has no values")
    steps: Steps = {}
    for number, group in enumerate(split_at("SEQHDR", records), 1):
        if params := [record for record in group if record.keyword == "PARAMS"]:
            own = step_of(path)
            steps[number if own is None else own] = {"PARAMS": params[-1]}
    return steps


def _start(spec: Records) -> str:
    day, month, year, *clock = required(spec, "STARTDAT", 3, "INTE").tolist()
    hours, minutes, microseconds = [*clock, 0, 0, 0][:3]
    try:
        since_midnight = timedelta(hours=hours, minutes=minutes, microseconds=microseconds)
        return date_text(datetime(year, month, day) + since_midnight)
    except ValueError, OverflowError:
        raise damaged(spec["STARTDAT"].path, f"it has the date {day}/{month}/{year}") from None


def _vectors_in(spec: Records) -> tuple[dict[str, tuple[int, str]], int]:
    count, nx, ny = required(spec, "DIMENS", 4, "INTE")[:3].tolist()
    count = len(required(spec, "KEYWORDS", count, "C"))
    if "NAMES" in spec:  # names of more than eight characters
        spec = spec | {"WGNAMES": spec["NAMES"]}
    columns = []
    for keyword in _COLUMNS:
        kind, blank = ("INTE", 0) if keyword.startswith("NUM") else ("C", "")
        values = required(spec, keyword, count, kind).tolist() if keyword in spec else []
        columns.append(tuple(values[:count]) or (blank,) * count)
    return _vectors(tuple(columns), max(nx, 1), max(ny, 1)), count


@lru_cache(2)
def _vectors(columns: tuple[tuple, ...], nx: int, ny: int) -> dict[str, tuple[int, str]]:
    """Each vector's position and unit. Remembered, since most runs have the same ones."""
    vectors: dict[str, tuple[int, str]] = {}
    for position, row in enumerate(zip(*columns, strict=True)):
        keyword, name, number, unit, grid, *local = row
        parts = _qualifiers(keyword, name, number, grid, local, nx, ny)
        if keyword and not any(part in _NAMELESS for part in parts):
            vectors.setdefault(":".join([keyword, *parts]), (position, summary_unit(unit)))
    return vectors


def _qualifiers(
    keyword: str, name: str, number: int, grid: str, local: list[int], nx: int, ny: int
) -> list[str]:
    """What follows the keyword in a vector's name. A blank marks a place that is not in use."""
    count = str(number) if number > 0 else ""
    layer, within = divmod(number - 1, nx * ny)
    cell = count and f"{within % nx + 1},{within // nx + 1},{layer + 1}"
    if keyword in _OF_THE_SOLVER or (keyword[:1] in "NS" and name in _NAMELESS):
        return []
    if _BETWEEN_REGIONS.fullmatch(keyword):
        return [count and f"{number % 32768}-{number // 32768 - 10}"]
    if _OF_COMPLETION.fullmatch(keyword) and count:
        return [name, count]
    local_cell = ",".join(map(str, local))
    by_prefix = {
        "LB": [grid, local_cell],
        "LC": [grid, name, local_cell],
        "LW": [grid, name],
        "A": [count],
        "B": [cell],
        "C": [name, cell],
        "G": [name],
        "N": [name],
        "R": [count],
        "S": [name, count],
        "W": [name],
    }
    return by_prefix.get(keyword[:2], by_prefix.get(keyword[:1], []))
