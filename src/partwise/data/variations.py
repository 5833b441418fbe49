"""What differs between runs and is not an input, which no surrogate could then account for."""

import hashlib
import logging
import math
from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np

from partwise.data import guessing
from partwise.data.files import File
from partwise.data.sources import Source, masked
from partwise.data.tiles import spread_evenly
from partwise.errors import PartwiseError, listing
from partwise.schema.dataset import Dataset

logger = logging.getLogger("partwise")

_MOST_VALUES = 1 << 27  # what all reads together may cost: about a second
_READ_VALUES = 1 << 17  # what starting a read costs
_FEWEST_SOURCES = 4

Causes = Mapping[str, tuple[str, ...]]


def spread_out(files: Sequence[File]) -> list[File]:
    """The files in an order of which each beginning is spread over all runs. Tables come first."""
    tables = [file for file in files if file.format in ("table", "parameters")]
    others = [file for file in files if file.format not in ("table", "parameters")]
    golden = (math.sqrt(5) - 1) / 2
    places = np.argsort((np.arange(len(others)) * golden) % 1, kind="stable")
    order = np.argsort(places)  # the nth is near n times the golden ratio, around the list
    return tables + [
        others[place] for place in dict.fromkeys([0, len(others) - 1, *order]) if others
    ]


def note_unlisted(sources: Iterable[Source], dataset: Dataset) -> None:
    """Log the causes that differ between runs and that no input stands for."""
    listed = [own.from_ or name for name, own in dataset.inputs.items()]
    listed += [f"{own.from_}_INIT" for own in dataset.inputs.values() if own.select]
    listed += filter(None, [dataset.group_by])
    outputs = [own.from_ or name for name, own in dataset.outputs.items()]
    if names := differing(sources, dataset, listed, outputs):
        logger.warning(
            f"{listing(names, 30)} differ{'s' * (len(names) == 1)} between the runs, and "
            f"{'is no input' if len(names) == 1 else 'are no inputs'}. Add to inputs what the "
            "outputs depend on, unless it follows from the inputs."
        )


def differing(
    sources: Iterable[Source],
    dataset: Dataset,
    listed: Sequence[str] = (),
    outputs: Sequence[str] = (),
) -> list[str]:
    """The root causes that differ, but for `listed` ones, in as many runs as a second allows."""
    causes: dict[str, tuple[str, ...]] = {}
    seen: dict[str, set[bytes]] = {}
    known: set[str] = set()
    spent, sample_dim = 0, dataset.sample_dims[-1]
    for number, source in enumerate(sources):
        if spent > _MOST_VALUES and number >= _FEWEST_SOURCES:
            break
        if source.failure or source.label in dataset.exclude:
            continue
        spent += _READ_VALUES * 8
        known |= {key for name in listed if (key := source.key(name))}
        skipped = known | {source.key(name) for name in outputs}
        own = source.causes or _likely_causes(source, dataset)
        causes |= own
        for name in sorted(own, key=lambda name: len(own[name])):
            found = seen.setdefault(name, set())
            if name in skipped or len(found) > 1 or _is_explained(name, causes, known, seen):
                continue
            variable = source.variable(name)
            spent += _READ_VALUES + variable.size
            try:
                found |= _hashes(source, name, sample_dim, dataset.exclude)
            except PartwiseError:
                continue  # it stops a run only where it is asked for
    varied = [name for name in causes if len(seen[name]) > 1 and name not in known]
    return [name.strip() for name in varied if not _is_explained(name, causes, known, seen)]


def _is_explained(
    name: str,
    causes: Causes,
    known: Container[str],
    seen: Mapping[str, set[bytes]],
    children: tuple[str, ...] = (),
) -> bool:
    """Whether it follows from an input or from a cause that differs.

    Of two that follow from each other, the one whose name sorts first does.
    """
    return any(
        parent in known
        or (len(seen.get(parent, ())) > 1 and (name not in causes.get(parent, ()) or parent > name))
        or _is_explained(parent, causes, known, seen, (*children, name))
        for parent in causes.get(name, ())
        if parent not in children
    )


def _likely_causes(source: Source, dataset: Dataset) -> Causes:
    """In a format that does not say: scalars, and what is named as inputs are."""
    if source.aliases:
        return {}
    sample_dim = dataset.sample_dims[-1]
    return {
        str(name): ()
        for name, variable in source.dataset.variables.items()
        if variable.dtype.kind in "biuf" and name not in dataset.sample_dims
        if sample_dim in variable.dims or sample_dim not in source.dataset.dims
        if set(variable.dims) <= {sample_dim}
        or (guessing.is_named_as_input(str(name)) and name not in source.dataset.coords)
    }


def _hashes(source: Source, name: str, sample_dim: str, excluded: Container[str]) -> set[bytes]:
    """Those of the source's runs, until two differ."""
    variable = source.variable(name)
    dims = tuple(str(dim) for dim in variable.dims if dim != sample_dim)
    if sample_dim in variable.dims and not dims:
        labels = variable[sample_dim].values
        values = source.values(name)
        return {
            str(v).encode()
            for v, label in zip(values, labels, strict=True)
            if str(label) not in excluded
        }
    if variable.dtype.kind not in "biuf":
        return set()
    array, found = source.array(name).filled(), set[bytes]()
    runs = variable.sizes.get(sample_dim, 1)
    count = min(runs, max(_MOST_VALUES // 8 // (_READ_VALUES + variable.size // runs), 2))
    for run in spread_evenly(runs, count).tolist():
        values = masked(array.read({sample_dim: run}, dims), array.missing)
        found.add(hashlib.sha1(values.astype(np.float32).tobytes(), usedforsecurity=False).digest())
        if len(found) > 1:
            break
    return found
