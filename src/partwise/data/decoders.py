"""Reading values through the library of their format.

Each library is imported when it is first needed: a job that reads only mapped arrays starts faster.
"""

import errno
import shutil
import tempfile
import threading
import warnings
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from partwise.errors import PartwiseError

if TYPE_CHECKING:
    import xarray as xr

OPEN_FILES = 100  # below xarray's own limit, and the 256 descriptors that macOS allows
_KEPT_BYTES = 1 << 20  # a larger array that was unpacked whole waits in a scratch file
HDF5_LOCK = threading.Lock()  # HDF5 is not built for threads, even on different files
_DAMAGE = (OSError, EOFError, LookupError, RuntimeError, TypeError, ValueError)

Take = Callable[[tuple[int | slice, ...]], Any]


@contextmanager
def reading(path: str, form: str) -> Iterator[None]:
    """Turn what a library raises at a damaged file into a message."""
    try:
        yield
    except PartwiseError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())[:200]
        raise PartwiseError(
            f"{path} cannot be read as {form} ({cause}).\nCheck that it is a whole {form} file."
        ) from None


def open_labelled(path: str, engine: str = "netcdf4") -> xr.Dataset:
    """A lazy data set whose times are the numbers in the file. No coordinate is read yet."""
    import xarray as xr

    with (
        reading(path, DECODERS[engine][0]),
        warnings.catch_warnings(action="ignore", category=xr.SerializationWarning),
    ):
        opened = partial(xr.open_dataset, path, cache=False, create_default_indexes=False)
        if engine != "zarr":
            return opened(engine=engine, decode_times=False, decode_timedelta=False)
        raw = opened(engine=engine, decode_cf=False, consolidated=False)
        for own in () if Path(path, "zarr.json").exists() else raw.variables.values():
            if np.array_equal(own.attrs.get("_FillValue", ()), 0):  # Zarr 2's default, not a mark
                del own.attrs["_FillValue"]
        return xr.decode_cf(raw, decode_times=False, decode_timedelta=False)


def npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether the order is Fortran's, and the type. The stream is left at the values."""
    major, _ = np.lib.format.read_magic(stream)
    if major == 1:
        return np.lib.format.read_array_header_1_0(stream)
    return np.lib.format.read_array_header_2_0(stream)


def decoded(library: str, path: str, name: str, modified: int, key: tuple[int | slice, ...]) -> Any:
    """A variable's values at `key`, with its axes in the order in which they are stored."""
    with HDF5_LOCK, reading(path, DECODERS[library][0]):
        return _opened(library, path, name, modified)(key)


def close_files() -> None:
    """Let go of the files that were read, so that their owner can write them again."""
    with HDF5_LOCK:
        _opened.cache_clear()


@lru_cache(OPEN_FILES)
def _opened(library: str, path: str, name: str, modified: int) -> Take:
    return DECODERS[library][1](path, name)


def _xarray(engine: str, path: str, name: str) -> Take:
    variable = open_labelled(path, engine).variables[name]
    return lambda key: variable[key].values


def _hdf5(path: str, name: str) -> Take:
    import h5py

    return h5py.File(path)[name].__getitem__


def _bare_zarr(path: str, name: str) -> Take:
    import zarr

    return zarr.open_array(path, path=name, mode="r").__getitem__


def _npz(path: str, name: str) -> Take:
    with zipfile.ZipFile(path) as archive, archive.open(name) as member:
        shape, fortran, dtype = npy_header(member)
        return _unpacked(partial(shutil.copyfileobj, member), shape[:: -1 if fortran else 1], dtype)


def _mat(path: str, name: str) -> Take:
    from scipy.io import loadmat

    values = loadmat(path, variable_names=[name])[name].T
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf":
        raise PartwiseError(f"{path}: {name} is not a full array of real numbers.\nLeave it out.")
    return _unpacked(values.tofile, values.shape, values.dtype)


def _unpacked(write: Callable[[Any], object], shape: tuple[int, ...], dtype: np.dtype) -> Take:
    """An array that can only be decoded whole, so that it is decoded once."""
    scratch = tempfile.TemporaryFile()  # noqa: SIM115  (it lasts as long as the function below)
    write(scratch)
    scratch.flush()

    def mapped() -> np.ndarray:
        return np.memmap(scratch, dtype, "r", 0, shape)

    if mapped().nbytes <= _KEPT_BYTES:
        with scratch:
            return np.array(mapped()).__getitem__

    def take(key: tuple[int | slice, ...]) -> Any:
        return np.asarray(mapped())[key]

    weakref.finalize(take, scratch.close)
    return take


DECODERS: dict[str, tuple[str, Callable[[str, str], Take]]] = {
    "netcdf4": ("netCDF", partial(_xarray, "netcdf4")),
    "zarr": ("Zarr", partial(_xarray, "zarr")),
    "bare zarr": ("Zarr", _bare_zarr),
    "hdf5": ("HDF5", _hdf5),
    "npz": (".npz", _npz),
    "mat": ("MATLAB", _mat),
}
