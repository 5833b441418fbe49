"""The wells of restart files: where they are connected, and what the schedule asks of them."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Annotated

import numpy as np

from partwise.data.arrays import Array, ListedArray
from partwise.data.eclipse import header
from partwise.data.eclipse.active import Shape
from partwise.data.eclipse.arrays import SPACE, ConnectionArray
from partwise.data.eclipse.catalogue import Catalogue, Header
from partwise.data.eclipse.names import files_of
from partwise.data.eclipse.records import Records, damaged, required
from partwise.data.eclipse.restart import restart_steps, time_axis
from partwise.data.eclipse.series import shared
from partwise.data.eclipse.steps import Steps, steps_of
from partwise.data.eclipse.units import unit_of
from partwise.errors import PartwiseError

# The first items of SWEL, under the names of their controls in a deck.
CONTROLS = {
    "ORAT": "liquid rate",
    "WRAT": "liquid rate",
    "GRAT": "gas rate",
    "LRAT": "liquid rate",
    "RESV": "reservoir rate",
    "THP": "pressure",
    "BHP": "pressure",
}
_RESV = list(CONTROLS).index("RESV")
_CONNECTIONS, _KIND, _CONTROL, _STATUS, _HISTORY_CONTROL = 4, 6, 7, 10, 49  # in IWEL
_VOIDAGE = 4  # in XWEL: the reservoir volume that a well produces
_NO_LIMIT = 1e19
_ARRAYS = {"ZWEL", "IWEL", "SWEL", "ICON"}


@dataclass
class WellHistory:
    schedule: Annotated[np.ndarray, "step control+1"]
    """The targets, and last whether the well is open."""
    rates: Annotated[np.ndarray, "step"]
    """In reservoir volumes, positive for injection."""
    cells: set[tuple[int, ...]] = field(default_factory=set)
    factors: dict[tuple[int, ...], float] = field(default_factory=dict)
    """The connection factors, by cell."""
    kind: int = 1
    """1 for a producer, and 2, 3 or 4 for an injector of oil, water or gas."""
    controls: Counter[int] = field(default_factory=Counter)

    @property
    def targets(self) -> Annotated[np.ndarray, "step control"]:
        return self.schedule[:, :-1]

    @property
    def is_open(self) -> Annotated[np.ndarray, "step"]:
        return self.schedule[:, -1].astype(float)

    @property
    def control(self) -> str:
        """The one that it was mostly under, if that is one of `CONTROLS`."""
        usual = max(self.controls, key=self.controls.__getitem__, default=0)
        return dict(enumerate(CONTROLS, 1)).get(usual, "")


@dataclass(frozen=True)
class Schedule:
    """A run's report steps after the initial state."""

    days: Annotated[np.ndarray, "step"]
    """Each step's length."""
    wells: dict[str, WellHistory]
    system: int

    def steps_at(self, days: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.cumsum(self.days), days - 1e-3).clip(0, len(self.days) - 1)


def read_schedule(base: str) -> Schedule:
    steps = steps_of(files_of(base), "restart", restart_steps)
    if not (steps := {number: own for number, own in steps.items() if number}):
        raise PartwiseError(f"{base} has no restart step, and so no wells.\nWrite restart files.")
    run = header.RunHeader.of(next(iter(steps.values())))
    days = np.diff(time_axis(steps, run.system).days, prepend=0)
    return Schedule(days, _wells(steps, run.shape, flows=True), run.system)


