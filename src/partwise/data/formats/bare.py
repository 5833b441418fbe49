"""Arrays whose axes have no names: .npy, .npz, .mat, plain HDF5 and plain Zarr.

Until `naming` names them, an array's dimensions are the numbers of its axes as its maker saw them.
Fortran's and MATLAB's order is C's with the axes reversed, so nothing is ever transposed on disk.
"""

import itertools
import math
import struct
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from partwise.data.arrays import Array, DecodedArray, MappedArray
from partwise.data.decoders import npy_header, reading
from partwise.data.files import File, parts_of
from partwise.data.formats.limits import check_claim, check_length
from partwise.data.labels import natural, text

_MATLAB_TYPES = {"double": "f8", "single": "f4", "logical": "u1"}
_FEWEST_GROUPS, _LOOKED_AT = 3, 100


@dataclass(frozen=True)
class Bare:
    """The arrays of a file, or of one run's group in it."""

    arrays: dict[str, Array]
    units: dict[str, str] = field(default_factory=dict)
    group: str | None = None
    packed: set[str] = field(default_factory=set)


def npy_arrays(file: File) -> Iterator[Bare]:
    with reading(file.path, ".npy"), Path(file.path).open("rb") as stream:
        array = _mapped(file.path, *npy_header(stream), stream.tell())
    yield Bare({file.name: array})


def npz_arrays(file: File) -> Iterator[Bare]:
    path, arrays = file.path, {}
    with reading(path, ".npz"), Path(path).open("rb") as raw, zipfile.ZipFile(raw) as archive:
        for member in (own for own in archive.infolist() if own.filename.endswith(".npy")):
            with archive.open(member) as stream:
                shape, fortran, dtype = npy_header(stream)
                start = stream.tell()
            if not dtype.hasobject:
                check_length(path, member.file_size, start + math.prod(shape) * dtype.itemsize)
            if member.compress_type == zipfile.ZIP_STORED:
                raw.seek(member.header_offset + 26)  # the lengths of its name and its extra field
                start += member.header_offset + 30 + sum(struct.unpack("<HH", raw.read(4)))
                array = _mapped(path, shape, fortran, dtype, start)
            else:
                array = _decoded(file, "npz", member.filename, shape, dtype, fortran)
            arrays[member.filename.removesuffix(".npy")] = array
    yield Bare(arrays)


def mat_arrays(file: File) -> Iterator[Bare]:
    if h5py.is_hdf5(file.path):  # version 7.3
        yield from hdf5_arrays(file)
        return
    from scipy.io import matlab, whosmat  # not at the top: few runs need it

    arrays = {}
    with reading(file.path, "MATLAB"):
        try:
            contents = whosmat(file.path)
        except matlab.MatReadError as error:
            raise ValueError(error) from None
    for name, shape, kind in contents:
        dtype = np.dtype(kind if "int" in kind else _MATLAB_TYPES.get(kind, "O"))
        arrays[name] = _decoded(file, "mat", name, shape, dtype, fortran=True)
    yield Bare(arrays)


def hdf5_arrays(file: File) -> Iterator[Bare]:
    """One for the file or, where its top level is only groups that are alike, one for each."""
    whole = Bare({})

    def visit(name: str, found: Any) -> None:
        if not isinstance(found, h5py.Dataset) or found.shape is None or name.startswith("#"):
            return
        fortran = "MATLAB_class" in found.attrs
        shape = found.shape[:: -1 if fortran else 1]
        if found.dtype.kind in "biuf" and (offset := found.id.get_offset()):
            array = _mapped(file.path, shape, fortran, found.dtype, offset)
        else:
            array = _decoded(file, "hdf5", name, shape, found.dtype, fortran, found.chunks or ())
        _add(whole, name, array, found.attrs, found.fillvalue)

    with reading(file.path, "HDF5"), h5py.File(file.path) as hdf5:
        hdf5.visititems(visit)
    groups: dict[str, dict[str, Array]] = {}
    for name, array in whole.arrays.items():
        groups.setdefault(name.partition("/")[0], {})[name.partition("/")[2]] = array
    numbered = all("" not in own and any(map(str.isdigit, key)) for key, own in groups.items())
    if len(groups) < _FEWEST_GROUPS or not numbered or file.label is not None:
        yield whole
        return
    for group in sorted(groups, key=natural):
        units = whole.units
        own = {name: units[key] for name in groups[group] if (key := f"{group}/{name}") in units}
        yield Bare(groups[group], own, group, whole.packed)


