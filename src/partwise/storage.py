"""Frozen dataclasses on disk: a folder with one JSON file and plain .npy arrays.

Only classes marked with `stored` are rebuilt, so loading never runs code from a file.
"""

import dataclasses
import errno
import json
import mmap
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from partwise.errors import PartwiseError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SCRATCH = ".scratch"
_PROBE_BYTES = 1 << 20
_DECLARED = re.compile(r"^@(?:storage\.)?stored\n(?:@.*\n)*class (\w+)", re.MULTILINE)
_MAP_ABOVE_BYTES = 1 << 20  # a mapping holds a file descriptor, so small arrays are read instead
_COPY_BYTES = 1 << 26

_CLASSES: dict[str, Any] = {}


def stored[T](cls: type[T]) -> type[T]:
    """Allow a dataclass in stored files. Its name and fields become part of the format."""
    _CLASSES[cls.__name__] = cls
    return cls


def encode(value: Any, put: Callable[[np.ndarray], int] | None = None) -> Any:
    """`value` as JSON data. `put` stores an array and returns its number."""
    if isinstance(value, np.ndarray) and put:
        return {"$": "array", "number": put(value)}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, slice):
        return {"$": "slice", "range": encode([value.start, value.stop, value.step])}
    if dataclasses.is_dataclass(value):
        fields = {f.name: encode(getattr(value, f.name), put) for f in dataclasses.fields(value)}
        return {"$": type(value).__name__, **fields}
    if isinstance(value, dict):
        return {"$": "dict", "items": {key: encode(item, put) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return [encode(item, put) for item in value]
    return value


def decode(data: Any, get: Callable[[int], np.ndarray] | None = None) -> Any:
    """The inverse of `encode`. Sequences come back as tuples."""
    if isinstance(data, list):
        return tuple(decode(item, get) for item in data)
    if not isinstance(data, dict):
        return data
    if data["$"] == "array" and get:
        return get(data["number"])
    if data["$"] == "slice":
        return slice(*data["range"])
    if data["$"] == "dict":
        return {key: decode(item, get) for key, item in data["items"].items()}
    return _class(data["$"])(**{key: decode(data[key], get) for key in data if key != "$"})


def _class(name: str) -> Any:
    """A stored class, whose module a step or a dask worker may have had no reason to import."""
    if name not in _CLASSES:
        import_module(_homes()[name])
    return _CLASSES[name]


@cache
def _homes() -> dict[str, str]:
    """The module of each stored class, from partwise's own source."""
    package = Path(__file__).parent
    return {
        name: ".".join(["partwise", *file.relative_to(package).with_suffix("").parts])
        for file in package.rglob("*.py")
        for name in _DECLARED.findall(file.read_text("utf-8"))
    }


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A place to write a file or folder, moved to `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
        draft = Path(scratch, "draft")
        yield draft
        put(draft, path)


def put(draft: Path, path: Path) -> None:
    """Move a draft from a scratch folder into its place, and a folder that was there out of it."""
    if draft.is_dir() and path.is_dir():
        path.rename(draft.with_name(f"{draft.name}.replaced"))
    draft.replace(path)


@contextmanager
def scratch_beside(path: Path, owner: str) -> Iterator[Path]:
    """A folder on the same disk. If a kill leaves it behind, its suffix shows what it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{path.name}{owner}."
    with tempfile.TemporaryDirectory(SCRATCH, prefix, path.parent.resolve(), True) as folder:
        yield Path(folder)


def discard(path: Path) -> None:
    """Delete a file or folder, if there is one. A kill cannot leave part of it under its name."""
    with suppress(FileNotFoundError):
        if path.is_dir() and not path.is_symlink():
            doomed = path.with_name(f".{secrets.token_hex(6)}{SCRATCH}")
            shutil.rmtree(path.rename(doomed), ignore_errors=True)  # a dying job may still write
        else:
            path.unlink()


def full_disk(error: BaseException, scratch: Path | None = None) -> PartwiseError | None:
    """The error to show, if this one came from lack of room on the disk or in the quota.

    numpy and netCDF do not say why they could not write, so a little is written to `scratch`.
    """
    if scratch:
        try:
            (scratch / "probe").write_bytes(bytes(_PROBE_BYTES))
        except OSError as plain:
            error = plain
    if getattr(error, "errno", None) not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return None
    return PartwiseError(
        f"There is no room left for the results in {Path.cwd()}.\n"
        "Free some (`partwise clean` may help) and run again. Finished jobs are kept."
    )


def save(value: Any, path: Path, link: bool = False) -> None:
    """Write `value` as the folder `path`. With `link`, mapped arrays share their files."""
    with whole(path) as folder:
        (folder / "arrays").mkdir(parents=True)
        arrays: dict[int, tuple[int, np.ndarray]] = {}

        def number_of(array: np.ndarray) -> int:  # one that several parts share is stored once
            return arrays.setdefault(id(array), (len(arrays), array))[0]

        manifest = {"format_version": FORMAT_VERSION, "content": encode(value, number_of)}
        (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))
        for number, array in arrays.values():
            _write_array(array, folder / "arrays" / f"{number}.npy", link)


def _write_array(array: np.ndarray, file: Path, link: bool) -> None:
    if not isinstance(array.base, mmap.mmap):
        np.save(file, array, allow_pickle=False)
    elif link and isinstance(array, np.memmap) and array.filename:
        try:
            os.link(array.filename, file)
        except OSError:  # exFAT and some network file systems have no hard links
            shutil.copyfile(array.filename, file)
    else:
        with writing(file, array.shape, array.dtype) as write:
            values = array.reshape(-1)
            for start in range(0, array.size, size := _COPY_BYTES // array.itemsize):
                write(start, values[start : start + size])
                release(array)


def load(path: Path) -> Any:
    """Read a folder that `save` wrote. Large arrays are mapped, not read."""
    return _load(path, lambda content: content)


def load_field(path: Path, name: str) -> Any:
    """One field of the stored dataclass, or None."""
    return _load(path, lambda content: dict(content).get(name))


def _load(path: Path, part: Callable[[Any], Any]) -> Any:
    try:
        manifest = json.loads((path / MANIFEST).read_text())
        version = manifest["format_version"]
        if version == FORMAT_VERSION:
            arrays = cache(lambda number: read_array(path / f"arrays/{number:d}.npy"))
            return decode(part(manifest["content"]), arrays)
    except (OSError, EOFError, KeyError, TypeError, ValueError) as error:
        raise PartwiseError(
            f"{path} is damaged ({error}).\nCopy the whole folder again, or delete it and rerun."
        ) from error
    raise PartwiseError(
        f"{path} has format version {version}, and this partwise reads version {FORMAT_VERSION}."
        "\nUpgrade partwise."
    )


def read_array(file: Path) -> np.ndarray:
    """A .npy file, mapped if it is large."""
    large = file.stat().st_size > _MAP_ABOVE_BYTES
    return np.load(file, mmap_mode="r" if large else None, allow_pickle=False)


def release(array: np.ndarray) -> None:
    """Take a mapped array's pages out of this process's resident memory."""
    if isinstance(array.base, mmap.mmap):
        array.base.madvise(mmap.MADV_DONTNEED)


@contextmanager
def writing(
    file: Path, shape: tuple[int, ...], dtype: np.dtype
) -> Iterator[Callable[[int, np.ndarray], int]]:
    """Write a .npy file in pieces, without ever holding or mapping it.

    The function takes a position in C order and the values from there on, and returns their end.
    """
    header = {"descr": dtype.str, "fortran_order": False, "shape": tuple(map(int, shape))}
    with file.open("wb") as stream:
        np.lib.format.write_array_header_1_0(stream, header)
        start = stream.tell()

        def write(position: int, piece: np.ndarray) -> int:
            stream.seek(start + position * dtype.itemsize)
            stream.write(np.ascontiguousarray(piece, dtype).reshape(-1).data)
            return position + piece.size

        yield write
