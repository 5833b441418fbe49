"""A prediction as ECLIPSE cases, for ResInsight: a restart file for each run, beside its grid."""

import hashlib
import itertools
import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import resfo

from partwise.data.eclipse import writing
from partwise.data.eclipse.header import PHASES, RunHeader
from partwise.data.eclipse.names import FORMS, files_of
from partwise.data.eclipse.records import of_main_grid, read, scan
from partwise.data.eclipse.steps import single, steps_of
from partwise.data.eclipse.writing import Entry
from partwise.errors import PartwiseError, listing
from partwise.parallel import progress
from partwise.storage import whole
from partwise.surrogate.prediction import Prediction
from partwise.surrogate.writing.frames import Frames, Timeline, not_ours, paths_of_runs, timeline
from partwise.surrogate.writing.run_grids import RunGrid, boxes

logger = logging.getLogger("partwise")

_MARK = "PARTWISE"  # the keyword that lists the files written beside a prediction, with digests
_RESERVED = {_MARK, "SEQNUM", "INTEHEAD", "LOGIHEAD", "DOUBHEAD", "STARTSOL", "ENDSOL", "LGR"}
_DEFAULT_START = datetime(2000, 1, 1)
_DAYS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1 / 86400),
    **dict.fromkeys(("min", "minute", "minutes"), 1 / 1440),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 1 / 24),
    **dict.fromkeys(("d", "day", "days"), 1.0),
    **dict.fromkeys(("month", "months"), 365.25 / 12),
    **dict.fromkeys(("a", "yr", "year", "years"), 365.25),
}
_PHASES = {"SOIL": 1, "SWAT": 2, "SGAS": 4}


def write_restart(prediction: Prediction, output: Path) -> list[Path]:
    """Write a case for each run, and return the paths of their restart files."""
    vectors = _vectors(prediction)
    frames = Frames(prediction, vectors)
    paths = [path.with_suffix(".UNRST") for path in paths_of_runs(prediction, output)]
    earlier = {file for path in paths for file in _earlier_prediction(path)}
    keywords = _keywords(frames.names)
    if frames.times.units.lower() not in _DAYS:
        logger.warning("The outputs' times have no known unit, and are written as days.")
    written, boxed = set(paths), False
    with ExitStack() as drafts:
        for run, path in enumerate(progress(paths, "writing restart files")):
            grid, later = RunGrid.of(frames, run), frames.of(run)
            first = next(later)
            active = grid.active_cells(first)
            boxed |= not (grid.corner_points or grid.has_egrid)
            draft, mark = drafts.enter_context(whole(path)), [_MARK]
            beside = dict(_grid_files(frames, grid, active))
            beside |= _summary_files(frames, run, vectors)
            for extension, content in beside.items():
                written.add(own := path.with_suffix(f".{extension}"))
                writing.write(own_draft := drafts.enter_context(whole(own)), content)
                mark += [extension, _digest(own_draft)]
            series = (
                [(keywords[name], values[active].astype("f4")) for name, values in frame.items()]
                for frame in itertools.chain([first], later)
            )
            writing.write(draft, _steps(frames, grid, active, series, mark))
    for file in earlier - written:
        file.unlink()
    if boxed:
        logger.warning("The inputs give no corner points for these cells, so the grid has boxes.")
    return paths


def _earlier_prediction(restart: Path) -> list[Path]:
    """The files of a case of this name. Each must be as an earlier prediction left it."""
    base = str(restart.with_suffix(""))
    files = [Path(file) for file in files_of(base)]
    try:
        mark = read(of_main_grid(scan(str(restart)))[_MARK]).tolist()
    except KeyError, PartwiseError:
        mark = []
    digests = dict(zip(mark[1::2], mark[2::2], strict=False))
    for file in files:
        if not mark or (file != restart and digests.get(file.suffix[1:]) != _digest(file)):
            raise not_ours(file)
    if (deck := Path(f"{base}.DATA")).exists():  # the prediction would pass for its results
        raise not_ours(deck)
    return files


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:8]


