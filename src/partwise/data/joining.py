"""From headers to runs. Files with the same variables follow each other; others lie side by side.

Files side by side are matched by their runs' labels or, where some have none, by their order.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from partwise.data.files import PARAMETERS
from partwise.data.headers import Header, Wanted, check_count
from partwise.data.labels import natural, text
from partwise.errors import PartwiseError, listing


class Row(NamedTuple):
    header: Header
    number: int

    @property
    def sample(self) -> Any:
        return self.header.samples.values.flat[self.number] if self.header.samples else None


@dataclass
class Run:
    label: str
    sample: Any
    """Its label, as its coordinate holds it."""
    first: Header
    """The file of its first output, or else of its first input."""
    rows: dict[Wanted, Row] = field(default_factory=dict)
    fault: PartwiseError | None = None


def join(headers: Sequence[Header], wanted: Sequence[Wanted], spare_rows: bool) -> list[Run]:
    """The runs. With `spare_rows`, a table may hold others than those of the fields' files."""
    kinds = _kinds(headers, wanted)
    leading = min(
        kinds, key=lambda own: (kinds[own][0].header.optional and spare_rows, wanted.index(own[0]))
    )
    rows = kinds.pop(leading)
    check_count(rows[-1].header.file, len(rows))
    samples = [place if row.sample is None else row.sample for place, row in enumerate(rows)]
    runs = [Run(text(own), own, row.header) for own, row in zip(samples, rows, strict=True)]
    for run, row in zip(runs, rows, strict=True):
        _take(run, row, leading)
    strays: dict[str, Run] = {}
    for variables, others in kinds.items():
        matched = _matched(runs, others)
        for run, other in zip(runs, matched, strict=True):
            if other:
                _take(run, other, variables)
            else:
                run.fault = run.fault or _lacking(others[0], run.label, run.first)
        taken = {(id(row.header), row.number) for row in matched if row}
        for row in () if spare_rows else others:
            if (id(row.header), row.number) not in taken:
                fault = _lacking(rows[0], label := text(row.sample), row.header)
                strays[label] = Run(label, row.sample, row.header, fault=fault)
    return [*runs, *strays.values()]


def _kinds(
    headers: Sequence[Header], wanted: Sequence[Wanted]
) -> dict[tuple[Wanted, ...], list[Row]]:
    """The rows that hold each set of variables. A variable is taken from the first that has it."""
    held: dict[str, set[Wanted]] = {}
    for header in headers:
        held.setdefault(header.series, set()).update(header.found)
    listed = {
        own for series, found in held.items() if not series.endswith(PARAMETERS) for own in found
    }
    for series in held:  # ERT's files, which nobody named, give only what no other file does
        held[series] -= listed if series.endswith(PARAMETERS) else set()
    distinct = list(dict.fromkeys(map(frozenset, held.values())))
    widest = [own for own in distinct if not any(own < other for other in distinct)]
    widest.sort(key=lambda own: wanted[0] not in own)
    kinds: dict[frozenset[Wanted], list[Row]] = {own: [] for own in widest}
    for header in headers:
        # Among files of one kind, one without their variables is a run that lacks them.
        spare = header.optional or (len(widest) > 1 and not header.failure)
        if held[header.series] or not spare:
            kind = next(own for own in widest if held[header.series] <= own)
            kinds[kind] += (Row(header, number) for number in range(header.count))
    found, taken = {}, set[Wanted]()
    for kind, rows in kinds.items():
        if not rows:
            raise PartwiseError(f"{headers[0].file} holds no runs.\nCheck files and sample_dim.")
        if own := tuple(variable for variable in wanted if variable in kind - taken):
            found[own] = rows
        taken |= kind
    return found


def _take(run: Run, row: Row, variables: Sequence[Wanted]) -> None:
    header = row.header
    for variable in variables:
        run.rows[variable] = row
        if (found := header.found.get(variable, header.lacking.get(variable))) is None:
            name = variable if isinstance(variable, str) else variable.name_in_files(False)
            found = PartwiseError(f"{header.file} has no variable {name}.\nCorrect the data.")
        if isinstance(found, PartwiseError):
            run.fault = run.fault or header.failure or found


def _lacking(first: Row, label: str, holder: Header) -> PartwiseError:
    place = first.header.file + " and the like" * (first.header.count == 1)
    return PartwiseError(f"{place}: no run {label}, which {holder.file} has.\nCorrect the data.")


def _matched(runs: list[Run], rows: list[Row]) -> list[Row | None]:
    """Each run's row. Runs without labels take those of the rows."""
    first = rows[0].header
    if len(rows) == 1 and not first.counted and not first.samples:  # such as the cells' volumes
        return [rows[0]] * len(runs)
    ours, theirs = (
        list(_keys(run.label for run in runs)),
        list(_keys(text(row.sample) for row in rows)),
    )
    labelled = all(run.first.samples for run in runs), all(row.header.samples for row in rows)
    if all(labelled) or set(ours) == set(theirs):
        if not set(ours) & set(theirs):
            raise PartwiseError(
                f"{first.file} labels its runs {listing((text(row.sample) for row in rows), 4)}, "
                f"and {runs[0].first.file} {listing((run.label for run in runs), 4)}.\n"
                "Give them the same labels."
            )
        by_key = dict(zip(theirs, rows, strict=True))
        return [by_key.get(key) for key in ours]
    order = [natural(label) for label, _ in (theirs if labelled[1] else ours)]
    if len(rows) != len(runs) or order != sorted(order):
        raise PartwiseError(
            f"{first.file} has {len(rows):,} runs and {runs[0].first.file} has {len(runs):,}, and "
            f"{'their order is in doubt' if len(rows) == len(runs) else 'not both label them'}.\n"
            "Give both the same runs in rising order, or label them in both."
        )
    for run, row in zip(runs, rows, strict=True) if labelled[1] else ():
        run.label, run.sample = text(row.sample), row.sample
    return list(rows)


def _keys(labels: Iterator[str]) -> Iterator[tuple[str, int]]:
    """Each label without leading zeros, and how often it came before."""
    seen = Counter[str]()
    for label in labels:
        key = (label.lstrip("0") or "0") if label.isdigit() else label
        yield key, seen[key]
        seen[key] += 1
