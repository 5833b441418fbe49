"""One simulation's files as a `Source`."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from partwise.data.arrays import Array
from partwise.data.eclipse.active import ActiveCells
from partwise.data.eclipse.arrays import SPACE, CellArray
from partwise.data.eclipse.catalogue import Case, Catalogue, Header
from partwise.data.eclipse.causes import Causes
from partwise.data.eclipse.corner_points import GEOMETRY
from partwise.data.eclipse.egrid import Egrid
from partwise.data.eclipse.header import RunHeader, sizes
from partwise.data.eclipse.names import files_of, is_text
from partwise.data.eclipse.records import NUMBERS, Record, Records, damaged, read
from partwise.data.eclipse.restart import restart_steps, time_axis
from partwise.data.eclipse.series import KeywordSeries
from partwise.data.eclipse.steps import Steps, single, steps_of
from partwise.data.eclipse.summary import add_summary
from partwise.data.eclipse.units import SYSTEMS, described
from partwise.data.eclipse.wells import add_wells
from partwise.errors import PartwiseError, listing

_SAME_RUN = "Rerun the simulation, or put the files of one simulation together."


def open_case(path: str, label: str | None) -> Case:
    """The headers of the case whose files are `path` and an extension."""
    files, catalogue = files_of(path), Catalogue()
    if not files and any(Path(f"{path}.{end}").exists() for end in ("GRID", "FGRID")):
        raise PartwiseError(
            f"{path}.GRID is in the old format, which partwise does not read.\n"
            "Write EGRID and INIT files instead, with GRIDFILE 0 1 / and INIT in the deck."
        )
    if not files:
        raise PartwiseError(
            f"{path} has no results: no EGRID, INIT, restart or summary file has that name.\n"
            "Check the name, and that the simulation ran."
        )
    with catalogue.part("grid"):
        _add_fields(catalogue, files)
    with catalogue.part("summary"):
        add_summary(catalogue, files)
    if not catalogue.headers:
        raise PartwiseError(next(iter(catalogue.faults.values())))
    return catalogue.source(path, label, Causes(catalogue))


def grid_of(files: Sequence[str]) -> Egrid | None:
    records = steps_of(files, "grid", single).get(0)
    return Egrid.of(records) if records is not None else None


def _add_fields(catalogue: Catalogue, files: Sequence[str]) -> None:
    grid = grid_of(files)
    cells = ActiveCells.of(grid.active) if grid else None
    init: Records = {}
    run = None
    with catalogue.part("init"):
        if records := steps_of(files, "init", single).get(0):
            run = RunHeader.of(records)
            init = run.fields(records)
    if run:  # if the two disagree, no file says where the restart's values belong
        cells = _active_cells(run, init, grid)
    with catalogue.part("restart"):
        if steps := steps_of(files, "restart", restart_steps):
            cells = _add_restart(catalogue, steps, cells, run, grid)
    if cells is None:
        return
    catalogue.add_actnum(cells)
    for keyword, record in init.items():
        _add_keyword(catalogue, keyword, [record], cells, run.system if run else None)
    if grid and not grid.unplaced:
        catalogue.add_geometry(grid.corner_points, cells.shape, is_text(grid.path))
        return
    cause = f"{grid.path} has {grid.unplaced}" if grid else f"{files[0]} has no EGRID beside it"
    for name in GEOMETRY:
        catalogue.refusals[name] = (
            f"{cause}, so {name} cannot be computed.\nUse DEPTH or PORV from the INIT file."
        )


def _active_cells(run: RunHeader, init: Records, grid: Egrid | None) -> ActiveCells:
    """Those with pore volume: INTERSECT's EGRID also marks cells that it then left out."""
    if grid and grid.active.shape != run.shape:
        raise PartwiseError(
            f"{run.path} has {sizes(run.shape)} cells, and {Path(grid.path).name} has "
            f"{sizes(grid.active.shape)}.\n{_SAME_RUN}"
        )
    porous = None
    if "PORV" in init and init["PORV"].length == math.prod(run.shape):
        porous = read(init["PORV"]).reshape(run.shape) > 0
    if not (grid and porous is not None and (porous > grid.active).any()):
        for active in (porous, grid.active if grid else None):
            if active is not None and np.count_nonzero(active) == run.active:
                return ActiveCells.of(active)
    if not grid:
        raise damaged(run.path, f"it has no PORV that fits the {run} that its header claims")
    raise PartwiseError(
        f"{run.path} has {run}, and {Path(grid.path).name} has other active cells.\n{_SAME_RUN}"
    )


