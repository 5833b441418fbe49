"""From headers to runs. Files with the same variables follow each other; others lie side by side.

`matching` pairs the runs of files that lie side by side.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from partwise.data.files import PARAMETERS
from partwise.data.headers import Header, Wanted, check_count
from partwise.data.labels import text
from partwise.data.matching import Row, is_lone, matched, names_of
from partwise.errors import PartwiseError

logger = logging.getLogger("partwise")


@dataclass
class Run:
    label: str
    sample: Any
    """Its label, as its coordinate holds it."""
    first: Header
    """The file of its first output, or else of its first input."""
    rows: dict[Wanted, Row] = field(default_factory=dict)
    fault: PartwiseError | None = None


def join(headers: Sequence[Header], wanted: Sequence[Wanted], predicting: bool) -> list[Run]:
    """The runs. When `predicting`, a table may hold further ones, and a lone run serves all."""
    kinds = _kinds(headers, wanted)

    def rank(kind: tuple[Wanted, ...]) -> tuple[bool, bool, int]:
        rows = kinds[kind]
        return (
            predicting and is_lone(rows),
            predicting and rows[0].header.optional,
            wanted.index(kind[0]),
        )

    main = kinds[min(kinds, key=lambda kind: rank(kind)[1:])]
    rows = kinds.pop(leading := min(kinds, key=rank))
    check_count(rows[-1].header.file, len(rows))
    samples = [place if row.sample is None else row.sample for place, row in enumerate(rows)]
    pairings = {}
    for kind, others in kinds.items():
        shared = is_lone(others) and (predicting or not others[0].header.counted)
        pairings[kind] = found = [others[0]] * len(rows) if shared else matched(rows, others)
        if rows[0].sample is None and all(row and row.sample is not None for row in found):
            samples = [row.sample for row in found if row]
    runs = [Run(text(own), own, row.header) for own, row in zip(samples, rows, strict=True)]
    for run, row in zip(runs, rows, strict=True):
        _take(run, row, leading)
        if main is not rows:  # a lone case's files serve every run
            run.first = replace(row.header, file=main[0].header.file)

    strays: dict[str, Run] = {}
    for kind, found in pairings.items():
        others = kinds[kind]
        for run, other in zip(runs, found, strict=True):
            if other:
                _take(run, other, kind)
            else:
                run.fault = run.fault or _lacking(others[0], run.label, run.first)
        taken = {(id(row.header), row.number) for row in found if row}
        spare = predicting and others[0].header.optional
        for row, label in () if spare else zip(others, names_of(others), strict=True):
            if (id(row.header), row.number) not in taken:
                fault = row.header.failure or _lacking(rows[0], label, row.header)
                strays[label] = Run(label, label, row.header, fault=fault)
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
            if header.counted and held[header.series] < kind:
                fuller = [own for own in headers if held[own.series] == kind]
                if header.optional or _repeats(header, fuller):
                    logger.warning(
                        f"{header.file} is not used: {fuller[0].file} has its variables, and more."
                    )
                    continue
            kinds[kind] += (Row(header, number) for number in range(header.count))
    found, taken = {}, set[Wanted]()
    for kind, rows in kinds.items():
        if not rows:
            raise PartwiseError(f"{headers[0].file} holds no runs.\nCheck files and sample_dim.")
        if len({row.header.file for row in rows}) > 1 and rows[0].header.guessed:
            raise PartwiseError(
                f"{rows[0].header.file} and the like may each hold one run or several.\nLabel "
                "single runs with {sample} in files, or set sample_dim: sample, or give dims."
            )
        if own := tuple(variable for variable in wanted if variable in kind - taken):
            found[own] = rows
        taken |= kind
    return found


def _repeats(header: Header, others: Sequence[Header]) -> bool:
    """Whether the others have all of its runs: by their labels or, without any, by their number."""
    ours, theirs = (
        [Row(own, number) for own in each for number in range(own.count)]
        for each in ([header], others)
    )
    if header.samples and all(own.samples for own in others):
        return set(names_of(ours)) <= set(names_of(theirs))
    return len(ours) == len(theirs)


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
