"""The rock and the wells of a rectilinear grid, as the config describes them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from partwise.data.collector import positions
from partwise.data.deriving import plain_grid, run_inputs
from partwise.data.ensemble import Ensemble, Group
from partwise.data.grid import Grid
from partwise.errors import PartwiseError, listing, suggestion
from partwise.features.flow.feature import FlowFeature
from partwise.features.flow.rock import Faces, Geology, Rock, neighbours
from partwise.features.flow.wells import Series, Well
from partwise.schema.flow import Flow, FlowWell

_DARCY = 0.008527  # cP m3 per day and bar, in 1 mD m
_STEADY_DAYS = 1e9
_RADIUS, _PEACEMAN = 0.1, 0.2  # a well's in metres, and its cell's equivalent one in widths
_DAYS = {
    **dict.fromkeys(("s", "sec", "second"), 1 / 86400),
    **dict.fromkeys(("min", "minute"), 1 / 1440),
    **dict.fromkeys(("h", "hr", "hour"), 1 / 24),
    **dict.fromkeys(("", "d", "day"), 1.0),
    "month": 30.44,
    **dict.fromkeys(("a", "y", "yr", "year"), 365.25),
}


def flow_of_config(ensemble: Ensemble, group: Group, settings: Flow) -> FlowFeature:
    site = _Site(ensemble, group.train, settings)
    wells = [site.well(name, own) for name, own in settings.wells.items()]
    wells += [side for key, own in settings.boundaries.items() for side in site.sides(key, own)]
    grid, fluid = site.grid, (settings.viscosity, settings.compressibility)
    grid = plain_grid(grid.dims, grid.shape)
    return FlowFeature.of(
        grid, site.rock(), wells, site.days, site.example, fluid, settings.recharge
    )


@dataclass(frozen=True)
class _Site:
    ensemble: Ensemble
    runs: np.ndarray
    settings: Flow

    @property
    def run(self) -> int:
        return int(self.runs[0])

    @cached_property
    def grid(self) -> Grid:
        own, inputs = self.settings, self.ensemble.inputs
        grid = inputs[own.permeability or ""].grid
        if not 1 <= len(grid.dims) <= 3:
            raise self._refusal(f"{own.permeability} has {len(grid.dims)} axes", "Give 1 to 3")
        for name in (own.vertical_permeability, own.porosity):
            if isinstance(name, str) and inputs[name].grid.layout != grid.layout:
                raise self._refusal(
                    f"{name} has other axes than {own.permeability}", "Give the same"
                )
        for dim in filter(None, [own.depth, *own.spacing]):
            self._axis(dim, grid)
        return grid

    @cached_property
    def example(self) -> Geology:
        return Geology(run_inputs(self.ensemble, self.run, self.ensemble.inputs))

    @cached_property
    def active(self) -> np.ndarray:
        values = self.example.inputs[name := self.settings.permeability or ""]
        if (values < 0).any():
            raise self._refusal(f"{name} is negative", "Give the permeability, not its logarithm")
        return np.isfinite(values)

    @cached_property
    def days(self) -> np.ndarray:
        """Each step's length."""
        grids = (field.grid for field in self.ensemble.outputs.values())
        grid, given = max(grids, key=lambda own: own.steps), self.settings.days
        times = grid.coords.get(grid.time_dim or "")
        if times is None or times.values.dtype.kind not in "iuf":
            if grid.time_dim and not given:
                raise self._refusal(f"{grid.time_dim} has no coordinate", "Set flow.days")
            return np.full(grid.steps, (given or _STEADY_DAYS) / grid.steps)
        unit, since, _ = str(times.attrs.get("units", "")).lower().partition(" since ")
        if (unit := unit.strip().removesuffix("s") or unit) not in _DAYS and not given:
            raise self._refusal(f"{grid.time_dim} is in an unknown unit", "Set flow.days")
        values = times.values.astype(float) * _DAYS.get(unit, 1)
        days = np.diff(values, prepend=0)
        if len(days) > 1 and (since or days[0] < 0):  # dates need not count from the start
            days[0] = days[0] if 0 <= days[0] <= days[1:].max() else days[1]
        if days.min() < 0 or not days.any():
            raise self._refusal(f"{grid.time_dim} does not rise", "Sort the steps")
        return days * (given / days.sum() if given else 1)

    def centres(self, axis: int) -> np.ndarray:
        dim, size = self.grid.dims[axis], self.grid.shape[axis]
        grids = (self.grid, *(field.grid for field in self.ensemble.outputs.values()))
        given = (own.coords[dim].values for own in grids if dim in own.coords)
        usable = (own for own in given if own.shape == (size,) and own.dtype.kind in "iuf")
        if dim in self.settings.spacing or (found := next(usable, None)) is None:
            return np.arange(size) * self.settings.spacing.get(dim, 1.0)
        if size > 1 and not abs(np.sign(np.diff(found.astype(float))).sum()) == size - 1:
            raise self._refusal(f"{dim} neither rises nor falls", f"Set flow.spacing.{dim}")
        return found.astype(float)

    def widths(self, axis: int) -> np.ndarray:
        """Of every cell of the grid."""
        centres, dim = self.centres(axis), self.grid.dims[axis]
        own = (
            np.abs(np.gradient(centres)) if len(centres) > 1 else self.settings.spacing.get(dim, 1)
        )
        return self._spread(np.asarray(own, float), axis)

    @cached_property
    def volumes(self) -> np.ndarray:
        return reduce(np.multiply, map(self.widths, range(len(self.grid.dims))))

    def permeability(self, axis: int) -> tuple[str]:
        own, vertical = self.settings, self.grid.dims[axis] == self.settings.depth
        return ((vertical and own.vertical_permeability) or own.permeability or "",)

    def rock(self) -> Rock:
        own, faces, cells = self.settings, [], np.flatnonzero(self.active).astype(np.int32)
        for axis in range(len(self.grid.dims)):
            pairs, widths = neighbours(self.active, axis), self.widths(axis)
            distances = np.abs(np.subtract(*self._spread(self.centres(axis), axis)[pairs]))
            factors = _DARCY * (self.volumes / widths)[pairs[0]] / distances
            shares = widths[pairs[0]] / widths[pairs].sum(axis=0)
            faces.append(
                Faces(pairs, factors.astype("f4"), shares.astype("f4"), self.permeability(axis))
            )
        depths = np.zeros(len(cells), np.float32)
        if own.depth:
            axis = self._axis(own.depth, self.grid)
            depths += self._spread(self.centres(axis), axis)[cells]
        named = isinstance(own.porosity, str)
        volumes = self.volumes[cells] * (1 if named else float(own.porosity))
        porosity, thickness = (str(own.porosity),) * named, float(np.ptp(depths))
        return Rock(self.grid.shape, cells, volumes, porosity, depths, thickness, tuple(faces))

    def well(self, name: str, well: FlowWell) -> Well:
        key: list[int | slice] = [slice(None)] * len(self.grid.dims)
        for dim, wanted in well.cells.items():
            axis = self._axis(dim, self.grid)
            where = f"{self.ensemble.files[self.run]}: flow.wells.{name}"
            key[axis] = positions(where, dim, self.grid.shape[axis], wanted)
        chosen = np.zeros(self.grid.shape, bool)
        chosen[tuple(key)] = True
        if not len(cells := np.flatnonzero(chosen & self.active)):
            raise self._refusal(f"well {name} is in no active cell", "Correct its cells")
        across = [n for n, dim in enumerate(self.grid.dims) if dim != self.settings.depth][-2:]
        area = math.prod((self.widths(axis)[cells] for axis in across), start=np.ones(len(cells)))
        radii = np.maximum(_PEACEMAN * np.sqrt(area) / _RADIUS, math.e)
        factors = _DARCY * 2 * math.pi * self.volumes[cells] / area / np.log(radii)
        given, steps = well.pressure if well.rate is None else well.rate, len(self.days)
        if isinstance(given, tuple) and len(given) != steps:
            raise self._refusal(f"well {name} has {len(given)} values", f"Give 1 or {steps}")
        value = Series(np.zeros(steps), given) if isinstance(given, str) else None
        value = value or Series(np.full(steps, given, float))
        runs = (run_inputs(self.ensemble, run, filter(None, [value.input])) for run in self.runs)
        injects = (
            any((value.of(Geology(own)) > 0).any() for own in runs)
            and self.days.sum() < _STEADY_DAYS
        )
        fluid, permeability = (
            self.settings.injected * bool(injects),
            (self.settings.permeability or "",),
        )
        return Well(cells, factors, permeability, value, self._always, well.rate is None, fluid)

    def sides(self, key: str, pressure: float) -> Iterator[Well]:
        dim = key[:-1] if key.endswith(("-", "+")) else key
        axis, numbers = self._axis(dim, self.grid), np.arange(self.active.size)
        for end in {"-": [0], "+": [-1], "": [0, -1]}[key[len(dim) :]]:
            cells = numbers.reshape(self.grid.shape).take(end, axis).reshape(-1)
            factors = 2 * _DARCY * (self.volumes / self.widths(axis) ** 2)[cells]
            value = Series(np.full(len(self.days), pressure))
            yield Well(cells, factors, self.permeability(axis), value, self._always, True)

    @property
    def _always(self) -> Series:
        return Series(np.ones(len(self.days)))

    def _spread(self, values: np.ndarray, axis: int) -> np.ndarray:
        shape = [-1 if n == axis else 1 for n in range(len(self.grid.dims))]
        return np.broadcast_to(values.reshape(shape), self.grid.shape).reshape(-1)

    def _axis(self, dim: str, grid: Grid) -> int:
        if dim not in grid.dims:
            fault = (
                f"{self.settings.permeability} has no dimension {dim}, only {listing(grid.dims)}"
            )
            raise self._refusal(fault, suggestion(dim, grid.dims).removesuffix("."))
        return grid.dims.index(dim)

    def _refusal(self, fault: str, remedy: str) -> PartwiseError:
        end = "" if remedy.endswith("?") else "."
        return PartwiseError(f"{self.ensemble.files[self.run]}: for flow, {fault}.\n{remedy}{end}")
