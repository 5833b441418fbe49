"""From a data set's description to its index: gathered, checked and split."""

from collections.abc import Iterable
from dataclasses import replace

from partwise.data import guessing
from partwise.data.checks import check_inputs, refuse_with_values
from partwise.data.ensemble import Ensemble, Index
from partwise.data.files import find_files
from partwise.data.formats.naming import Naming
from partwise.data.formats.opening import open_files
from partwise.data.gathering import BadRuns, gather
from partwise.data.labels import or_exclude
from partwise.data.sources import Source
from partwise.data.split import split_runs
from partwise.data.variations import note_unlisted, spread_out
from partwise.errors import PartwiseError, listing, suggestion
from partwise.schema.dataset import Dataset, Variable


def index_files(
    dataset: Dataset, seed: int, train_runs: int | None = None, weights: Iterable[str] = ()
) -> Index:
    """`index_dataset` for the files that the data set names."""
    files, naming = find_files(dataset.files), Naming.of(dataset, weights)
    tested = None
    if dataset.has_own_test_runs:
        own = find_files(dataset.test_files) or files
        tested = open_files(own, Naming.of(dataset, weights, test=True))
    index = index_dataset(open_files(files, naming), dataset, seed, train_runs, weights, tested)
    note_unlisted(open_files(spread_out(files), naming), dataset)
    return index


def index_dataset(
    sources: Iterable[Source],
    dataset: Dataset,
    seed: int,
    train_runs: int | None = None,
    weights: Iterable[str] = (),
    test_sources: Iterable[Source] | None = None,
) -> Index:
    """Read the headers, split the runs and check the inputs."""
    try:
        ensemble = gather(sources, dataset, dict.fromkeys(weights, Variable()), test_sources)
    except BadRuns as error:
        refuse_with_values(error.rest, dataset, error.faults)
        raise
    _check_dimensions(ensemble, dataset)
    if dataset.group_by and (
        lost := [n for n, group in enumerate(ensemble.groups) if group in ("nan", "")]
    ):
        labels = [ensemble.labels[run] for run in lost]
        raise PartwiseError(
            f"{ensemble.files[lost[0]]}: {dataset.group_by} is missing in {ensemble.sample_dim} "
            f"{listing(labels)}.\nCorrect the data, {or_exclude(dataset.exclude, labels)}"
        )
    split = dataset if test_sources is None else replace(dataset, test=ensemble.tested)
    index = Index(dataset, ensemble, split_runs(ensemble, split, seed, train_runs))
    check_inputs(index)
    return index


def _check_dimensions(ensemble: Ensemble, dataset: Dataset) -> None:
    for field in (*ensemble.inputs.values(), *ensemble.outputs.values()):
        piece = field.pieces[0]
        if len(field.pieces) == 1 and ensemble.sample_dim not in piece.values.dims:
            counted = len(ensemble.labels) > 1
            remedy = (
                "Leave it out" if counted else "Set sample_dim to one of them, or give more files"
            )
            raise PartwiseError(
                f"{piece.file}: {field.name} has no dimension that counts runs, only "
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
