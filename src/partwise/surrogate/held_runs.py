"""Runs whose inputs partwise has made itself: a study's draws, and a posterior's members."""

import contextlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import xarray as xr

from partwise.data.arrays import HeldArray, ListedArray
from partwise.data.ensemble import Ensemble
from partwise.data.field import Field, Piece
from partwise.data.files import File
from partwise.data.grid import Coordinate
from partwise.data.labels import text
from partwise.errors import PartwiseError
from partwise.schema.dataset import Input
from partwise.surrogate.model import Surrogate

MEMBER = "member"


def held_runs(
    surrogate: Surrogate,
    values: Mapping[str, np.ndarray | xr.Variable],
    groups: tuple[str, ...],
    numbers: np.ndarray,
    file: str = "the prior",
) -> Ensemble:
    """Runs whose untransformed inputs lie on the training grids, after an axis of runs."""
    places, inputs = np.column_stack([np.zeros(len(groups), int), range(len(groups))]), {}
    for name, own in values.items():
        grid, recipe = surrogate.grids[name], surrogate.dataset.inputs[name]
        header = (MEMBER, *grid.dims), (len(groups), *grid.shape), own.dtype.str, (), ()
        array = (
            HeldArray(*header, own)
            if isinstance(own, xr.Variable)
            else ListedArray(*header, own if own.shape == header[1] else own.reshape(header[1]))
        )
        plain = Input(transform=recipe.transform, floor=recipe.floor)
        inputs[name] = Field(name, plain, grid, MEMBER, (Piece(array, None, {}, file),), places)
    labels = tuple(map(str, numbers))
    return Ensemble(MEMBER, None, labels, (file,) * len(groups), groups, inputs, {}, {})


def posterior_runs(surrogate: Surrogate, given: xr.Dataset | list[File]) -> Ensemble | None:
    """The members, if these are the result of a match. Its inputs are as the model takes them."""
    if isinstance(given, xr.Dataset):
        return _members(surrogate, given, "the posterior") if _is_posterior(given) else None
    if len(given) == 1 and given[0].format == "netcdf":
        with contextlib.suppress(OSError):  # its usual reader says what is wrong
            found = xr.open_dataset(given[0].path, engine="netcdf4", decode_cf=False, cache=False)
            if _is_posterior(found):
                return _members(surrogate, found, given[0].path)
            found.close()
    return None


def _is_posterior(dataset: xr.Dataset) -> bool:
    return dataset.attrs.get("study") == "match" and MEMBER in dataset.dims


def _members(surrogate: Surrogate, posterior: xr.Dataset, file: str) -> Ensemble:
    count, key = posterior.sizes[MEMBER], surrogate.dataset.group_by
    for name in (*surrogate.dataset.inputs, *filter(None, [key])):
        shape = (count, *getattr(surrogate.grids.get(name), "shape", ()))
        if name not in posterior or posterior[name].shape != shape:
            raise PartwiseError(
                f"{file} has no {name} like this surrogate's.\nMatch with this one."
            )
    groups = tuple(map(text, posterior[key].values)) if key else ("",) * count
    values = {name: posterior[name].variable for name in surrogate.dataset.inputs}
    found = held_runs(surrogate, values, groups, numbers := np.arange(count), file)
    doubts = {key: own for key, own in posterior.attrs.items() if key == "warning"}
    return replace(found, samples=Coordinate((MEMBER,), numbers, doubts))
