"""Which of a grid's dimensions are z, y and x, and which way z points."""

import re

from partwise.data.grid import Grid

_AXES = {
    **dict.fromkeys(("z", "k", "depth", "height", "level", "lev", "layer"), 0),
    **dict.fromkeys(("y", "j", "lat", "latitude"), 1),
    **dict.fromkeys(("x", "i", "lon", "longitude"), 2),
}


def in_zyx_order(names: tuple[str, ...]) -> tuple[str, ...]:
    """Up to three names as z, y and x, by what they say or else by their order. "" is none."""
    axes = ["", "", ""]
    for name in names:
        if (axis := _AXES.get(name.lower())) is not None and not axes[axis]:
            axes[axis] = name
    for name in reversed(names):
        if name not in axes:
            axes[max(axis for axis in range(3) if not axes[axis])] = name
    return tuple(axes)


def depth_axis(grid: Grid) -> int | None:
    depth = in_zyx_order(grid.dims)[0] if 1 < len(grid.dims) <= 3 else ""
    return grid.dims.index(depth) if depth else None


def points_down(grid: Grid, dim: str) -> bool:
    """By its name or its coordinate's attributes. A simulator's z counts layers from the top."""
    own = grid.coords.get(dim)
    if not own and dim == "z" and "CELL_DEPTH" in grid.coords:
        return True
    words = " ".join([dim, *map(str, own.attrs.values() if own else ())]).lower()
    return bool(re.search("depth|down|layer", words))
