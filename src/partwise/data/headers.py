"""What each source says of its runs and of the wanted variables, noted while it is open."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from partwise.data.arrays import Array
from partwise.data.collector import Collector
from partwise.data.grid import Coordinate
from partwise.data.labels import is_number, text
from partwise.data.sources import Source, plain_attrs, plain_coordinate
from partwise.errors import PartwiseError, listing
from partwise.schema.dataset import MOST_RUNS, Dataset

Wanted = Collector | str
"""A variable's collector, or the name of the variable that groups the runs."""


@dataclass
class Header:
    file: str
    series: str
    optional: bool
    count: int = 1
    samples: Coordinate | None = None
    """The runs' labels, if the source gives any. It has no dimension for a lone run."""
    counted: bool = False
    """Whether it has a dimension for runs."""
    table: bool = False
    guessed: bool = False
    found: dict[Wanted, int | list[str] | PartwiseError] = field(default_factory=dict)
    """Of each wanted variable that it holds: its piece, or each run's group, or its fault."""
    lacking: dict[Wanted, PartwiseError] = field(default_factory=dict)
    """Why it does not hold a variable, where the format can say."""
    failure: PartwiseError | None = None
    geometry: dict[str, tuple[Array, dict[str, object]]] = field(default_factory=dict)


def read_headers(
    source: Source, wanted: Sequence[Wanted], dataset: Dataset, test: bool
) -> Iterator[Header]:
    """One header or, where several dimensions count runs, one for each row of runs."""
    *outer_dims, sample_dim = dataset.sample_dims
    sizes = source.dataset.sizes
    outer_dims = [dim for dim in outer_dims if dim in sizes]
    count = sizes.get(sample_dim, 1)
    check_count(source.name, count * int(np.prod([sizes[dim] for dim in outer_dims], dtype=float)))
    for positions in itertools.product(*(range(sizes[dim]) for dim in outer_dims)):
        outer = dict(zip(outer_dims, positions, strict=True))
        header = Header(source.name, source.series, source.optional, count, failure=source.failure)
        header.samples = _samples(source, sample_dim, count, outer)
        header.table, header.guessed = source.table, source.guessed
        header.counted = sample_dim in sizes or bool(outer)
        for own in wanted:
            if source.key(name := own if isinstance(own, str) else own.name_in_files(test)) is None:
                if why := source.refusal(name):
                    header.lacking[own] = PartwiseError(why)
                continue
            try:
                if isinstance(own, str):
                    header.found[own] = _groups(source, own, sample_dim, count, outer)
                else:
                    header.found[own] = own.add(source, test, outer)
            except PartwiseError as error:
                header.found[own] = error
        for name in source.geometry:
            header.geometry[name] = (
                source.array(name),
                plain_attrs(source.dataset.variables[name].attrs),
            )
        yield header


def check_count(file: str, runs: int) -> None:
    if runs > MOST_RUNS:
        raise PartwiseError(
            f"{file} brings the runs to {runs:,}, past the limit of {MOST_RUNS:,}.\n"
            "Check sample_dim, or use fewer runs."
        )


def _samples(
    source: Source, sample_dim: str, count: int, outer: dict[str, int]
) -> Coordinate | None:
    """A source's labels: its coordinate, else what {sample} matched."""
    dataset = source.dataset
    if outer:
        prefix = "-".join(text(dataset[dim].values[place]) for dim, place in outer.items())
        own = dataset[sample_dim].values if sample_dim in dataset.dims else [source.label or 0]
        return Coordinate((sample_dim,), np.array([f"{prefix}-{text(v)}" for v in own]), {})
    if sample_dim in dataset.variables and dataset.variables[sample_dim].size == count:
        return plain_coordinate(dataset.variables[sample_dim])
    if source.label is None:
        return None
    label = int(source.label) if is_number(source.label) else source.label
    return Coordinate((sample_dim,), np.full(count, label), {})


def _groups(
    source: Source, name: str, sample_dim: str, count: int, outer: dict[str, int]
) -> list[str]:
    variable = source.variable(name)
    if set(variable.dims) - {sample_dim, *outer}:
        raise PartwiseError(
            f"{source.name}: group_by needs one value for each run, and {name} has the dimensions "
            f"({listing(variable.dims)}).\nChoose another variable."
        )
    values = source.values(name)[tuple(outer.get(str(dim), slice(None)) for dim in variable.dims)]
    return [text(value) for value in np.broadcast_to(values, count)]
