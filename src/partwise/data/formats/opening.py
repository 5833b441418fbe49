"""Each file through the reader of its format."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import xarray as xr

from partwise.data.files import File
from partwise.data.formats import bare
from partwise.data.formats.labelled import labelled_sources
from partwise.data.formats.naming import Naming, named_source
from partwise.data.formats.tables import table_source
from partwise.data.sources import Source
from partwise.errors import PartwiseError
from partwise.parallel import progress

_BARE = {
    "npy": bare.npy_arrays,
    "npz": bare.npz_arrays,
    "mat": bare.mat_arrays,
    "hdf5": bare.hdf5_arrays,
    "zarr": bare.zarr_arrays,
}
_UNREAD = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "Save the sheet as CSV"),
    **dict.fromkeys((".pt", ".pth", ".pkl"), "Loading it could run code: save it with numpy.savez"),
}


def open_files(files: Sequence[File], naming: Naming | None = None) -> Generator[Source]:
    """Each source in turn, open until the next is asked for. A file that fails says why."""
    for together in progress(_read_together(files), "reading headers"):
        first = together[0]
        optional = first.format in ("npy", "table", "parameters")
        try:
            for source in _sources(together, naming or Naming()):
                yield replace(source, series=first.series, optional=optional)
        except PartwiseError as error:
            failed = Source(first.path, xr.Dataset(), first.label, failure=error)
            yield replace(failed, series=first.series, optional=optional)


def first_sources(files: Sequence[File], naming: Naming) -> list[Source]:
    """The headers of each series' first readable source, or else its first failure."""
    found: dict[str, Source] = {}
    for together in _read_together(files):
        series = together[0].series
        if series not in found or found[series].failure:
            with closing(open_files(together, naming)) as sources:
                source = next(sources)
            found[series] = found.get(series, source) if source.failure else source
    return list(found.values())


def bare_arrays(file: File) -> list[bare.Bare]:
    """The arrays of a file that does not name its axes. Other files give none."""
    if file.format not in _BARE or (file.format == "hdf5" and bare.is_netcdf(file)):
        return []
    return list(_BARE[file.format](file))


def _read_together(files: Sequence[File]) -> list[list[File]]:
    """A run's property files are one source, and so are all runs' files of parameters."""
    groups: dict[object, list[File]] = {}
    for file in files:
        key: object = file.path
        if file.format == "grdecl":
            key = (file.format, file.label)
        elif file.format == "parameters" or (file.format == "table" and file.label is not None):
            key = (file.format, file.series)
        groups.setdefault(key, []).append(file)
    return list(groups.values())


def _includes(path: str) -> bool:
    return bool(re.search(rb"(?m)^\s*INCLUDE\b", Path(path).read_bytes()))


def _sources(files: list[File], naming: Naming) -> Iterator[Source]:
    file = files[0]
    if file.format == "absent":
        raise PartwiseError(f"{file.path} is missing.\nSimulate the run again.")
    if remedy := _UNREAD.get(Path(file.path).suffix.lower()):
        raise PartwiseError(f"{file.path} is in a format that partwise does not read.\n{remedy}.")
    if file.format in ("table", "parameters"):
        yield table_source(files, naming.sample_dim, naming.exclude, naming.dims)
    elif file.format == "eclipse":
        from partwise.data.eclipse.case import open_case  # not at the top: it imports resfo

        yield replace(open_case(file.path, file.label), caseless=True)
    elif file.format == "grdecl":
        from partwise.data.eclipse.grdecl import open_grdecl

        paths = [own.path for own in files]
        if not naming.predicting and (including := next(filter(_includes, paths), None)):
            raise PartwiseError(
                f"{including} has an INCLUDE, whose changes would go unseen in training.\n"
                "List the included files themselves under files."
            )
        yield replace(open_grdecl(paths, file.label, naming.grid), caseless=True)
    elif found := bare_arrays(file):
        yield from (named_source(file, own, naming) for own in found)
    else:
        yield from labelled_sources(file)