def _keywords(names: list[str]) -> dict[str, str]:
    """A different keyword for each output, of at most eight capitals."""
    keywords: dict[str, str] = {}
    for name in sorted(names, key=len):
        stem = re.sub(r"[^A-Z0-9_+-]", "_", name.upper())
        numbered = (f"{stem[: 8 - len(str(n))]}{n}" for n in itertools.count(2))
        taken = {*_RESERVED, *keywords.values()}
        keywords[name] = next(k for k in itertools.chain([stem[:8]], numbered) if k not in taken)
    if changed := [f"{name} as {own}" for name, own in keywords.items() if own != name.upper()]:
        logger.warning(f"A keyword has at most 8 plain characters: wrote {listing(changed)}.")
    return keywords


def _dated(times: Timeline) -> tuple[datetime, list[float]]:
    """The start, and the days since."""
    start, days = times.start or _DEFAULT_START, times.values * _DAYS.get(times.units.lower(), 1)
    try:
        start + timedelta(days.min()), start + timedelta(days.max())
    except OverflowError, ValueError:
        raise PartwiseError(
            f"A restart file has no date for day {np.abs(days).max():g}.\nWrite netCDF or VTK."
        ) from None
    return start, days.tolist()


def _grid_files(
    frames: Frames, grid: RunGrid, active: np.ndarray
) -> Iterator[tuple[str, Path | Iterator[Entry]]]:
    if not grid.has_egrid:
        yield "EGRID", writing.egrid(grid.corner_points or boxes(frames), active)
    for part in ("grid", "init"):
        if records := steps_of(grid.files, part, single).get(0):
            yield FORMS[part][0], writing.copy_of(records)


def _steps(
    frames: Frames,
    grid: RunGrid,
    active: np.ndarray,
    series: Iterator[list[Entry]],
    mark: list[str],
) -> Iterator[Entry]:
    units = {frames.prediction.grids[name].units.lower() for name in frames.names}
    units.add(grid.corner_points.unit if grid.corner_points else "")
    system = 2 if units & {"psi", "psia", "ft"} else 1
    # ResInsight offers SOIL if there is oil, as 1 less the saturations that it finds.
    phases = sum(
        code for keyword, code in _PHASES.items() if keyword in map(str.upper, frames.names)
    )
    if init := steps_of(grid.files, "init", single).get(0):
        system, phases = RunHeader.of(init).system, int(read(init["INTEHEAD"])[PHASES])
    dual = grid.corner_points is not None and grid.corner_points.shape != active.shape
    start, days = _dated(frames.times)
    for number, (day, fields) in enumerate(zip(days, series, strict=True), int(days[0] != 0)):
        yield "SEQNUM", np.array([number], "i4")
        yield from writing.step_header(active, system, phases or 2, dual, start, day)
        yield _MARK, writing.words(mark)
        yield "STARTSOL", resfo.MESS
        yield from fields
        yield "ENDSOL", resfo.MESS


def _vectors(prediction: Prediction) -> dict[str, str]:
    """The outputs that are summary vectors at the first one's times, with their names there."""
    vectors: dict[str, str] = {}
    for name, recipe in prediction.surrogate.dataset.outputs.items():
        grid, key = prediction.grids[name], recipe.from_ or name
        if grid.time_dim and not (grid.dims or recipe.minus) and writing.is_vector(key):
            first = prediction.grids[next(iter(vectors), name)]
            if grid.time_dim == first.time_dim and key not in vectors.values():
                vectors[name] = key
    return vectors


def _summary_files(frames: Frames, run: int, vectors: dict[str, str]) -> dict[str, Iterator[Entry]]:
    if not vectors:
        return {}
    prediction = frames.prediction
    start, days = _dated(timeline(prediction.grids[next(iter(vectors))]))
    block = (slice(run, run + 1), slice(0, len(days)))
    table = np.column_stack([days, *(prediction.block(name, block)[0] for name in vectors)])
    units = {key: prediction.grids[name].units for name, key in vectors.items()}
    return {"SMSPEC": writing.smspec(units, frames.shape, start), "UNSMRY": writing.unsmry(table)}
