"""From headers to an ensemble: its runs, their labels and their groups."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from partwise.config.data_schema import MOST_RUNS, Dataset, Variable
from partwise.data import guessing
from partwise.data.checks import check_inputs
from partwise.data.collector import Collector
from partwise.data.ensemble import Ensemble, Index
from partwise.data.grid import Coordinate
from partwise.data.labels import is_number, or_exclude, text
from partwise.data.sources import Source, plain_coordinate
from partwise.data.split import split_runs
from partwise.errors import PartwiseError, listing, suggestion


@dataclass(frozen=True)
class _Run:
    label: str
    file: str
    group: str
    piece: int
    row: int


def index_dataset(
    sources: Iterable[Source],
    dataset: Dataset,
    seed: int,
    train_runs: int | None = None,
    weights: Iterable[str] = (),
) -> Index:
    """Read the headers, split the runs and check the inputs."""
    ensemble = gather(sources, dataset, weights)
    for field in (*ensemble.inputs.values(), *ensemble.outputs.values()):
        if len(field.pieces) == 1 and ensemble.sample_dim not in field.pieces[0].values.dims:
            counted = len(ensemble.labels) > 1
            remedy = (
                "Leave it out" if counted else "Set sample_dim to one of them, or give more files"
            )
            raise PartwiseError(
                f"{ensemble.files[0]}: {field.name} has no dimension that counts runs, only "
                f"({listing(field.grid.sizes)}).\n{remedy}."
            )
    dims = {dim for field in ensemble.outputs.values() for dim in field.pieces[0].values.dims}
    if not dataset.sample_dim and (likely := guessing.named_sample_dim(sorted(dims - {"sample"}))):
        raise PartwiseError(
            f"{ensemble.files[0]} has a dimension {likely}, which seems to count runs.\n"
            f"Set sample_dim: {likely} or, if each file is one run, sample_dim: sample."
        )
    if dataset.time_dim and dataset.time_dim not in (others := dims - {ensemble.sample_dim}):
        hint = suggestion(dataset.time_dim, sorted(others))
        raise PartwiseError(
            f"{ensemble.files[0]}: no output has the time_dim {dataset.time_dim}.\n{hint}"
        )
    if dataset.group_by and (
        lost := [n for n, group in enumerate(ensemble.groups) if group in ("nan", "")]
    ):
        labels = [ensemble.labels[run] for run in lost]
        raise PartwiseError(
            f"{ensemble.files[lost[0]]}: {dataset.group_by} is missing in {ensemble.sample_dim} "
            f"{listing(labels)}.\nCorrect the data, {or_exclude(dataset.exclude, labels)}"
        )
    index = Index(dataset, ensemble, split_runs(ensemble, dataset, seed, train_runs))
    check_inputs(index)
    return index


def gather(sources: Iterable[Source], dataset: Dataset, weights: Iterable[str] = ()) -> Ensemble:
    """The runs of all sources, less the excluded ones."""
    sample_dim = dataset.sample_dim or "sample"
    roles = (
        [Collector(name, own, sample_dim) for name, own in dataset.inputs.items()],
        [
            Collector(name, own, sample_dim, dataset.time_dim)
            for name, own in dataset.outputs.items()
        ],
        [Collector(name, Variable(), sample_dim) for name in weights],
    )
    collectors = [collector for role in roles for collector in role]
    samples: list[Coordinate] = []
    runs: list[_Run] = []
    seen: list[str] = []
    for source in sources:
        own = _samples(source, sample_dim, len(seen))
        labels = [text(value) for value in own.values.flat]
        seen += labels
        if rows := [row for row, label in enumerate(labels) if label not in dataset.exclude]:
            for collector in collectors:
                collector.add(source)
            groups = _group_values(source, dataset.group_by, sample_dim, len(labels))
            runs += [_Run(labels[r], source.name, groups[r], len(samples), r) for r in rows]
            samples.append(replace(own, values=own.values.reshape(-1)[rows]))

    if not runs:
        raise PartwiseError("There are no runs.\nCheck files, sample_dim and exclude.")
    if unknown := [label for label in dataset.exclude if label not in seen]:
        raise PartwiseError(
            f"{runs[0].file}: exclude names {listing(unknown)}, which no run is labelled.\n"
            f"The labels are {listing(seen)}. Quote those with leading zeros."
        )
    if odd := dict(sorted(pair for collector in collectors for pair in collector.mismatches())):
        files = {run.piece: run.file for run in runs}
        lines = listing((f"{files[piece]}: {what}." for piece, what in odd.items()), 20, "\n")
        labels = [run.label for run in runs if run.piece in odd]
        remedy = f", {or_exclude(dataset.exclude, labels)}" if dataset.outputs else "."
        raise PartwiseError(f"{lines}\nCorrect the data{remedy}")

    values = np.concatenate([own.values for own in samples])
    coordinate: Coordinate | None = Coordinate((sample_dim,), values, samples[0].attrs)
    if len(runs) == 1 and not samples[0].dims:
        named = sample_dim in source.dataset.variables
        coordinate = Coordinate((), values.reshape(()), samples[0].attrs) if named else None
    places = np.array([(run.piece, run.row) for run in runs])
    return Ensemble(
        sample_dim,
        coordinate,
        tuple(run.label for run in runs),
        tuple(run.file for run in runs),
        tuple(run.group for run in runs),
        *({collector.name: collector.field(places) for collector in role} for role in roles),
    )


def _samples(source: Source, sample_dim: str, earlier: int) -> Coordinate:
    """A source's labels: its coordinate, else what {sample} matched, else positions from 0."""
    dataset = source.dataset
    count = dataset.sizes.get(sample_dim, 1)
    if earlier + count > MOST_RUNS:
        raise PartwiseError(
            f"{source.name} brings the runs to {earlier + count:,}, past the limit of "
            f"{MOST_RUNS:,}.\nCheck sample_dim, or use fewer runs."
        )
    if sample_dim in dataset.variables and dataset[sample_dim].size == count:
        return plain_coordinate(dataset[sample_dim].variable)
    if source.label is not None:
        number = is_number(source.label)
        return Coordinate(
            (sample_dim,), np.full(count, int(source.label) if number else source.label), {}
        )
    dims = (sample_dim,) if sample_dim in dataset.dims else ()
    return Coordinate(dims, np.arange(earlier, earlier + count), {})


def _group_values(source: Source, name: str | None, sample_dim: str, count: int) -> list[str]:
    if name is None:
        return [""] * count
    variable = source.variable(name)
    if set(variable.dims) - {sample_dim}:
        raise PartwiseError(
            f"{source.name}: group_by needs one value for each run, and {name} has the dimensions "
            f"({listing(variable.dims)}).\nChoose another variable."
        )
    return [text(value) for value in np.broadcast_to(variable.values, count)]
