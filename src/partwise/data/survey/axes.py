"""Guessing the axes of bare arrays from their shapes and names."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from partwise.data import guessing

Shape = tuple[int, ...]
_COORDINATE = re.compile(r"(.*[/_-])?(coord|point|node|grid|mesh|loc|xy).*|(.*/)?[txyz]|times?")
_NOT_PLACES = re.compile(r".*(triangle|cell|element|connect|face).*")
_SPACE = ("z", "y", "x")


@dataclass(frozen=True)
class Axes:
    dims: dict[str, list[str]]
    """Of each array that differs between runs."""
    coords: dict[str, str]


def guess_axes(shapes: Mapping[str, Shape], many_runs: bool) -> Axes:
    """`many_runs` says that an axis of each array counts runs: its first, or MATLAB's last."""
    own, others, last = dict(shapes), {}, False
    if many_runs:
        ends = [_sharing(shapes, end) for end in (0, -1)]
        last = len(ends[1]) > len(ends[0]) and not any(map(_is_coordinate, ends[1]))
        own = {name: shapes[name][:-1] if last else shapes[name][1:] for name in ends[last]}
        others = {name: shape for name, shape in shapes.items() if name not in own}
    if not own:
        return Axes({}, {})
    sizes = {name: [size for size in shape if size > 1] for name, shape in own.items()}
    largest = max(sizes.values(), key=math.prod)
    places = {
        name: [size for size in shape if size > 1]
        for name, shape in others.items()
        if _is_coordinate(name)
    }
    names = _names(largest, sizes, places)

    dims = {}
    for name, shape in own.items():
        kept = iter(_of_array(name, sizes[name], largest, names))
        axes = [next(kept) if size > 1 else "_" for size in shape]
        dims[name] = [*axes, "sample"] if last else [*["sample"] * many_runs, *axes]
    coords: dict[str, str] = {}
    for name, lengths in places.items():
        fitting = [dim for dim, size in zip(names, largest, strict=True) if size in lengths]
        fitting.sort(key=lambda dim: dim[0] != name.rpartition("/")[2][0].lower())
        if fitting and (len(lengths) == 1 or fitting[0] == "point"):
            coords.setdefault(fitting[0], name)
    return Axes(dims, coords)


def _is_coordinate(name: str) -> bool:
    return bool(_COORDINATE.fullmatch(name.lower())) and not _NOT_PLACES.fullmatch(name.lower())


def _sharing(shapes: Mapping[str, Shape], end: int) -> list[str]:
    """The arrays that have the largest array's size at one end."""
    shaped = {name: shape for name, shape in shapes.items() if shape}
    count = max(shaped.values(), key=math.prod, default=(0,))[end]
    return [name for name, shape in shaped.items() if shape[end] == count]


def _names(
    largest: list[int], sizes: Mapping[str, list[int]], places: Mapping[str, list[int]]
) -> list[str]:
    """For the largest array. Its time is the one axis that a field of one axis fewer lacks."""
    time = None
    for shape in sizes.values():
        lacking = [a for a in range(len(largest)) if largest[:a] + largest[a + 1 :] == shape]
        time = lacking[0] if shape and lacking else time
    count = len(largest) - (time is not None)
    names = (
        list(_SPACE[-count:]) if 0 < count <= len(_SPACE) else [f"axis{n}" for n in range(count)]
    )
    if count == 1 and any(len(shape) == 2 and min(shape) <= 3 for shape in places.values()):
        names = ["point"]
    if time is not None:
        names.insert(time, "time")
    return names


def _of_array(name: str, shape: list[int], largest: list[int], names: list[str]) -> list[str]:
    steady = [(dim, size) for dim, size in zip(names, largest, strict=True) if dim != "time"]
    timed = [(dim, size) for dim, size in zip(names, largest, strict=True) if dim == "time"]
    for option in (list(zip(names, largest, strict=True)), steady, timed):
        if shape == [size for _, size in option]:
            return [dim for dim, _ in option]
    word = "parameter" if guessing.is_named_as_input(name) and len(shape) == 1 else "axis"
    return [f"{word}{size}" + "b" * shape[:axis].count(size) for axis, size in enumerate(shape)]
