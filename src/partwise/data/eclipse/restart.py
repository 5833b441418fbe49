"""The report steps of restart files, and their times."""

from datetime import datetime, timedelta

import numpy as np

from partwise.data.eclipse import header
from partwise.data.eclipse.catalogue import TimeAxis
from partwise.data.eclipse.names import step_of
from partwise.data.eclipse.records import Records, damaged, of_main_grid, required, scan
from partwise.data.eclipse.series import KeywordSeries
from partwise.data.eclipse.steps import Steps, split_at
from partwise.data.eclipse.units import SYSTEMS


def restart_steps(path: str) -> Steps:
    steps: Steps = {}
    for group in split_at("SEQNUM", scan(path)):
        records = of_main_grid(group)
        number = step_of(path)
        if number is None:
            number = int(required(records or {"": group[0]}, "SEQNUM", kind="INTE")[0])
        if not {"INTEHEAD", "DOUBHEAD", "ENDSOL"} <= records.keys():
            raise damaged(path, f"report step {number} is not whole")
        if steps and number <= next(reversed(steps)):
            raise damaged(path, f"report step {number} follows step {next(reversed(steps))}")
        steps[number] = records
    return steps


def time_axis(steps: Steps, system: int) -> TimeAxis:
    heads = KeywordSeries.of([records["DOUBHEAD"] for records in steps.values()])
    if not heads.length:
        raise damaged(heads.path, "it has no whole DOUBHEAD")
    items = heads.read(range(len(steps)), 0, heads.length)
    days = items[:, 0]
    if SYSTEMS[system] == "LAB":  # the first item is in hours or in days, by the simulator
        dated = heads.length > header.DAY
        days = items[:, header.DAY] - items[:, header.START_DAY] if dated else days / 24
    if not (np.isfinite(days).all() and (np.diff(days) >= 0).all()):
        raise damaged(heads.path, "its report times do not rise")
    start = _start(next(iter(steps.values())), float(days[0]))
    return TimeAxis(tuple(days.tolist()), start, 0 in steps)


def date_text(date: datetime) -> str:
    return date.isoformat(" ", "seconds").removesuffix(" 00:00:00")


def _start(records: Records, days: float) -> str:
    """The date of the simulation's start, from a step's own date."""
    items = dict(enumerate(required(records, "INTEHEAD").tolist()))
    day, month, year = (items[n] for n in range(header.DATE.start, header.DATE.stop))
    hour, minute, microsecond = (
        max(items.get(n, 0), 0) for n in (header.HOUR, header.MINUTE, header.MICROSECOND)
    )
    clock = timedelta(hours=hour, minutes=minute, microseconds=microsecond)
    try:
        # Some simulators write no time of day, and others cut it to seconds.
        elapsed = timedelta(days if clock else int(days + 1e-6)) - timedelta(seconds=30)
        return date_text((datetime(year, month, day) + clock - elapsed).replace(second=0))
    except ValueError, OverflowError:
        raise damaged(records["INTEHEAD"].path, f"it has the date {day}/{month}/{year}") from None