def add_wells(catalogue: Catalogue, steps: Steps, run: header.RunHeader) -> None:
    """A well stays in the file once it is defined, so the last step names them all."""
    last = next((s for s in reversed(steps.values()) if s.keys() >= _ARRAYS), None)
    wells = cache(partial(_wells, steps, run.shape))

    def connections(name: str, own: Header) -> Array:
        cells = np.array(sorted(wells()[name].cells), np.int32).reshape(-1, 3)
        return own.array(ConnectionArray, shared(cells))

    def schedule(name: str, column: int, own: Header) -> Array:
        return own.array(ListedArray, shared(wells()[name].schedule[:, column]))

    series = partial(Header, ("time",), (len(steps),), "float32")
    for name in filter(None, _names(last, _items(last))) if last else ():
        connected = Header(SPACE, run.shape, "float32", "1", f"1 in the cells of well {name}")
        catalogue.add(f"CONNECTIONS:{name}", connected, partial(connections, name))
        for column, (control, quantity) in enumerate(CONTROLS.items()):
            target = series(unit_of(quantity, run.system), f"{control} target of well {name}")
            catalogue.add(f"TARGETS:{name}:{control}", target, partial(schedule, name, column))
        status = series("1", f"1 while well {name} is open")
        catalogue.add(f"OPEN:{name}", status, partial(schedule, name, -1))


def _items(records: Records) -> list[int]:
    return required(records, "INTEHEAD", header.DATE.stop, "INTE")[: header.DATE.stop].tolist()


def _names(records: Records, items: list[int]) -> list[str]:
    return _table(records, "ZWEL", items[header.WELLS], items[header.PER_ZWEL], 1)[:, 0].tolist()


def _table(records: Records, keyword: str, rows: int, width: int, least: int) -> np.ndarray:
    if rows <= 0:
        return np.empty((0, least))
    if width < least:
        raise damaged(records[keyword].path, f"its header does not describe {keyword}")
    size = rows * width
    return required(records, keyword, size)[:size].reshape(rows, width)


def _wells(steps: Steps, shape: Shape, flows: bool = False) -> dict[str, WellHistory]:
    """Their rates and factors are read only for `flows`."""
    wells: dict[str, WellHistory] = {}
    for step, records in enumerate(steps.values()):
        if not records.keys() >= _ARRAYS:
            continue
        items = _items(records)
        if not (count := len(names := _names(records, items))):
            continue
        integers = _table(records, "IWEL", count, items[header.PER_IWEL], _STATUS + 1)
        targets = _table(records, "SWEL", count, items[header.PER_SWEL], len(CONTROLS))
        targets = targets[:, : len(CONTROLS)]
        targets = np.where(np.abs(targets) < _NO_LIMIT, targets, 0)
        if integers.shape[1] > _HISTORY_CONTROL:  # history matching puts the simulated rate there
            targets[integers[:, _HISTORY_CONTROL] > 0, _RESV] = 0
        most = items[header.MOST_CONNECTIONS]
        links = _table(records, "ICON", count * most, items[header.PER_ICON], 4)[:, 3:0:-1] - 1
        rates, factors = np.zeros(count), np.zeros(len(links))
        if flows and records.keys() >= {"XWEL", "SCON"}:
            rates = -_table(records, "XWEL", count, items[header.PER_XWEL], 5)[:, _VOIDAGE]
            factors = _table(records, "SCON", count * most, items[header.PER_SCON], 1)[:, 0]
        for number, name in enumerate(names):
            if name not in wells:
                schedule = np.zeros((len(steps), len(CONTROLS) + 1), np.float32)
                wells[name] = WellHistory(schedule, np.zeros(len(steps)))
            well = wells[name]
            well.schedule[step] = (*targets[number], integers[number, _STATUS] > 0)
            cells = links[number * most :][: min(integers[number, _CONNECTIONS], most)]
            if ((cells < 0) | (cells >= shape)).any():
                raise damaged(records["ICON"].path, f"well {name} is connected outside the grid")
            well.cells.update(connected := [*map(tuple, cells.tolist())])
            own = zip(connected, factors[number * most :][:most].tolist(), strict=False)
            well.factors |= {cell: factor for cell, factor in own if factor > 0}
            if rate := rates[number]:
                well.rates[step], well.kind = rate, max(well.kind, int(integers[number, _KIND]))
                well.controls[int(integers[number, _CONTROL])] += 1
    return wells
