"""An EGRID file's main grid."""

import math
from dataclasses import dataclass

import numpy as np

from partwise.data.eclipse.active import Shape
from partwise.data.eclipse.corner_points import CornerPoints, placement
from partwise.data.eclipse.header import sizes
from partwise.data.eclipse.records import Records, damaged, required
from partwise.data.eclipse.series import KeywordSeries
from partwise.errors import PartwiseError

_POROSITY_MODEL = 5  # in FILEHEAD
_RESERVOIRS, _RADIAL = 24, 26  # in GRIDHEAD


@dataclass(frozen=True)
class Egrid:
    path: str
    active: np.ndarray
    """With dual porosity, the matrix's layers and then the fractures'."""
    corner_points: CornerPoints
    unplaced: str
    """The kind of grid, if its corner points are not Cartesian ones."""

    @classmethod
    def of(cls, records: Records) -> Egrid:
        head = required(records, "GRIDHEAD", 4, "INTE").tolist()
        path, shape = records["GRIDHEAD"].path, tuple(head[3:0:-1])
        if head[0] != 1 or "CORSNUM" in records:
            kind = "coarsened cells (COARSEN)" if head[0] == 1 else "an unstructured grid"
            raise PartwiseError(
                f"{path} has {kind}, which partwise does not read.\nExport the fields to netCDF."
            )
        _check_lengths(path, records, shape)
        words = {
            k: required(records, k, 0, "C").tolist()
            for k in ("GRIDUNIT", "MAPUNITS")
            if k in records
        }
        mapaxes = required(records, "MAPAXES", 0, "REAL").tolist() if "MAPAXES" in records else []
        coord, zcorn = (KeywordSeries.of([records[keyword]]) for keyword in ("COORD", "ZCORN"))
        head += [0] * _RADIAL
        unplaced = "several reservoirs (NUMRES)" if head[_RESERVOIRS] > 1 else ""
        return cls(
            path,
            _active(records, shape),
            CornerPoints(shape, coord, zcorn, *placement(words, mapaxes)),
            "radial coordinates" if head[_RADIAL] > 0 else unplaced,
        )


def _check_lengths(path: str, records: Records, shape: Shape) -> None:
    cells, pillars = math.prod(shape), (shape[1] + 1) * (shape[2] + 1)
    lengths = {keyword: record.length for keyword, record in records.items()}
    if "ENDGRID" not in records:
        raise damaged(path, "it has no ENDGRID")
    if (
        min(shape) < 1
        or lengths.get("ZCORN") != 8 * cells
        or lengths.get("COORD", 0) < 6 * pillars
        or lengths.get("ACTNUM", cells) != cells
    ):
        raise damaged(
            path, f"its arrays do not fit the {sizes(shape)} cells that its header claims"
        )


def _active(records: Records, shape: Shape) -> np.ndarray:
    dual = required(records, "FILEHEAD", _POROSITY_MODEL + 1, "INTE")[_POROSITY_MODEL] > 0
    codes = np.full(shape, 3, np.int8)
    if "ACTNUM" in records:
        codes = required(records, "ACTNUM", kind="INTE").reshape(shape)
    return np.concatenate([codes & 1, codes & 2]) > 0 if dual else codes > 0
