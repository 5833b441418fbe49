"""The cells that a predicted run is shown on: those of its own files, or boxes around points."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.data.eclipse.arrays import SPACE, CellArray, GeometryArray
from partwise.data.eclipse.case import open_case
from partwise.data.eclipse.catalogue import Case
from partwise.data.eclipse.corner_points import CornerPoints, placement
from partwise.data.eclipse.grdecl import open_grdecl
from partwise.data.eclipse.names import FORMS, case_of, files_of, form_of
from partwise.data.eclipse.properties import DeckValues
from partwise.surrogate.writing.frames import Frames


@dataclass(frozen=True)
class RunGrid:
    corner_points: CornerPoints | None
    active: Annotated[np.ndarray, "z y x"] | None
    files: Sequence[str] = ()
    """Those of the run's ECLIPSE case, if it has the outputs' cells."""

    @classmethod
    def of(cls, frames: Frames, run: int) -> RunGrid:
        case = _case_of(frames, run)
        if case is None or tuple(case.dataset.sizes.get(dim) for dim in SPACE) != frames.shape:
            return cls(None, None)
        geometry = case.array(case.geometry[0]) if case.geometry else None
        return cls(
            geometry.grid if isinstance(geometry, GeometryArray) else None,
            case.array("ACTNUM").read({}, SPACE) > 0 if "ACTNUM" in case.dataset else None,
            files_of(case.name),
        )

    @property
    def has_egrid(self) -> bool:
        return any(form_of(file) in FORMS["grid"] for file in self.files)

    def active_cells(self, first: dict[str, np.ndarray]) -> Annotated[np.ndarray, "z y x"]:
        """The run's own or, if its files do not say, those with a value in the first frame."""
        if self.active is not None:
            return self.active
        return np.logical_or.reduce([~np.isnan(values) for values in first.values()])


@dataclass(frozen=True)
class _Listed:
    values: np.ndarray

    @property
    def length(self) -> int:
        return self.values.size

    def read(self, steps: Sequence[int], start: int, stop: int) -> np.ndarray:
        return self.values.reshape(1, -1)[:, start:stop]


def edges(frames: Frames) -> list[np.ndarray]:
    """Along z, y and x, halfway between the grid's points. An axis that it lacks has one, at 0."""
    found = []
    for dim in frames.axes:
        points = frames.grid.positions(dim).values.astype(float)
        if not dim or len(points) == 1:
            found.append(points + np.array([-0.5, 0.5] if dim else [0]))
        else:
            padded = np.pad(points, 1, "reflect", reflect_type="odd")
            found.append((padded[1:] + padded[:-1]) / 2)
    return found


def boxes(frames: Frames) -> CornerPoints:
    """The rectilinear grid of `edges` as corner points, with its first layer on top."""
    z, y, x = (own if len(own) > 1 else np.array([0.0, 1.0]) for own in edges(frames))
    z = z if z[-1] > z[0] else -z
    nz, ny, nx = frames.shape
    ends = [np.broadcast_arrays(x, y[:, None], depth) for depth in (z[0], z[-1])]
    coord = np.transpose(ends, (2, 3, 0, 1))
    zcorn = np.broadcast_to(z.repeat(2)[1:-1, None], (2 * nz, 4 * ny * nx))
    feet = frames.grid.positions(frames.axes[-1]).attrs.get("units") in ("ft", "feet")
    where = placement({"GRIDUNIT": ["FEET" if feet else "METRES"]}, [])
    return CornerPoints(frames.shape, _Listed(coord), _Listed(zcorn), *where)


def _case_of(frames: Frames, run: int) -> Case | None:
    ensemble = frames.prediction.ensemble
    base = ensemble.files[run]
    for field in ensemble.inputs.values():
        array = field.pieces[field.places[run, 0]].values
        if not isinstance(array, CellArray):
            continue
        if isinstance(array.values, DeckValues):
            nz, ny, nx = array.values.shape
            return open_grdecl(array.values.paths, None, (nz, ny, nx))
        base = case_of(array.values.path) or base
    return open_case(base, None) if files_of(base) else None
