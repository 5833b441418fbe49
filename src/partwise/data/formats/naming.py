"""Names for the axes of bare arrays: from the config, from a surrogate, or else by their sizes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import xarray as xr

from partwise.data.arrays import Array
from partwise.data.coordinates import coordinate_arrays
from partwise.data.files import File
from partwise.data.formats.bare import Bare
from partwise.data.sources import Source
from partwise.errors import PartwiseError, listing
from partwise.schema.dataset import Dataset

Dims = tuple[str, ...]


@dataclass(frozen=True)
class Naming:
    """What a reader must be told of files that do not describe themselves."""

    sample_dim: str = "sample"
    batched: bool = False
    """Whether each of several files holds several runs."""
    dims: Mapping[str, tuple[Dims, ...]] = field(default_factory=dict)
    """The variables that differ between runs, each with the names that its axes may have."""
    shared: Mapping[str, tuple[Dims, ...]] = field(default_factory=dict)
    """The same for those that all runs share."""
    grid: tuple[int, int, int] | None = None
    """The shape of GRDECL properties."""
    exclude: tuple[str, ...] = ()
    """Runs whose rows in a table may hold anything."""
    predicting: bool = False

    @classmethod
    def of(cls, dataset: Dataset, weights: Iterable[str] = (), test: bool = False) -> Naming:
        dims: dict[str, tuple[Dims, ...]] = {dataset.group_by: ((),)} if dataset.group_by else {}
        spaces = []
        for name, own in dataset.variables.items():
            given = () if own.dims is None else (own.dims,)
            time = getattr(own, "time_dim", None) or dataset.time_dim
            steady = [tuple(dim for dim in each if dim != time) for each in given]
            spaces += [tuple(d for d in each if d not in dataset.sample_dims) for each in steady]
            name = (own.test_from if test else None) or own.from_ or name
            dims[name] = given or dims.get(name, ())
            if own.subtrahend and own.subtrahend.from_:
                dims.setdefault(own.subtrahend.from_, (*given, *steady))
        shared = dict.fromkeys(coordinate_arrays(dataset), ()) | dict.fromkeys(
            weights, tuple(spaces[::-1])
        )
        return cls(
            dataset.sample_dims[-1], bool(dataset.sample_dim), dims, shared, None, dataset.exclude
        )


def named_source(file: File, bare: Bare, naming: Naming) -> Source:
    """The arrays, with named axes. Those that nobody asks for keep axes of their own."""
    place = f"{file.path}/{bare.group}" if bare.group else file.path
    unlabelled = bare.group is None and file.label is None
    many = unlabelled and (file.alone or naming.batched)
    arrays, headers = {}, {}
    sizes: dict[str, tuple[int, str]] = {}
    for name, array in bare.arrays.items():
        if name in bare.packed and name in naming.dims:
            raise PartwiseError(
                f"{place}: {name} is packed with scale_factor or add_offset, as in netCDF.\n"
                "Name the file .nc, or save plain values."
            )
        shape = logical_shape(array)
        choices = naming.dims.get(name, naming.shared.get(name))
        if choices:
            runs = many and name in naming.dims
            dims = _given(place, name, shape, choices, naming.sample_dim, runs)
        elif name in naming.dims:
            dims = _by_size(shape, naming.sample_dim if many else None, file.format == "mat")
        else:
            dims = _by_size(shape, None, False)
        kept = {dim: size for dim, size in zip(dims, shape, strict=True) if dim != "_"}
        for dim, size in kept.items():
            if (other := sizes.setdefault(dim, (size, name)))[0] != size:
                raise PartwiseError(
                    f"{place}: {name} has {size} positions along {dim}, and {other[1]} has "
                    f"{other[0]}.\nCheck their dims, or leave one out."
                )
        own = [f"_{axis}" if dim == "_" else dim for axis, dim in enumerate(dims)]
        array = replace(array, dims=tuple(own[int(axis)] for axis in array.dims))
        key = f"{name} "  # xarray would take a variable with an axis's name for its coordinate
        arrays[key] = array.at({dim: 0 for dim in own if dim not in kept})
        kind = np.dtype(array.dtype)
        values = np.broadcast_to(np.zeros((), kind), tuple(kept.values()))
        if kind.kind in "SU" and len(kept) <= 1:
            values = arrays[key].read({}, tuple(kept))
        attrs = {"units": bare.units[name]} if name in bare.units else {}
        headers[key] = xr.Variable(tuple(kept), values, attrs)
    return Source(
        place,
        xr.Dataset(headers),
        bare.group or file.label,
        reader=arrays.__getitem__,
        aliases={key[:-1]: key for key in arrays},
        guessed=unlabelled
        and not naming.batched
        and any(naming.dims.get(n) == () for n in bare.arrays),
    )


def logical_shape(array: Array) -> tuple[int, ...]:
    """A bare array's shape as its maker saw it."""
    return tuple(size for _, size in sorted(zip(map(int, array.dims), array.shape, strict=True)))


def _given(
    place: str,
    name: str,
    shape: tuple[int, ...],
    choices: tuple[Dims, ...],
    sample: str,
    runs: bool,
) -> Dims:
    """The first choice that fits. The runs' axis, and axes of size 1, may be left unnamed."""
    options = [
        option
        for dims in choices
        for option in (
            *([(sample, *dims)] if runs and sample not in dims else []),
            dims,
            tuple(dim for dim in dims if dim != sample),
        )
    ]
    ones = [axis for axis, size in enumerate(shape) if size == 1]
    for spare in range(len(ones) + 1):
        dropped = ones[len(ones) - spare :]
        for option in (option for option in options if len(option) + spare == len(shape)):
            names = iter(option)
            dims = tuple("_" if axis in dropped else next(names) for axis in range(len(shape)))
            real = [dim for dim, size in zip(dims, shape, strict=True) if dim != "_" or size > 1]
            if "_" not in real and len(set(real)) == len(real):
                return dims
    raise PartwiseError(
        f"{place}: {name} has the shape {shape}, which the dims [{listing(choices[0])}] do not fit."
        "\nGive each axis a name of its own."
    )


def _by_size(shape: tuple[int, ...], sample: str | None, matlab: bool) -> Dims:
    """Runs first. Arrays of one shape get the same names, and so lie on one grid."""
    dims, seen = [], Counter[int]()
    for size in shape:
        if size == 1 and matlab and len(shape) == 2:  # it has no scalars and no plain vectors
            dims.append("_")
        elif sample and sample not in dims:
            dims.append(sample)
        else:
            seen[size] += 1
            dims.append(f"axis{size}" + f"_{seen[size]}" * (seen[size] > 1))
    return tuple(dims)