def _add_restart(
    catalogue: Catalogue,
    steps: Steps,
    cells: ActiveCells | None,
    init: RunHeader | None,
    grid: Egrid | None,
) -> ActiveCells:
    # Each file of its own may be of another simulation.
    firsts = {records["INTEHEAD"].path: records for records in reversed(steps.values())}
    for records in firsts.values():
        run = RunHeader.of(records)
        cells = cells or _all_cells(run, records)
        _check_restart(run, cells, init, grid)
    assert cells
    catalogue.axes["time"] = time_axis(steps, run.system)

    keywords: dict[str, dict[int, Record]] = {}
    for number, records in steps.items():
        for keyword, record in run.fields(records).items():
            keywords.setdefault(keyword, {})[number] = record
    for keyword, found in keywords.items():
        # Simulators leave flows and the like out of the initial state, which is no output.
        if lacking := [number for number in steps if number and number not in found]:
            catalogue.refusals[keyword] = (
                f"{steps[lacking[0]]['INTEHEAD'].path} lacks {keyword} at report step "
                f"{listing(lacking)}.\nUse another keyword, or have RPTRST write it at every step."
            )
        _add_keyword(catalogue, keyword, list(found.values()), cells, run.system, len(steps))
    for keyword, found in keywords.items():
        if 0 in found:
            _add_keyword(catalogue, f"{keyword}_INIT", [found[0]], cells, run.system)
    add_wells(catalogue, steps, run)
    return cells


def _all_cells(run: RunHeader, records: Records) -> ActiveCells:
    if run.active != math.prod(run.shape):
        raise PartwiseError(
            f"{run.path} has {run}, and no readable EGRID or INIT file says which.\n"
            "Put them beside it, under the same name."
        )
    if not run.fields(records):
        raise damaged(run.path, f"no array fits the {run} that its header claims")
    return ActiveCells.of(np.ones(run.shape, bool))


def _check_restart(
    run: RunHeader, cells: ActiveCells, init: RunHeader | None, grid: Egrid | None
) -> None:
    other = Path(init.path if init else grid.path if grid else "its last step").name
    if (run.shape, run.active) != (cells.shape, cells.count):
        raise PartwiseError(
            f"{run.path} has {run}, and {other} has {sizes(cells.shape)} with {cells.count:,}."
            f"\n{_SAME_RUN}"
        )
    if init and init.system != run.system:
        raise PartwiseError(
            f"{run.path} is in {SYSTEMS[run.system]} units, and {other} in {SYSTEMS[init.system]}."
            f"\n{_SAME_RUN}"
        )


def _add_keyword(
    catalogue: Catalogue,
    name: str,
    records: list[Record],
    cells: ActiveCells,
    system: int | None,
    steps: int = 0,
) -> None:
    first = records[0]
    units, meaning = described(first.keyword, system)
    if meaning and name != first.keyword:
        meaning = f"initial {meaning}"
    dims, shape = (("time", *SPACE), (steps, *cells.shape)) if steps else (SPACE, cells.shape)
    dtype = "float32" if NUMBERS[first.kind] == "f4" else "float64"
    catalogue.add(name, Header(dims, shape, dtype, units, meaning), partial(_array, records, cells))


def _array(records: list[Record], cells: ActiveCells, header: Header) -> Array:
    steps = header.shape[: -len(SPACE)]
    chunks = (*[1] * len(steps), *cells.shape) if is_text(records[0].path) else ()
    absent = math.prod(steps) - len(records)
    return header.array(CellArray, KeywordSeries.of(records), cells, absent, chunks=chunks)
