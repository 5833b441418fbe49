"""What each draw's fields come to: the plume, the build-up, and the area of review."""

import contextlib
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from typing import Annotated, Any

import numpy as np
import xarray as xr

from partwise.data.eclipse.corner_points import GEOMETRY
from partwise.data.grid import Grid
from partwise.data.guessing import is_named_as_time
from partwise.data.orientation import depth_axis, in_zyx_order
from partwise.data.tiles import Window, everything, shape_of
from partwise.errors import PartwiseError, suggestion
from partwise.schema.study import Study
from partwise.studies.members import Batch
from partwise.studies.statistics import Observer, Values
from partwise.surrogate.model import Surrogate
from partwise.surrogate.scene import read_box

DRAW = "draw"
_MAP, _VOLUME = GEOMETRY[:2], GEOMETRY[-1]


class Quantities:
    """A cell is in the plume, or under review, where a value is above its threshold."""

    def __init__(
        self, surrogate: Surrogate, grids: Mapping[str, Grid], study: Study, draws: int
    ) -> None:
        self.surrogate, self.grids, self.study = surrogate, grids, study
        self.series: dict[str, xr.Variable] = {}
        own = [grids[name] for name in (*study.plume, *study.buildup)]
        if len({(grid.dims, grid.shape) for grid in own}) > 1:
            raise PartwiseError("plume and buildup lie on different grids.\nGive outputs on one.")
        if not own:
            return
        for dim in filter(is_named_as_time, own[0].dims):
            raise PartwiseError(
                f"plume and buildup would take {dim} for an axis in space.\n"
                f"Train with time_dim: {dim}."
            )
        # Beside other outputs, the geometry of a selection has taken its output's name.
        suffix, coords = f"_{[*study.plume, *study.buildup][0]}", own[0].coords
        geometry = {key: coords[key + suffix] for key in GEOMETRY if key + suffix in coords}
        self.grid, self.depth = replace(own[0], coords=coords | geometry), depth_axis(own[0])
        self.dims = tuple(dim for n, dim in enumerate(self.grid.dims) if n != self.depth)
        self.volumes, self.areas, length = _measures(self.grid, self.depth)
        self.reviewed = np.zeros(self.areas.shape)
        self._union = np.zeros((0, *self.areas.shape), bool)
        area = f"{length}{len(self.dims)}" * bool(length)
        for name, level in study.plume.items():
            where = f"where {name} is above {level:g}"
            volume = f"{length}{len(self.grid.dims)}" * bool(length)
            self._add("plume_volume", grids[name], draws, f"bulk volume {where}", volume)
            self._add("plume_footprint", grids[name], draws, f"area {where} at any depth", area)
        for name in study.buildup:
            self._add(
                "peak_buildup",
                grids[name],
                draws,
                f"largest rise of {name}",
                grids[name].units,
                -np.inf,
            )
            self._initial = _initial_pressure(surrogate, name, study.initial)
        self.series["review_area"] = xr.Variable(
            DRAW, np.zeros(draws), _attrs("area of review", area)
        )

    def observers(self, name: str) -> list[Observer]:
        return [self._plume] * (name in self.study.plume) + [self._buildup] * (
            name in self.study.buildup
        )

    def start(self, batch: Batch) -> None:
        if self.series:
            self._union = np.zeros((len(batch), *self.areas.shape), bool)

    def finish(self, batch: Batch) -> None:
        if self.series:
            self.reviewed += self._union.sum(axis=0)
            inside = self._union.reshape(len(batch), -1)
            areas = [self.areas.ravel()[own].sum() for own in inside]
            self.series["review_area"].data[batch.draws] = areas

    def _add(
        self, key: str, grid: Grid, draws: int, meaning: str, units: str, start: float = 0
    ) -> None:
        dims = (DRAW, grid.time_dim) if grid.time_dim else (DRAW,)
        values = np.full((draws, grid.steps)[: len(dims)], float(start))
        self.series[key] = xr.Variable(dims, values, _attrs(meaning, units))

    def _of(self, key: str) -> Annotated[np.ndarray, "draw step"]:
        return self.series[key].data.reshape(len(self.series[key]), -1)

    def _columns(self, inside: np.ndarray, window: Window) -> tuple[Any, Window]:
        """Whether any depth is inside, and where that is on the map."""
        inside = inside.reshape(*inside.shape[:2], *shape_of(window))
        lateral = tuple(part for n, part in enumerate(window) if n != self.depth)
        return (inside if self.depth is None else inside.any(axis=2 + self.depth)), lateral

    def _plume(self, batch: Batch, window: Window, values: Values) -> Callable[[], None]:
        inside, own = (
            values > next(iter(self.study.plume.values())),
            batch.ensemble.weights.get(_VOLUME),
        )
        volumes = self.volumes[window].reshape(1, -1)
        if own and own.grid.shape == self.grid.shape:
            runs = np.arange(len(batch) if own.varies else 1)
            volumes = own.read(runs, slice(0, 1), window).reshape(len(runs), -1)
        volume = (inside @ np.nan_to_num(volumes[..., None]).astype("f4"))[..., 0]
        columns, lateral = self._columns(inside, window)
        footprint = columns.reshape(*volume.shape, -1) @ self.areas[lateral].ravel()

        def note() -> None:
            self._of("plume_volume")[batch.draws] += volume
            self._of("plume_footprint")[batch.draws] += footprint
            self._union[:, *lateral] |= columns.any(axis=1)

        return note

    def _buildup(self, batch: Batch, window: Window, values: Values) -> Callable[[], None]:
        rise = values - self._initial(batch, window, values)
        peak = np.fmax.reduce(rise, axis=2)
        above = np.fmax.reduce(rise, axis=1, keepdims=True) > next(
            iter(self.study.buildup.values())
        )
        columns, lateral = self._columns(above, window)

        def note() -> None:
            peaks = self._of("peak_buildup")
            peaks[batch.draws] = np.fmax(peaks[batch.draws], peak)
            self._union[:, *lateral] |= columns[:, 0]

        return note

    def area_of_review(self, draws: int) -> xr.DataArray:
        """The probability on the map, with the map's own coordinates if the grid has them."""
        parts = [f"{name} is above {level:g}" for name, level in self.study.plume.items()]
        parts += [f"{name} rises by {level:g}" for name, level in self.study.buildup.items()]
        meaning = f"probability that {' or '.join(parts)}, at any depth and time"
        coords = {
            f"map_{key[-1].lower()}": (self.dims, _from_above(own.values, self.depth), own.attrs)
            for key in _MAP
            if (own := self.grid.coords.get(key)) and own.dims == self.grid.dims
        }
        found = xr.DataArray(self.reviewed / draws, coords, self.dims, attrs=_attrs(meaning, "1"))
        return found.transpose(*filter(None, in_zyx_order(self.dims))) if found.ndim == 2 else found


