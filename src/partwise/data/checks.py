"""Finding the runs whose values cannot be used, and naming them all in one message."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, NoReturn

import numpy as np

from partwise.data.ensemble import Ensemble, Group, Index
from partwise.data.field import Field, StepReader
from partwise.data.labels import natural, or_exclude
from partwise.data.tiles import CACHE_VALUES, TILE_VALUES, Window, everything, tiles
from partwise.errors import PartwiseError, listing
from partwise.parallel import in_order, progress
from partwise.schema.dataset import Dataset, Input

KINDS = ("missing", "extra", "infinite", "domain")
_QUICK_VALUES = 1 << 29  # so many are checked in a second or two
_FEWEST_INPUT_VALUES = 64  # a shorter input of zeros is a design's centre, or a base case


@dataclass(frozen=True)
class Fault:
    """One kind of bad value in one variable of one run."""

    field: Field
    run: int
    kind: str
    count: int
    """Of bad values or, for the kind `zero`, of sound steps before the zeros."""


def count_faults(
    field: Field, values: Annotated[np.ndarray, "run cell"], active: np.ndarray | None = None
) -> Annotated[np.ndarray, "kind run"]:
    """Count each kind of bad value among untransformed ones.

    Without `active`, a cell is inactive if most runs have no value in it, and the others may not
    have one either. With it, inactive cells may hold anything.
    """
    counts = np.zeros((len(KINDS), len(values)), int)
    transform = field.recipe.transform if isinstance(field.recipe, Input) else "none"
    lowest = {"none": -np.inf, "sqrt": -np.finfo(values.dtype).tiny}.get(transform, 0.0)
    if values.min() > lowest and values.max() < np.inf:  # false if any value is NaN
        return counts
    empty = np.isnan(values)
    if active is None:
        active = 2 * empty.sum(axis=0) <= len(values)
        if not empty[:, ~active].all():
            counts[1] = (~empty & ~active).sum(axis=1)
    outside = np.isfinite(values) & (values <= lowest)
    for kind, bad in ((0, empty), (2, np.isinf(values)), (3, outside)):
        if (bad := bad & active).any():
            counts[kind] = bad.sum(axis=1)
    return counts


def find_faults(
    field: Field, runs: np.ndarray, active: Callable[[Window], np.ndarray] | None = None
) -> list[Fault]:
    """Read these runs of a field whole, and list what is wrong with them."""

    def count(read: StepReader, window: Window) -> np.ndarray:
        return count_faults(field, read(window), active(window) if active else None)

    windows = tiles(everything(field.grid.shape), TILE_VALUES // len(runs))
    counts = np.zeros((len(KINDS), len(runs)), int)
    steps = field.untransformed().steps(runs, range(field.grid.steps))
    for _, read in progress(steps, f"checking {field.name}", field.grid.steps):
        counts += sum(in_order(partial(count, read), windows))
    return [
        Fault(field, int(runs[run]), KINDS[kind], int(counts[kind, run]))
        for kind, run in np.argwhere(counts)
    ]


def find_zero_runs(field: Field, runs: np.ndarray, last: StepReader | None = None) -> list[Fault]:
    """The runs that are 0 everywhere, or from some step on, as a failed simulation leaves them.

    `last` reads the runs' last step, if that is at hand. Most runs are cleared by its first tile.
    """
    grid, cells = field.grid, math.prod(field.grid.shape)
    fewest = _FEWEST_INPUT_VALUES if isinstance(field.recipe, Input) else 2
    if field.recipe.zero_runs or cells * grid.steps < fewest:
        return []
    raw = field.raw()
    windows = tiles(everything(grid.shape), TILE_VALUES // len(runs), raw.unit()[2:])

    def zero(among: np.ndarray, step: int, read: StepReader | None = None) -> np.ndarray:
        """Those of the positions `among` the runs in which the step has no value but 0."""
        valued = np.zeros(len(runs), bool)
        for window in windows:
            if len(among):
                at = slice(step, step + 1)
                values = read(window)[among] if read else raw.read(runs[among], at, window)
                largest = np.fmax.reduce(np.abs(values).reshape(len(among), -1), axis=1)
                valued[among] |= largest == 0
                among = among[~(largest > 0)]
        return among[valued[among]]

    suspects = zero(np.arange(len(runs)), grid.steps - 1, None if field.recipe.minus else last)
    # Most runs may well end in zeros, and so may any rate.
    tails = 2 * len(suspects) <= len(runs) and cells >= _FEWEST_INPUT_VALUES
    sound: dict[int, int] = {}
    for step in reversed(range(grid.steps)):
        suspects = suspects if step == grid.steps - 1 else zero(suspects, step)
        sound |= dict.fromkeys(suspects.tolist(), step)
    if len(suspects) == len(runs):  # the variable is constant, and no run stands out
        return []
    return [
        Fault(field, int(runs[place]), "zero", steps)
        for place, steps in sorted(sound.items())
        if not steps or tails
    ]


def first_reading(
    index: Index, field: Field, group: Group, steps: Iterable[tuple[int, StepReader]]
) -> Iterator[tuple[int, StepReader]]:
    """The `steps` of a group's runs, refusing runs of zeros when the last is at hand."""
    for step, read in steps:
        ends = step == field.grid.steps - 1 and not isinstance(field.recipe, Input)
        if ends and find_zero_runs(field, group.runs, read):
            refuse_bad_outputs(index, field, group)
        yield step, read


