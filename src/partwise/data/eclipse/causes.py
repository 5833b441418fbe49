"""Which variables define a run, and which of them the simulator computes from others."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from partwise.data.eclipse.arrays import SPACE
from partwise.data.eclipse.catalogue import Catalogue
from partwise.data.eclipse.corner_points import GEOMETRY

_SIZES = ("DEPTH", "DX", "DY", "DZ", "TOPS", "BOTTOMS")  # they repeat the geometry
_BOOKKEEPING = ("CELLID", "PART", "SUBG", "MPI_RANK")
_GRID = (*GEOMETRY, *_SIZES, "ACTNUM")
_EQUILIBRIUM = (*GEOMETRY, *_SIZES, "EQLNUM", "PVTNUM")
_SATURATIONS = (*_EQUILIBRIUM, "SATNUM", "SWATINIT", "SWL", "SWU", "SGL", "SGU", "PCW", "PCG")
_STATE = ("PRESSURE_INIT", "SWAT_INIT", "SGAS_INIT", "RS_INIT", "RV_INIT", "TEMP_INIT")
_COMPUTED_FROM = {
    "PORV": ("PORO", "NTG", "MULTPV", *_GRID),
    **{
        f"TRAN{axis}": (f"PERM{axis}", f"MULT{axis}", f"MULT{axis}-", "NTG", *_GRID)
        for axis in "XYZ"
    },
    "PPCW": ("SWATINIT", "PCW", *_EQUILIBRIUM),
    "PRESSURE_INIT": _EQUILIBRIUM,
    "TEMP_INIT": _EQUILIBRIUM,
    "SWAT_INIT": _SATURATIONS,
    "SGAS_INIT": ("SWAT_INIT", *_SATURATIONS),
    "RS_INIT": ("PRESSURE_INIT", *_EQUILIBRIUM),
    "RV_INIT": ("PRESSURE_INIT", *_EQUILIBRIUM),
}
_OTHER_STATE = (*_STATE, "PORV", "PORO", *_SATURATIONS)
_OFTEN_COPIED = ("PERMY", "PERMZ")


class Causes(Mapping[str, tuple[str, ...]]):
    """`Source.causes`, worked out when it is first used: only values show what is a copy."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    def __getitem__(self, name: str) -> tuple[str, ...]:
        return self._parents[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parents)

    def __len__(self) -> int:
        return len(self._parents)

    @cached_property
    def _parents(self) -> dict[str, tuple[str, ...]]:
        headers = self._catalogue.headers
        repeated = (*_BOOKKEEPING, *(_SIZES if GEOMETRY[0] in headers else ()))
        parents = {
            name: _COMPUTED_FROM.get(name, _OTHER_STATE if name.endswith("_INIT") else ())
            for name, header in headers.items()
            if (header.dims == SPACE or name.startswith("TARGETS:")) and name not in repeated
        }
        if "PERMX" in parents and (others := [n for n in _OFTEN_COPIED if n in parents]):
            original, *copies = (
                self._catalogue.array(name).read({}, SPACE) for name in ("PERMX", *others)
            )
            for name, values in zip(others, copies, strict=True):
                if np.array_equal(values, original, equal_nan=True):
                    parents[name] = ("PERMX",)
        return {name: tuple(p for p in own if p in parents) for name, own in parents.items()}
