"""From sources to an ensemble: its runs, their labels, their groups and their fields."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from partwise.data.collector import Collector
from partwise.data.coordinates import coordinate_arrays, given_coordinates, with_coordinates
from partwise.data.ensemble import Ensemble
from partwise.data.field import Field
from partwise.data.grid import Coordinate
from partwise.data.headers import Header, Wanted, read_headers
from partwise.data.joining import Run, join
from partwise.data.labels import or_exclude
from partwise.data.sources import Source
from partwise.errors import PartwiseError, listing, suggestion
from partwise.schema.dataset import Dataset, Variable

TEST_PREFIX = "test-"


class BadRuns(PartwiseError):
    """Runs that cannot be used, all in one message. `rest` is the ensemble of the others."""

    def __init__(self, message: str, faults: Sequence[tuple[str, str]], rest: Ensemble) -> None:
        super().__init__(message)
        self.faults, self.rest = faults, rest


def gather(
    sources: Iterable[Source],
    dataset: Dataset,
    others: Mapping[str, Variable] | None = None,
    test_sources: Iterable[Source] | None = None,
) -> Ensemble:
    """The runs of all sources, less the excluded ones. `others` become the ensemble's `weights`."""
    roles = [
        [Collector(name, own, dataset) for name, own in role.items()]
        for role in (dataset.outputs, dataset.inputs, others or {})
    ]
    collectors = [collector for role in roles for collector in role]
    wanted: list[Wanted] = [*collectors, *filter(None, [dataset.group_by])]
    arrays: dict[str, np.ndarray] = {}
    runs = _runs(sources, wanted, dataset, False, arrays)
    tested = [] if test_sources is None else _runs(test_sources, wanted, dataset, True, arrays)
    for run in tested:
        run.label = run.sample = TEST_PREFIX + run.label
    runs = _not_excluded([*runs, *tested], dataset)
    for collector in collectors:
        sound = [run for run in runs if not run.fault]
        pieces = [_piece(run, collector) for run in sound]
        odd = dict(collector.mismatches(Counter(pieces))) if sound else {}
        for run, piece in zip(sound, pieces, strict=True):
            run.fault = odd.get(piece)
    if not (sound := [run for run in runs if not run.fault]):
        raise runs[0].fault or AssertionError

    def field(collector: Collector) -> Field:
        places = [(_piece(run, collector), run.rows[collector].number) for run in sound]
        return collector.field(np.array(places))

    outputs, inputs, weights = ([field(collector) for collector in role] for role in roles)
    given = given_coordinates(dataset, [*outputs, *inputs], arrays) if outputs else {}
    shown = given | (_geometry(sound[0].first) if outputs else {})
    ensemble = Ensemble(
        dataset.sample_dims[-1],
        _samples(sound, dataset.sample_dims[-1]),
        tuple(run.label for run in sound),
        tuple(run.first.file for run in sound),
        tuple(_group(run, dataset.group_by) for run in sound),
        {own.name: own for own in inputs},
        {own.name: with_coordinates(own, shown) for own in outputs},
        {own.name: own for own in weights},
        tuple(run.label for run in tested if not run.fault and run.label not in dataset.exclude),
    )
    if len(sound) < len(runs):
        _refuse(runs, dataset, ensemble)
    return ensemble


def _runs(
    sources: Iterable[Source],
    wanted: list[Wanted],
    dataset: Dataset,
    test: bool,
    arrays: dict[str, np.ndarray],
) -> list[Run]:
    """This also notes the `arrays` that hold coordinates."""
    headers: list[Header] = []
    names: dict[str, list[str]] = {}
    for source in sources:
        own = list(read_headers(source, wanted, dataset, test))
        for name in (name for name in coordinate_arrays(dataset) if source.key(name)):
            values = np.array(source.values(name))
            if arrays.setdefault(name, values) is values:
                own = [replace(header, optional=not header.found) for header in own]
            elif not _same(values, arrays[name]) and name not in dataset.coords.get(
                dataset.time_dim or "", ()
            ):
                fault = PartwiseError(
                    f"{source.name} has another {name} than the first file.\nCorrect the data."
                )
                own = [replace(header, found=dict.fromkeys(header.found, fault)) for header in own]
        if not names.get(source.series):
            names[source.series] = source.names
        headers += own
    held = {variable for header in headers for variable in header.found}
    lacking = [v if isinstance(v, str) else v.name_in_files(test) for v in wanted if v not in held]
    if lacking := lacking + [name for name in coordinate_arrays(dataset) if name not in arrays]:
        failure = next((h.failure for h in headers if h.failure and not names[h.series]), None)
        reasons = (why for header in headers for v, why in header.lacking.items() if v not in held)
        failure = failure or next(reasons, None)
        files = listing({header.series: header.file for header in headers[::-1]}.values(), 3)
        hint = suggestion(lacking[0], dict.fromkeys(name for own in names.values() for name in own))
        hint += " Name the test runs' variable with test_from." * test
        raise failure or PartwiseError(f"{files} has no variable {lacking[0]}.\n{hint}")
    return join(headers, wanted, predicting=not dataset.outputs)


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, 1e-6, 0, equal_nan=True)


def _not_excluded(runs: list[Run], dataset: Dataset) -> list[Run]:
    labels, excluded = dict.fromkeys(run.label for run in runs), set(dataset.exclude)
    if not (kept := [run for run in runs if run.label not in excluded]):
        raise PartwiseError("There are no runs.\nCheck files, sample_dim and exclude.")
    if unknown := [label for label in dataset.exclude if label not in labels]:
        raise PartwiseError(
            f"{kept[0].first.file}: exclude names {listing(unknown)}, which no run is labelled.\n"
            f"The labels are {listing(labels)}. Quote those with leading zeros."
        )
    return kept


def _piece(run: Run, collector: Collector) -> int:
    piece = run.rows[collector].header.found[collector]
    assert isinstance(piece, int)
    return piece


def _group(run: Run, name: str | None) -> str:
    if name is None:
        return ""
    header, number = run.rows[name]
    groups = header.found[name]
    assert isinstance(groups, list)
    return groups[number]


def _geometry(header: Header) -> dict[str, Coordinate]:
    return {
        name: Coordinate(array.dims, np.array(array.read({}, array.dims)), attrs)
        for name, (array, attrs) in header.geometry.items()
    }


def _samples(runs: list[Run], sample_dim: str) -> Coordinate | None:
    first = runs[0].first
    attrs = first.samples.attrs if first.samples else {}
    if len(runs) == 1 and not first.counted and not (first.samples and first.samples.dims):
        return first.samples and Coordinate((), np.array(runs[0].sample), attrs)
    return Coordinate((sample_dim,), np.array([run.sample for run in runs]), attrs)


def _refuse(runs: list[Run], dataset: Dataset, rest: Ensemble) -> None:
    faults = [(run.label, *str(run.fault).partition("\n")[::2]) for run in runs if run.fault]
    lines = listing(dict.fromkeys(line for _, line, _ in faults), 20, "\n")
    remedies = {remedy.removesuffix(".") for *_, remedy in faults}
    remedy = remedies.pop() if len(remedies) == 1 else "Correct the data"
    labels = [label for label, *_ in faults]
    remedy += f", {or_exclude(dataset.exclude, labels)}" if dataset.outputs else "."
    raise BadRuns(f"{lines}\n{remedy}", [fault[:2] for fault in faults], rest)