def check_inputs(index: Index) -> None:
    """Refuse a data set with bad values in its inputs, or with a variable that has no values."""
    ensemble = index.ensemble
    fields = (*ensemble.inputs.values(), *ensemble.outputs.values())
    for field, (label, group) in itertools.product(fields, index.groups.items()):
        blocks = tiles(everything((field.grid.steps, *field.grid.shape)), CACHE_VALUES)
        runs = group.runs[:, None]
        if all(np.isnan(field.read(run, b[0], b[1:])).all() for run in runs for b in blocks):
            raise PartwiseError(
                f"{field.file(group.train[0])}: {field.name} has no values in any run"
                f"{index.where(label)}.\nLeave out the variable, or those runs."
            )
    groups = [group.runs for group in index.groups.values()]
    if faults := _faults(ensemble.inputs.values(), groups):
        faults += _faults(ensemble.outputs.values(), groups) if _is_small(ensemble) else []
        _refuse(ensemble, index.dataset, faults)


def refuse_with_values(rest: Ensemble, dataset: Dataset, named: Sequence[tuple[str, str]]) -> None:
    """Add to the runs that headers have `named` those with bad values, if that is quick."""
    if _is_small(rest):
        labels = np.array(rest.groups)
        groups = [np.flatnonzero(labels == label) for label in dict.fromkeys(rest.groups)]
        if faults := _faults([*rest.inputs.values(), *rest.outputs.values()], groups):
            _refuse(rest, dataset, faults, named)


def refuse_bad_outputs(index: Index, field: Field, group: Group) -> NoReturn:
    """Say why a pass over `field` met a sum that is not finite. This reads all outputs."""
    groups = [own.runs for own in index.groups.values()]
    if faults := _faults(index.ensemble.outputs.values(), groups):
        _refuse(index.ensemble, index.dataset, faults)
    raise PartwiseError(
        f"{index.ensemble.files[group.train[0]]}: {field.name} is too large to square.\n"
        "Rescale it, or mark its fill value as missing."
    ) from None


def refuse_constant_inputs(ensemble: Ensemble, group: Group) -> NoReturn:
    raise PartwiseError(
        f"{ensemble.files[group.train[0]]}: no input differs between the training runs.\n"
        "List under inputs what was varied."
    )


def _is_small(ensemble: Ensemble) -> bool:
    grids = (field.grid for field in (*ensemble.inputs.values(), *ensemble.outputs.values()))
    return len(ensemble.labels) * sum(g.steps * math.prod(g.shape) for g in grids) <= _QUICK_VALUES


def _faults(fields: Iterable[Field], groups: list[np.ndarray]) -> list[Fault]:
    faults = []
    for field, runs in itertools.product(fields, map(np.sort, groups)):
        zeros = find_zero_runs(field, runs)
        named = {fault.run for fault in zeros}
        faults += zeros + [f for f in find_faults(field.screened(), runs) if f.run not in named]
    return faults


def _refuse(
    ensemble: Ensemble, dataset: Dataset, faults: list[Fault], named: Sequence[tuple[str, str]] = ()
) -> NoReturn:
    """`named` has the labels and the lines of further bad runs."""
    labels = [label for label, _ in named] + [ensemble.labels[fault.run] for fault in faults]
    lines = listing(dict.fromkeys(line for _, line in named), 20, "\n") + "\n" * bool(named)
    floors, zeros = (
        dict.fromkeys(f"{fault.field.key}.{key}" for fault in faults if fault.kind == kind)
        for kind, key in (("domain", "floor"), ("zero", "zero_runs"))
    )
    remedy = f"Set {listing(floors)} above 0" if floors else "Correct the data"
    remedy += f", set {listing(zeros)}: true if the zeros are right" * bool(zeros)
    raise PartwiseError(
        f"{lines}{describe(ensemble, faults)}\n"
        f"{remedy}, {or_exclude(dataset.exclude, sorted(labels, key=natural))}"
    )


def describe(ensemble: Ensemble, faults: list[Fault]) -> str:
    """One line for each fault."""
    lines = []
    for fault in faults:
        field = fault.field
        unit = "cell-step" if field.grid.time_dim else "cell"
        cells = f"{fault.count:,} {'' if fault.kind == 'extra' else 'active '}{unit}"
        cells += "s" * (fault.count > 1)
        run = ensemble.describe(fault.run)
        where = f"in {cells} of {run}" if field.grid.sizes else f"in {run}"
        root = isinstance(field.recipe, Input) and field.recipe.transform == "sqrt"
        what = {
            "zero": f"is 0 everywhere in {run}"
            + f" after its first {fault.count} steps" * (fault.count > 0),
            "missing": f"is NaN or missing {where}",
            "extra": f"has values {where} where most runs have none",
            "infinite": f"is infinite {where}",
            "domain": f"is negative {where}, so it has no square root"
            if root
            else f"is 0 or negative {where}, so it has no logarithm",
        }[fault.kind]
        lines.append(f"{field.file(fault.run)}: {field.name} {what}.")
    return listing(lines, 20, "\n")