def _attrs(meaning: str, units: str) -> dict[str, str]:
    return {"long_name": meaning} | ({"units": units} if units else {})


def _from_above(values: np.ndarray, depth: int | None) -> np.ndarray:
    return values if depth is None else values.mean(axis=depth)


def _measures(grid: Grid, depth: int | None) -> tuple[np.ndarray, np.ndarray, str]:
    """The cells' volumes, the columns' areas, and the unit of length."""
    own = [grid.positions(dim) for dim in grid.dims]
    widths = [
        np.abs(np.gradient(c.values.astype(float))) if c.values.size > 1 else [1.0] for c in own
    ]
    lateral = [width for n, width in enumerate(widths) if n != depth]
    volumes, areas = (
        np.asarray(reduce(np.multiply.outer, map(np.array, each), np.ones(())))
        for each in (widths, lateral)
    )
    length, *others = {str(coordinate.attrs.get("units", "")) for coordinate in own} or {""}
    placed = {key: c for key, c in grid.coords.items() if c.dims == grid.dims}
    volumes = next((placed[key].values for key in (_VOLUME, "volume") if key in placed), volumes)
    if placed.keys() >= {*_MAP} and len(lateral) == 2:
        x, y = (_from_above(placed[key].values, depth) for key in _MAP)
        length = placed[_MAP[0]].attrs.get("units", "")
        if min(x.shape) > 1:
            (xj, xi), (yj, yi) = np.gradient(x), np.gradient(y)
            areas = np.abs(xi * yj - xj * yi)
    return volumes, areas, "" if others else length


def _initial_pressure(
    surrogate: Surrogate, output: str, given: float | str | None
) -> Callable[[Batch, Window, Values], np.ndarray | float]:
    """What to subtract from an output, in each draw and cell of a window."""
    dataset, grid, training = surrogate.dataset, surrogate.grids[output], surrogate.training
    recipe = dataset.outputs[output]
    if isinstance(given, str) and given not in dataset.inputs:
        with contextlib.suppress(ValueError):
            given = float(given)
    if isinstance(given, float | int) or (given is None and recipe.minus):
        return lambda *_: given or 0.0
    stored = (recipe.from_ or output).lower()
    likely = (
        name
        for name, own in dataset.inputs.items()
        if (own.from_ or name).lower() == (stored if own.select else f"{stored}_init")
    )
    if name := given or next(likely, None):
        if name not in dataset.inputs:
            raise PartwiseError(
                f"initial: {name} is not an input.\n{suggestion(name, dataset.inputs)}"
            )
        if (local := math.prod(surrogate.grids[name].shape) > 1) and surrogate.grids[
            name
        ].sizes != dict(zip(grid.dims, grid.shape, strict=True)):
            raise PartwiseError(f"initial: {name} is not on the grid of {output}.\nGive another.")

        def of_input(batch: Batch, window: Window, _: Values) -> np.ndarray:
            field, runs = batch.ensemble.inputs[name].untransformed(), np.arange(len(batch))
            found = (
                read_box(field, runs, grid.dims, window)
                if local
                else field.read(runs, slice(0, 1), everything(field.grid.shape))
            )
            return found.reshape(len(runs), 1, -1)

        return of_input
    if training and all(output in own.initial for own in training.values()):
        return lambda batch, window, _: np.array(
            [
                training[label].initial[output][window].reshape(1, -1)
                for label in batch.ensemble.groups
            ]
        )
    if grid.time_dim in grid.coords and grid.positions(grid.time_dim or "").values[0] == 0:
        return lambda batch, window, values: values[:, :1]
    raise PartwiseError(
        f"buildup: the initial state of {output} is not known.\nSet initial to a value or an "
        f"input, or train on the build-up: {{from: {recipe.from_ or output}, minus: INITIAL}}."
    )