def _add(bare: Bare, name: str, array: Array, attrs: Mapping[str, Any], fill: Any) -> None:
    """With what its attributes say. A fill value of 0 is only the format's default."""
    marks = [*np.ravel(attrs.get("_FillValue", ())), *filter(None, np.ravel(fill))]
    numbers = (float(own) for own in marks if isinstance(own, np.number) and own == own)
    numeric = np.dtype(array.dtype).kind in "iuf"
    bare.arrays[name] = replace(array, missing=tuple(dict.fromkeys(numbers)) if numeric else ())
    if {"scale_factor", "add_offset"} & attrs.keys():
        bare.packed.update({name, name.partition("/")[2]})
    if np.size(attrs.get("units", ())):
        bare.units[name] = text(np.ravel(attrs["units"])[0])


def is_netcdf(file: File) -> bool:
    """Whether an HDF5 file names its axes, as netCDF does."""
    with reading(file.path, "HDF5"), h5py.File(file.path) as hdf5:
        first = itertools.islice(hdf5.values(), _LOOKED_AT)
        scaled = any(own is not None and "DIMENSION_LIST" in own.attrs for own in first)
        return scaled or "_NCProperties" in hdf5.attrs


def zarr_arrays(file: File) -> Iterator[Bare]:
    """Nothing, if the store names its axes."""
    import zarr  # not at the top: few runs need it

    with reading(file.path, "Zarr"):
        root = zarr.open(file.path, mode="r")
        nodes = root.members(max_depth=None) if isinstance(root, zarr.Group) else [("", root)]
        found = {name: own for name, own in nodes if isinstance(own, zarr.Array)}
    if "" not in found and any(
        "_ARRAY_DIMENSIONS" in own.attrs or getattr(own.metadata, "dimension_names", None)
        for own in found.values()
    ):
        return
    whole = Bare({})
    for name, own in sorted(found.items()):
        array = _decoded(file, "bare zarr", name, own.shape, own.dtype, False, own.chunks)
        _add(whole, name or Path(file.path).stem, array, own.attrs, own.fill_value)
    yield whole


def _axes(shape: tuple[int, ...], fortran: bool) -> tuple[tuple[str, ...], tuple[int, ...]]:
    order = -1 if fortran else 1
    return tuple(map(str, range(len(shape))))[::order], tuple(map(int, shape))[::order]


def _mapped(path: str, shape: tuple[int, ...], fortran: bool, dtype: np.dtype, start: int) -> Array:
    if not dtype.hasobject:
        check_length(path, Path(path).stat().st_size, start + math.prod(shape) * dtype.itemsize)
    return MappedArray(*_axes(shape, fortran), dtype.str, (), (), path, start)


def _decoded(
    file: File,
    library: str,
    name: str,
    shape: tuple[int, ...],
    dtype: np.dtype,
    fortran: bool,
    chunks: tuple[int, ...] = (),
) -> Array:
    stats = [Path(path).stat() for path in parts_of(file)]
    check_claim(file.path, sum(own.st_size for own in stats), math.prod(shape) * dtype.itemsize)
    modified = max(own.st_mtime_ns for own in stats)
    return DecodedArray(
        *_axes(shape, fortran), dtype.str, (), tuple(chunks), file.path, name, modified, library
    )
