"""Made-up ECLIPSE cases, written with resfo."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import resfo

CONTROLS = ["ORAT", "WRAT", "GRAT", "LRAT", "RESV", "THP", "BHP"]
START = datetime(2020, 1, 1)


def write_case(
    base,
    init=None,
    restart=None,
    *,
    shape=None,
    actnum=None,
    days=None,
    first_step=0,
    unified=True,
    text=False,
    summary=None,
    wells=None,
    field_units=False,
    cell=(50.0, 40.0, 2.0),
    top=1000.0,
    mapaxes=None,
    egrid=True,
):
    """Write a case's files, and return its base name as text.

    init: {keyword: (z, y, x) values}; PORV is added. None writes no INIT file.
    restart: {keyword: (time, z, y, x) values}. The first is step `first_step`; 0 is the initial
        state. A step of None leaves the keyword out of it.
    days: the steps' times. Default: 30 days for each step's number.
    summary: {"FOPR" | "WBHP:INJ" | "BPR:1,2,3" | "RPR:1" | "CGIR:INJ:1,2,3": values at the
        report steps after step 0}. A ministep with other values precedes each.
    wells: {name: {"cells": [(z, y, x), ...], "GRAT": a target or one for each step, ...}}.
    cell: the cells' size along x, y and z. top: the top's depth, a number or (y, x).
    """
    base, restart = Path(base), restart or {}
    base.parent.mkdir(parents=True, exist_ok=True)
    known = [actnum, *(init or {}).values(), *(values[-1] for values in restart.values())]
    shape = shape or next((np.shape(v) for v in known if np.ndim(v) == 3), (1, 1, 1))
    active = np.ones(shape, bool) if actnum is None else np.asarray(actnum) > 0

    def write(extension, text_extension, records):
        resfo.write(
            f"{base}.{text_extension if text else extension}",
            [(keyword.ljust(8), values) for keyword, values in records],
            resfo.Format.FORMATTED if text else resfo.Format.UNFORMATTED,
        )

    def packed(values):
        values = np.broadcast_to(values, shape)[active]
        return values.astype("i4" if values.dtype.kind in "iub" else "f4")

    if egrid:
        write("EGRID", "FEGRID", _grid(active, cell, top, mapaxes, field_units))
    if init is not None:
        porv = np.where(active, init.get("PORV", np.prod(cell) * init.get("PORO", 0.2)), 0)
        own = [(keyword, packed(values)) for keyword, values in init.items() if keyword != "PORV"]
        head = _head(active, 0, field_units, {})
        write("INIT", "FINIT", [*head, ("PORV", porv.astype("f4").ravel()), *own])

    count = len(next(iter(restart.values()), ()))
    if not restart and summary:
        count = len(next(iter(summary.values()))) + (first_step == 0)
    numbers = range(first_step, first_step + count)
    days = [30.0 * number for number in numbers] if days is None else list(days)
    steps = {}
    for step, number in enumerate(numbers if restart else ()):
        own = (wells or {}) if number else {}
        fields = [(key, packed(v[step])) for key, v in restart.items() if v[step] is not None]
        steps[number] = [
            *_head(active, days[step], field_units, own),
            *(_wells(own, step, count) if own else ()),
            ("STARTSOL", resfo.MESS),
            *fields,
            ("ENDSOL", resfo.MESS),
        ]
    if steps and unified:
        write("UNRST", "FUNRST", [r for n, s in steps.items() for r in [("SEQNUM", _i([n])), *s]])
    for number, records in () if unified else steps.items():
        write(f"X{number:04d}", f"F{number:04d}", records)

    if summary:
        write("SMSPEC", "FSMSPEC", _vectors(summary, shape, field_units))
        table = np.column_stack([days[first_step == 0 :], *summary.values()]).astype("f4")
        reports = [
            [
                ("SEQHDR", _i([0])),
                *[("MINISTEP", _i([2 * n])), ("PARAMS", row - np.float32(0.5))],
                *[("MINISTEP", _i([2 * n + 1])), ("PARAMS", row)],
            ]
            for n, row in enumerate(table)
        ]
        if unified:
            write("UNSMRY", "FUNSMRY", [record for records in reports for record in records])
        for number, records in () if unified else enumerate(reports, max(first_step, 1)):
            write(f"S{number:04d}", f"A{number:04d}", records)
    return str(base)


def _i(values):
    return np.array(values, "i4")


def _words(words):
    return np.array([word.ljust(8) for word in words], "S8")


def _items(size, known):
    items = np.zeros(size, "i4")
    items[list(known)] = list(known.values())
    return items


def _grid(active, cell, top, mapaxes, field_units):
    nz, ny, nx = active.shape
    y, x = np.meshgrid(np.arange(ny + 1) * cell[1], np.arange(nx + 1) * cell[0], indexing="ij")
    coord = np.stack([x, y, 0 * x, x, y, 0 * x + 5000], axis=-1)
    levels = (np.arange(nz)[:, None] + [0, 1]).ravel() * cell[2]
    zcorn = levels[:, None, None] + np.broadcast_to(top, (ny, nx)).repeat(2, 0).repeat(2, 1)
    return [
        ("FILEHEAD", _items(100, {0: 3, 1: 2007, 6: 1})),
        *([("MAPAXES", np.array(mapaxes, "f4"))] if mapaxes else []),
        ("GRIDUNIT", _words(["FEET" if field_units else "METRES", ""])),
        ("GRIDHEAD", _items(100, {0: 1, 1: nx, 2: ny, 3: nz, 24: 1, 25: 1})),
        ("COORD", coord.astype("f4").ravel()),
        ("ZCORN", zcorn.astype("f4").ravel()),
        ("ACTNUM", active.astype("i4").ravel()),
        ("ENDGRID", _i([])),
    ]


def _head(active, days, field_units, wells):
    (nz, ny, nx), date = active.shape, START + timedelta(float(days))
    most = max((len(well["cells"]) for well in wells.values()), default=0)
    items = {2: 1 + field_units, 8: nx, 9: ny, 10: nz, 11: active.sum(), 14: 7, 94: 100}
    items |= {16: len(wells), 17: most, 24: 155, 25: 122, 27: 3, 32: 25}
    items |= {64: date.day, 65: date.month, 66: date.year, 206: date.hour, 207: date.minute}
    return [
        ("INTEHEAD", _items(411, items)),
        ("LOGIHEAD", np.zeros(121, bool)),
        ("DOUBHEAD", np.array([days, *[0] * 228], "f8")),
    ]


def _wells(wells, step, steps):
    most = max(len(well["cells"]) for well in wells.values())
    iwel, swel = np.zeros((len(wells), 155), "i4"), np.full((len(wells), 122), 1e20, "f4")
    icon = np.zeros((len(wells), most, 25), "i4")
    for number, well in enumerate(wells.values()):
        iwel[number, [4, 10]] = len(well["cells"]), 1
        icon[number, : len(well["cells"]), 1:4] = np.array(well["cells"])[:, ::-1] + 1
        for control in well.keys() - {"cells"}:
            swel[number, CONTROLS.index(control)] = np.broadcast_to(well[control], steps)[step]
    names = _words([word for name in wells for word in (name, "", "")])
    return [("IWEL", iwel.ravel()), ("SWEL", swel.ravel()), ("ZWEL", names), ("ICON", icon.ravel())]


def _vectors(summary, shape, field_units):
    rows = [("TIME", ":+:+:+:+", 0, "DAYS")]
    for key in summary:
        keyword, *parts = key.split(":")
        name, number = ":+:+:+:+", 0
        for part in parts:
            if "," in part:
                cell = [int(position) - 1 for position in part.split(",")[::-1]]
                number = np.ravel_multi_index(cell, shape) + 1
            elif part.isdigit():
                number = int(part)
            else:
                name = part
        units = ("PSIA", "STB/DAY") if field_units else ("BARSA", "SM3/DAY")
        rows.append((keyword, name, number, units[keyword[1:] not in ("BHP", "PR")]))
    keywords, names, numbers, units = zip(*rows, strict=True)
    return [
        ("DIMENS", _i([len(rows), *shape[::-1], 0, -1])),
        ("KEYWORDS", _words(keywords)),
        ("WGNAMES", _words(names)),
        ("NUMS", _i(numbers)),
        ("UNITS", _words(units)),
        ("STARTDAT", _i([START.day, START.month, START.year, 0, 0, 0])),
    ]
