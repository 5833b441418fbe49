"""The rock of ECLIPSE or OPM runs.

A run's transmissibilities are the simulator's own for the examples, scaled as its inputs differ
from theirs. So faults, multipliers and corner points are kept, and a new run needs only its inputs.
"""

from dataclasses import replace

import numpy as np

from partwise.data.eclipse.arrays import SPACE
from partwise.data.eclipse.connections import other_connections
from partwise.features.flow.case_examples import AXES, Examples
from partwise.features.flow.rock import Faces, Rock, neighbours
from partwise.kle.spectrum import reciprocal


def rock_of(examples: Examples, unit: float) -> Rock:
    shape, numbers = examples.cases[0].variable("ACTNUM").shape, range(len(examples.cases))
    active = np.any([examples.read("ACTNUM", n) > 0 for n in numbers], axis=0)
    cells = np.flatnonzero(active).astype(np.int32)
    porosity = examples.among("PORV") or examples.carrier("PORO", []) + examples.among(
        "NTG", "MULTPV"
    )
    faces = [_along(examples, active.reshape(shape), axis) for axis in range(len(AXES))]
    sums = [np.zeros((2, size)) for size in (len(cells), *(len(f.factors) for f in faces))]
    for number in numbers:
        geology = examples.geology(number)
        _add_ratios(sums[0], examples.read("PORV", number)[cells], geology.product(porosity, cells))
        for own, axis, total in zip(faces, AXES, sums[1:], strict=True):
            simulated = examples.read(f"TRAN{axis}", number)[own.cells[0]]
            _add_ratios(total, simulated, own.transmissibilities(geology))
    volumes, *factors = ((total * reciprocal(count)).astype("f4") for total, count in sums)
    faces = [replace(own, factors=f * unit) for own, f in zip(faces, factors, strict=True)]
    faces += _across(examples, active.reshape(shape), unit)
    volumes = np.where(volumes > 0, volumes, 1e-6 * volumes.max())
    depths = examples.cases[0].array("DEPTH").filled().read({}, SPACE)
    known = np.where(active.reshape(shape), depths, np.nan)
    columns = (np.fmax.reduce(known) - np.fmin.reduce(known))[active.reshape(shape).any(axis=0)]
    thickness = float(np.median(columns) or np.ptp(depths))
    return Rock(shape, cells, volumes, porosity, depths.flat[cells], thickness, tuple(faces))


def _along(examples: Examples, active: np.ndarray, axis: int) -> Faces:
    name, cells = AXES[axis], neighbours(active, axis)
    shares = np.full(cells.shape[1], 0.5, np.float32)
    if examples.cases[0].key(f"D{name}"):
        first, second = examples.read(f"D{name}")[cells]
        np.divide(first, first + second, shares, where=(first > 0) & (second > 0))
    multipliers = examples.among(f"MULT{name}"), examples.among(f"MULT{name}-")
    if given := examples.among(f"TRAN{name}"):
        multipliers = given, ()
    return Faces(cells, np.ones_like(shares), shares, examples.permeabilities[axis], multipliers)


def _across(examples: Examples, active: np.ndarray, unit: float) -> list[Faces]:
    """The first run's other connections, each with the permeability along which it leads."""
    cells, values = other_connections(examples.cases[0].name)
    kept = np.isin(cells, np.flatnonzero(active)).all(axis=0)
    cells, values = cells[:, kept], values[kept]
    _, y, x = (np.not_equal(*own) for own in np.unravel_index(cells, active.shape))
    found, geology = [], examples.geology(0)
    for axis in np.unique(axes := np.where(x, 2, y)):
        half = np.full(np.sum(own := axes == axis), 0.5, np.float32)
        faces = Faces(cells[:, own], 2 * half, half, examples.permeabilities[axis])
        factors = unit * values[own] * reciprocal(faces.transmissibilities(geology))
        found.append(replace(faces, factors=factors))
    return found


def _add_ratios(sums: np.ndarray, simulated: np.ndarray, own: np.ndarray) -> None:
    """To a total and a count, where both are known."""
    known = np.isfinite(simulated) & (own > 0)
    sums[0] += np.divide(simulated, own, np.zeros(len(own)), where=known)
    sums[1] += known
