"""Reading the runs to predict, and refusing those that the surrogate was not trained for."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import replace

from partwise.config.data_schema import Dataset
from partwise.data.ensemble import Ensemble
from partwise.data.indexing import gather
from partwise.data.sources import Source
from partwise.errors import PartwiseError, listing
from partwise.surrogate.model import Surrogate


def new_runs(surrogate: Surrogate, sources: Iterable[Source]) -> Ensemble:
    """The runs of `sources`, with each input's axes in the order of the training data."""
    sources = iter(sources)
    first = next(sources)
    dataset = _description(surrogate, first)
    ensemble = gather(itertools.chain([first], sources), dataset)

    inputs = {}
    for name, field in ensemble.inputs.items():
        trained = surrogate.grids[name]
        if difference := trained.difference(field.grid):
            raise PartwiseError(
                f"{first.name}: {name} {difference} of the training data.\n"
                "Give it on the same grid, in the same order and units."
            )
        inputs[name] = replace(field, grid=replace(trained, dtype=field.grid.dtype))
    for run, label in enumerate(ensemble.groups):
        if label not in surrogate.groups:
            raise PartwiseError(
                f"{ensemble.files[run]}: {dataset.group_by} is {label} in {ensemble.describe(run)}."
                f"\nThe surrogate has models only for {listing(surrogate.groups)}."
            )
    return replace(ensemble, inputs=inputs)


def _description(surrogate: Surrogate, source: Source) -> Dataset:
    """The training data's description, adapted to what new runs may leave out or rename."""
    dataset, inputs, extra = surrogate.dataset, {}, set()
    for name, recipe in dataset.inputs.items():
        variables = source.dataset.variables
        if name in variables and recipe.from_ not in variables and not recipe.minus:
            recipe = replace(recipe, from_=None)  # such as an initial state, without its run
        sizes, grid = source.variable(recipe.from_ or name).sizes, surrogate.grids[name]
        select = {  # a selection that has been made already is not made again
            dim: 0 if sizes[dim] == 1 else wanted
            for dim, wanted in recipe.select.items()
            if dim in sizes and sizes[dim] != grid.sizes.get(dim)
        }
        inputs[name] = replace(recipe, select=select)
        if set(grid.dims) <= set(sizes):
            extra |= set(map(str, sizes)) - {*grid.dims, *select}
    taken = {dim for grid in surrogate.grids.values() for dim in grid.sizes}
    renamed = len(extra) == 1 and not extra & taken
    sample_dim = extra.pop() if renamed else dataset.sample_dim
    return replace(dataset, sample_dim=sample_dim, inputs=inputs, outputs={}, exclude=())
