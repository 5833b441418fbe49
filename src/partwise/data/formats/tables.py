"""Scalars of each run: a CSV table, or ERT's parameters.txt files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr

from partwise.data import guessing
from partwise.data.arrays import Array, ListedArray
from partwise.data.files import PARAMETERS, File
from partwise.data.formats.numbers import Cell, decimal_mark, is_blank, is_numeral, numbers
from partwise.data.labels import is_number
from partwise.data.sources import Source
from partwise.errors import PartwiseError
from partwise.schema.dataset import MOST_RUNS

_MOST_BYTES = 1 << 28
_SEPARATORS = ("\t", ";", "|", ",", " ")  # where several fit, a comma is a decimal mark
_SAMPLED_LINES = 200
_FEWEST_COUNTED = 12  # runs; fewer whole numbers in a row may be an input's levels
_RUN_WORD = re.compile(
    r"\b(real(i[sz]ation)?|sample|member|run|sim(ulation)?|case|model|scenario|ens(emble)?|iens)\b"
)
_INDEX = re.compile(r"|#|id|label|name|index|no|nr|unnamed: 0")
_UNIT = re.compile(
    r"|-|%|\[.*\]|\(.*\)|.+/.+|mD|frac(tion)?|bar|psia?|[kM]?Pa|k?m[23]?|ft|days?|°?[CK]"
)

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    columns: dict[str, list[Cell]]
    labels: list[str] | None


def table_source(
    files: Sequence[File], sample_dim: str, exclude: Sequence[str] = (), wanted: Iterable[str] = ()
) -> Source:
    """One table of all runs, or a file for each run."""
    first = files[0]
    if single := first.format == "table" and first.label is None:
        name, table = first.path, _labelled(read_table(first.path), sample_dim, wanted)
    else:
        rows = [{} if file.label in exclude else _one_run(file) for file in files]
        keys = dict.fromkeys(key for row in rows for key in row)
        columns = {
            key: [row.get(key, Cell("", file.path)) for row, file in zip(rows, files, strict=True)]
            for key in keys
        }
        labels = None if first.label is None else [file.label or "" for file in files]
        name = first.path if len(files) == 1 else f"{first.path} and the like"
        table = Table(columns, labels)
    for row, label in enumerate(table.labels or ()):
        for column in table.columns.values() if label in exclude else ():
            column[row] = column[row]._replace(text="")
    mark = decimal_mark(cell for column in table.columns.values() for cell in column)

    def reader(key: str) -> Array:
        values = numbers(key, table.columns[key], mark)
        return ListedArray((sample_dim,), values.shape, values.dtype.str, (), (), values)

    def header(column: list[Cell]) -> np.ndarray:
        texts = ["" if is_blank(cell.text) else cell.text for cell in column]
        numerals = sum(map(is_numeral, texts))
        return (
            np.zeros(len(texts))
            if numerals >= sum(map(bool, texts)) - numerals
            else np.array(texts)
        )

    dataset = xr.Dataset({key: (sample_dim, header(own)) for key, own in table.columns.items()})
    if table.labels is not None:
        numbered = all(map(is_number, table.labels))
        dataset.coords[sample_dim] = np.array(table.labels).astype(int if numbered else str)
    causes: dict[str, tuple[str, ...]] = dict.fromkeys(table.columns, ())
    for key in table.columns:  # ERT writes each log-distributed parameter twice
        if (logarithm := f"LOG10_{key}") in causes:
            causes[key], causes[logarithm] = (logarithm,), (key,)
    return Source(name, dataset, reader=reader, causes=causes, caseless=True, table=single)


def _text(path: str) -> str:
    if (size := Path(path).stat().st_size) > _MOST_BYTES:
        raise PartwiseError(
            f"{path} has {size:,} bytes, and the limit for a table is {_MOST_BYTES:,}.\n"
            "Keep fields in netCDF or .npy files."
        )
    text = Path(path).read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        raise PartwiseError(f"{path} is not UTF-8 text.\nSave it as CSV, in UTF-8.")
    return text


def _one_run(file: File) -> dict[str, Cell]:
    if file.format == "table":
        columns = read_table(file.path)
        if any(len(column) != 1 for column in columns.values()):
            raise PartwiseError(
                f"{file.path} has several rows, and is one run's file.\n"
                "Give one row of scalars, or one table with a row for each run."
            )
        return {key: column[0] for key, column in columns.items()}
    found: dict[str, Cell] = {}
    for number, line in enumerate(_text(file.path).splitlines(), 1):
        if not (line := line.strip()) or line.startswith(("#", "--")):
            continue
        place = f"{file.path}, line {number}"
        if not (match := re.fullmatch(r"([^\s=,;]+)(?:[\s=]+(.*))?", line)):
            raise PartwiseError(
                f"{place} is not a name and a value, as in ERT's {PARAMETERS}.\n"
                "Correct it or, if the file is a table, name it .csv."
            )
        cell = Cell((match[2] or "").strip("\"'"), place)
        if found.setdefault(match[1], cell).text != cell.text:
            raise PartwiseError(f"{place} gives {match[1]} a second value.\nKeep one.")
    return found


def read_table(path: str) -> dict[str, list[Cell]]:
    """The columns under the header. Titles, comments and empty rows are passed over."""
    text = _text(path)
    sample = "\n".join(text.splitlines()[:_SAMPLED_LINES])
    try:
        rows = _rows(text, max(_SEPARATORS, key=lambda own: _fit(_rows(sample, own))))
    except csv.Error as error:
        raise PartwiseError(f"{path} cannot be read as CSV ({error}).\nCheck its quotes.") from None
    start = _header(rows)
    if start is None or not 0 < len(rows) - start - 1 <= MOST_RUNS:
        raise PartwiseError(
            f"{path} needs a row of names, and then a row for each of up to {MOST_RUNS:,} runs.\n"
            "Name each column in its first row."
        )
    names = [name.lstrip("# ") for name in rows[start][1]]
    below = rows[start + 1 + _is_units(rows[start + 1][1]) :]
    body = [(number, cells) for number, cells in below if not cells[0].startswith(("#", "```"))]
    unnamed = text.splitlines()[rows[start][0] - 1].rstrip(' "').endswith(_SEPARATORS[:-1])
    body = [(number, cells) for number, cells in body if cells != rows[start][1]]
    if body and all(len(cells) == len(names) + 1 for _, cells in body) and names[0] and not unnamed:
        names = ["", *names]  # R leaves the rows' names without a heading
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise PartwiseError(f"{path} has two columns named {twice[0]}.\nRename one.")
    columns: dict[str, list[Cell]] = {name: [] for n, name in enumerate(names) if name or not n}
    for number, cells in body:
        if len(cells) > len(names):
            raise PartwiseError(
                f"{path}, line {number} has {len(cells)} cells, and there are {len(names)} names.\n"
                "Name every column, and quote text that holds the separator."
            )
        for place, name in enumerate(names):
            if name or not place:
                cell = cells[place] if place < len(cells) else ""
                columns[name].append(Cell(cell, f"{path}, line {number}"))
    return {name: own for name, own in columns.items() if name or any(c.text for c in own)}


def _rows(text: str, separator: str) -> list[Row]:
    """The rows that hold anything, with their lines' numbers and without empty ends."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = []
    for row in reader:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append((reader.line_num, cells))
    return rows


