"""Finding the runs whose values cannot be used, and naming them all in one message."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, NoReturn

import numpy as np

from partwise.config.data_schema import Input
from partwise.data.ensemble import Ensemble, Group, Index
from partwise.data.field import Field, StepReader
from partwise.data.labels import or_exclude
from partwise.data.tiles import CACHE_VALUES, TILE_VALUES, Window, everything, tiles
from partwise.errors import PartwiseError, listing
from partwise.parallel import in_order, progress

KINDS = ("missing", "extra", "infinite", "domain")


@dataclass(frozen=True)
class Fault:
    """One kind of bad value in one variable of one run."""

    field: Field
    run: int
    kind: str
    count: int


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


def check_inputs(index: Index) -> None:
    """Refuse a data set with bad values in its inputs, or with a variable that has no values."""
    ensemble = index.ensemble
    fields = (*ensemble.inputs.values(), *ensemble.outputs.values())
    for field, (label, group) in itertools.product(fields, index.groups.items()):
        blocks = tiles(everything((field.grid.steps, *field.grid.shape)), CACHE_VALUES)
        runs = group.runs[:, None]
        if all(np.isnan(field.read(run, b[0], b[1:])).all() for run in runs for b in blocks):
            raise PartwiseError(
                f"{ensemble.files[group.train[0]]}: {field.name} has no values in any run"
                f"{index.where(label)}.\nLeave out the variable, or those runs."
            )
    _check(index, index.ensemble.inputs)


def refuse_bad_outputs(index: Index, field: Field, group: Group) -> NoReturn:
    """Say why a pass over `field` met a sum that is not finite. This reads all outputs."""
    _check(index, index.ensemble.outputs)
    raise PartwiseError(
        f"{index.ensemble.files[group.train[0]]}: {field.name} is too large to square.\n"
        "Rescale it, or mark its fill value as missing."
    ) from None


def refuse_constant_inputs(ensemble: Ensemble, group: Group) -> NoReturn:
    raise PartwiseError(
        f"{ensemble.files[group.train[0]]}: no input differs between the training runs.\n"
        "List under inputs what was varied."
    )


def _check(index: Index, fields: dict[str, Field]) -> None:
    faults = [
        fault
        for field in fields.values()
        for group in index.groups.values()
        for fault in find_faults(field, np.sort(group.runs))
    ]
    if not faults:
        return
    ensemble = index.ensemble
    labels = [ensemble.labels[run] for run in sorted({fault.run for fault in faults})]
    floors = dict.fromkeys(f"inputs.{f.field.name}.floor" for f in faults if f.kind == "domain")
    remedy = f"Set {listing(floors)} above 0" if floors else "Correct the data"
    raise PartwiseError(
        f"{describe(ensemble, faults)}\n{remedy}, {or_exclude(index.dataset.exclude, labels)}"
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
            "missing": f"is NaN or missing {where}",
            "extra": f"has values {where} where most runs have none",
            "infinite": f"is infinite {where}",
            "domain": f"is negative {where}, so it has no square root"
            if root
            else f"is 0 or negative {where}, so it has no logarithm",
        }[fault.kind]
        lines.append(f"{ensemble.files[fault.run]}: {field.name} {what}.")
    return listing(lines, 20, "\n")
