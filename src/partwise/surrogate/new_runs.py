"""Reading the runs to predict, and refusing those that the surrogate was not trained for."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import xarray as xr

from partwise.data.deriving import with_kept_fields
from partwise.data.eclipse.arrays import SPACE
from partwise.data.ensemble import Ensemble
from partwise.data.files import File, find_files
from partwise.data.formats.naming import Naming
from partwise.data.formats.opening import first_sources, open_files
from partwise.data.gathering import gather
from partwise.data.lazy import Paths, as_patterns, is_paths
from partwise.data.sources import Source
from partwise.errors import PartwiseError, listing
from partwise.schema.dataset import Dataset, Input
from partwise.surrogate.held_runs import posterior_runs
from partwise.surrogate.model import Surrogate
from partwise.surrogate.own_grids import grid_variables


def new_runs(surrogate: Surrogate, given: xr.Dataset | Paths) -> Ensemble:
    """The runs with their features."""
    return with_kept_fields(given_runs(surrogate, given), surrogate.derived)


def given_runs(surrogate: Surrogate, given: xr.Dataset | Paths) -> Ensemble:
    """The runs, with each input's axes in the order of the training data."""
    for feature in surrogate.own_features:
        feature.check_allowed()
    files = input_files(surrogate, as_patterns(given)) if is_paths(given) else []
    if members := posterior_runs(surrogate, given if isinstance(given, xr.Dataset) else files):
        return members
    sources: Iterable[Source]
    if files:
        naming = _naming(surrogate)
        firsts, sources = first_sources(files, naming), open_files(files, naming)
    else:
        firsts = sources = [Source.held(given, "the inputs")]  # type: ignore[arg-type]
    dataset = _description(surrogate, firsts)
    ensemble = gather(sources, dataset, grid_variables(surrogate, firsts))

    inputs = {}
    for name, field in ensemble.inputs.items():
        trained = surrogate.grids[name]
        if difference := trained.difference(field.grid):
            raise PartwiseError(
                f"{field.file(0)}: {name} {difference} of the training data.\n"
                "Give it on the same grid, in the same order and units."
            )
        field = replace(field.filled(), grid=replace(trained, dtype=field.grid.dtype))
        inputs[name] = field.screened("mask") if trained.screened else field
    for run, label in enumerate(ensemble.groups):
        if label not in surrogate.groups:
            raise PartwiseError(
                f"{ensemble.files[run]}: {dataset.group_by} is {label} in {ensemble.describe(run)}."
                f"\nThe surrogate has models only for {listing(surrogate.groups)}."
            )
    return replace(ensemble, inputs=inputs)


def input_files(surrogate: Surrogate, patterns: Sequence[str]) -> list[File]:
    """A .npy file holds the only input, or the one that `NAME=FILE` or its own name says."""
    names, plain = [*surrogate.dataset.inputs], []
    named: dict[str, str] = {}
    for pattern in patterns:
        name, _, rest = pattern.partition("=")
        if rest and name in (*names, surrogate.dataset.group_by) and not Path(pattern).exists():
            named |= {file.path: name for file in find_files([rest])}
            pattern = rest
        plain.append(pattern)
    files = find_files(plain)
    if len(names) == 1 == len({file.series for file in files}):
        named = {file.path: names[0] for file in files}
    return [replace(file, name=named.get(file.path, file.name)) for file in files]


def _naming(surrogate: Surrogate) -> Naming:
    """Bare arrays have the axes that they had in training, or those of the derived input."""
    dataset = surrogate.dataset
    naming = Naming.of(replace(dataset, outputs={}, coords={}, exclude=()))
    dims = dict(naming.dims)
    for name, recipe in dataset.inputs.items():
        choices = (*filter(None, [recipe.dims]), surrogate.grids[name].layout)
        dims |= dict.fromkeys(filter(None, [name, recipe.from_, recipe.test_from]), choices)
    grids = (surrogate.grids[name] for name in dataset.inputs)
    shape = next((tuple(g.sizes[d] for d in SPACE) for g in grids if {*g.dims} == {*SPACE}), None)
    return replace(naming, dims=dims, grid=shape, predicting=True)  # type: ignore[arg-type]


def _description(surrogate: Surrogate, sources: Sequence[Source]) -> Dataset:
    """The training data's description, adapted to what new runs may leave out or rename."""
    dataset, inputs, extra = surrogate.dataset, {}, set()
    for name, recipe in dataset.inputs.items():
        recipe = inputs[name] = replace(recipe, dims=None, test_from=None)
        # An initial state may come without its run, under the input's own name.
        names = [
            recipe.from_ or name,
            dataset.inputs[name].test_from,
            None if recipe.minus else name,
        ]
        found = [(own, source) for own in names for source in sources if own and source.key(own)]
        if found:
            stored, source = found[0]
            inputs[name], others = _adapted(surrogate, name, replace(recipe, from_=stored), source)
            extra |= others
    taken = {dim for grid in surrogate.grids.values() for dim in grid.sizes}
    renamed = len(extra) == 1 and not extra & taken
    return replace(
        dataset,
        sample_dim=extra.pop() if renamed else dataset.sample_dim,
        inputs=inputs,
        outputs={},
        exclude=(),
    )


def _adapted(
    surrogate: Surrogate, name: str, recipe: Input, source: Source
) -> tuple[Input, set[str]]:
    """The recipe without the selections that were made already, and the dimensions to spare."""
    sizes, grid = source.variable(recipe.from_ or name).sizes, surrogate.grids[name]
    select = {
        dim: 0 if sizes[dim] == 1 else wanted
        for dim, wanted in recipe.select.items()
        if dim in sizes and sizes[dim] != grid.sizes.get(dim)
    }
    spare = set(map(str, sizes)) - {*grid.dims, *select} if set(grid.dims) <= set(sizes) else set()
    return replace(recipe, select=select), spare