def _width(rows: list[Row]) -> int:
    """The commonest number of cells. Of two, a title's is the lower."""
    counts = Counter(len(cells) for _, cells in rows)
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _header(rows: list[Row]) -> int | None:
    """The row of names: the last of the fullest rows above the first with a number."""
    width = _width(rows)
    first = next(
        (
            n
            for n, (_, cells) in enumerate(rows)
            if len(cells) >= width and any(map(is_numeral, cells))
        ),
        1,
    )
    above = {n: sum(map(bool, cells)) for n, (_, cells) in enumerate(rows[:first])}
    if first > 1 and _is_units(rows[first - 1][1]):
        del above[first - 1]
    best = max(above, key=lambda n: (above[n], n), default=None)
    return best if best is not None and len(rows[best][1]) >= width - 1 else None


def _is_units(cells: list[str]) -> bool:
    """Whether a row is one of units, under the names."""
    units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
    return 2 * units > len(cells) and not any(map(is_numeral, cells))


def _fit(rows: list[Row]) -> tuple[bool, bool, int]:
    """How well a separator reads a table: names over columns, and then numbers in them."""
    start, width = _header(rows), _width(rows)
    if start is None:
        return False, False, 0
    numerals = sum(is_numeral(cell) for _, cells in rows[start:] for cell in cells)
    return (
        len(rows[start][1]) > 1 and width > 1 and numerals > 0,
        len(rows[start][1]) >= width,
        numerals,
    )


def _labelled(columns: dict[str, list[Cell]], sample_dim: str, wanted: Iterable[str]) -> Table:
    """The runs' labels are known by their column's name, or are words or counts in the first."""
    first = next(iter(columns))

    def is_label(name: str) -> bool:
        texts = [re.sub(r"[.,]0+$", "", cell.text) for cell in columns[name]]
        counts = all(text.isdigit() or not is_numeral(text) for text in texts)
        return counts and len(set(texts)) == len(texts)

    exact = [name for name in columns if name.casefold() == sample_dim.casefold()]
    worded = [name for name in columns if _RUN_WORD.search(name.casefold().replace("_", " "))]
    worded += [first] * bool(_INDEX.fullmatch(first.casefold()))
    certain = [name for name in worded if guessing.named_sample_dim([name]) and name == first]
    firsts = {cell.text for cell in columns[first]}
    counted = (
        {str(n + start) for n in range(max(len(firsts), _FEWEST_COUNTED))} for start in (0, 1)
    )
    asked = first.casefold() in map(str.casefold, wanted)
    words = not any(map(is_numeral, firsts)) or (firsts in counted and not asked)
    choices = [*exact, *filter(is_label, [*worded, *[first] * words]), *certain]
    name = next(iter(choices), None)
    if name is None:
        return Table(columns, None)
    if blank := [cell for cell in columns[name] if not cell.text]:
        raise PartwiseError(f"{blank[0].place} has no label under {name}.\nFill it in.")
    labels = [re.sub(r"^(\d+)[.,]0+$", r"\1", cell.text) for cell in columns[name]]
    return Table({key: own for key, own in columns.items() if key not in (name, "")}, labels)
