"""CO2 injected into a saline aquifer: a made-up site like that of the KL-DNN paper.

The site is defined on 28 x 26 x 16 cells and 50 months. Other grids and steps resample it.
Arrays are z, y, x, with z pointing down. Units are metric.
"""

import math
from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le

from partwise.schema.section import Section

START = date(2012, 1, 1)
TOP = 2040.0
_NZ, _NY, _NX = 16, 26, 28
_LAYER_THICKNESS = 6.0
_LAYER_PERMEABILITY = (40, 55, 45, 70, 90, 60, 80, 100, 50, 110, 130, 120, 160, 190, 150, 80)
_PERFORATED = (12, 15)  # from the top of one layer to the top of another
_CORRELATION_LENGTHS = (9.0, 180.0, 260.0)
# In thousands of sm3/day. 535 is about 1,000 tonnes a day.
_MONTHLY_RATES = (
    *(320, 450, 520, 560, 540, 580, 500, 550, 590, 0, 430, 560),
    *(600, 570, 520, 470, 550, 610, 580, 540, 380, 560, 0, 480),
    *(570, 620, 590, 530, 560, 440, 580, 600, 550, 570, 510, 460),
    *[0] * 14,
)

Cells = Annotated[np.ndarray, "z y x"]


@dataclass(frozen=True)
class Co2(Section):
    nx: Annotated[int, Ge(6), Le(300)] = _NX
    """Cells along x. They are narrowest at the well. The site keeps its size."""
    ny: Annotated[int, Ge(6), Le(300)] = _NY
    """Cells along y."""
    nz: Annotated[int, Ge(4), Le(200)] = _NZ
    """Layers, over 96 m."""
    steps: Annotated[int, Ge(1), Le(1000)] = len(_MONTHLY_RATES)
    """Report steps, over 36 months of injection and 14 of rest."""
    barrier_share: Annotated[float, Ge(0), Le(1)] = 0.8
    """The share of runs with a tight layer above the well."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.nz, self.ny, self.nx

    def with_barrier(self, runs: int) -> int:
        """How many of the first runs have it. They are spread evenly, however many follow."""
        return math.ceil(runs * Fraction(str(self.barrier_share)))

    def has_barrier(self, number: int) -> bool:
        return self.with_barrier(number + 1) > self.with_barrier(number)

    def widths(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of the cells along z, y and x."""
        layers = np.full(self.nz, _LAYER_THICKNESS * _NZ / self.nz)
        return layers, _tartan(_NY, self.ny), _tartan(_NX, self.nx)

    def well(self) -> tuple[range, int, int]:
        """The injector's layers, and its y and x."""
        top, bottom = (layer * self.nz / _NZ for layer in _PERFORATED)
        return range(int(top), max(int(bottom), int(top) + 1)), self.ny // 2, self.nx // 2

    def active(self) -> Cells:
        """All but one corner, and a wedge eroded from the top along the far x edge."""
        z, y, x = np.indices(self.shape) + 0.5
        z, y, x = z * _NZ / self.nz, y * _NY / self.ny, x * _NX / self.nx
        return (x + y >= 13) & (_NX - x + z >= 8)

    def geology(self, rng: np.random.Generator, barrier: bool) -> tuple[Cells, Cells, Cells]:
        """Horizontal and vertical permeability in mD, and porosity."""
        factors = map(_matern_factor, self.widths(), _CORRELATION_LENGTHS, strict=True)
        noise = rng.standard_normal((3, *self.shape))
        main, vertical, pores = np.einsum("kc,jb,ia,ncba->nkji", *factors, noise, optimize=True)
        trend = _resampled(np.array(_LAYER_PERMEABILITY), self.nz) * self.nz / _NZ
        permx = trend[:, None, None] * np.exp(1.1 * main)
        permz = 0.1 * permx * np.exp(0.5 * vertical)
        if barrier:  # as tight in all, however thick its layer
            permz[self.nz // 2] *= 0.001 * _NZ / self.nz
        poro = 0.16 + 0.025 * np.log(permx / 90) + 0.018 * pores
        return permx, permz, np.clip(poro, 0.03, 0.32)

    def schedule(self) -> tuple[np.ndarray, np.ndarray]:
        """Each step's length in days, and its rate in sm3/day. Any steps inject the same mass."""
        months = range(len(_MONTHLY_RATES) + 1)
        firsts = [(date(START.year + m // 12, m % 12 + 1, 1) - START).days for m in months]
        ends = np.interp(np.linspace(0, months[-1], self.steps + 1), months, firsts).round()
        injected = np.cumsum([0, *np.diff(firsts) * _MONTHLY_RATES]) * 1000.0
        return np.diff(ends), np.diff(np.interp(ends, firsts, injected)) / np.diff(ends)


def _resampled(amounts: np.ndarray, count: int) -> np.ndarray:
    """The same total, shared among another number of cells."""
    edges = np.linspace(0, len(amounts), count + 1)
    return np.diff(np.interp(edges, range(len(amounts) + 1), np.cumsum([0, *amounts])))


def _tartan(defined: int, count: int) -> np.ndarray:
    distance = np.abs(np.arange(defined) - defined // 2)
    return _resampled(np.round(30 * np.exp(0.03 * distance + 0.008 * distance**2)), count)


def _matern_factor(widths: np.ndarray, length: float) -> np.ndarray:
    """The Cholesky factor of a Matérn 3/2 correlation between the cells of one axis."""
    centres = np.cumsum(widths) - widths / 2
    lag = np.sqrt(3) * np.abs(centres[:, None] - centres) / length
    return np.linalg.cholesky((1 + lag) * np.exp(-lag))
