"""The encoder: from a run's inputs to their scores in the input KLEs (Eq 9)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, NoReturn

import numpy as np

from partwise.data.checks import describe, find_faults
from partwise.data.ensemble import Ensemble
from partwise.data.field import StepReader
from partwise.data.tiles import TILE_VALUES, Window, everything, pieces, tiles
from partwise.errors import PartwiseError
from partwise.parallel import in_order
from partwise.storage import stored
from partwise.surrogate.basis import ModeBlock

_SUMMED_CELLS = 1 << 13  # float32 sums stay this short, and are added up in float64


@stored
@dataclass(frozen=True)
class FieldModes:
    """One input's share of a KLE: field = mean + scores[kle] @ modes / scale."""

    block: ModeBlock
    scale: float
    weights: Annotated[np.ndarray, "*grid"] | None
    kle: int

    def active(self, window: Window) -> np.ndarray:
        return ~np.isnan(self.block.patch(0, window).mean)

    def project(self, read: StepReader, window: Window) -> Annotated[np.ndarray, "run mode"]:
        """This window's term of the inner product with each mode."""
        patch = self.block.patch(0, window)
        x = read(window) - patch.mean
        if self.weights is not None:
            x *= self.weights[window].reshape(-1)
        x[:, np.isnan(patch.mean)] = 0
        scores = np.zeros((len(x), len(patch.modes)))
        with np.errstate(invalid="ignore"):
            for part in pieces(x.shape[1], _SUMMED_CELLS):
                scores += x[:, part] @ patch.modes[:, part].T
        self.block.release()
        return scores * self.scale


@stored
@dataclass(frozen=True)
class Encoder:
    fields: dict[str, FieldModes]
    scores: tuple[Annotated[np.ndarray, "train mode"], ...]
    """Those of the training runs, in each KLE."""

    @property
    def names(self) -> tuple[str, ...]:
        """The inputs in each KLE."""
        kles = range(len(self.scores))
        return tuple(", ".join(n for n, own in self.fields.items() if own.kle == k) for k in kles)

    def encode(
        self, ensemble: Ensemble, runs: np.ndarray
    ) -> list[Annotated[np.ndarray, "run mode"]]:
        scores = [np.zeros((len(runs), kle.shape[1])) for kle in self.scores]
        for name, modes in self.fields.items():
            field, size = ensemble.inputs[name], len(runs) + modes.block.modes.shape[1]
            windows = tiles(everything(field.grid.shape), TILE_VALUES // size)
            for _, read in field.steps(runs, range(1)):
                scores[modes.kle] += sum(in_order(partial(modes.project, read), windows))
        if not all(np.isfinite(kle).all() for kle in scores):
            refuse_faults(ensemble, runs, {name: own.active for name, own in self.fields.items()})
        return scores


def refuse_faults(
    ensemble: Ensemble, runs: np.ndarray, active: Mapping[str, Callable[[Window], np.ndarray]]
) -> NoReturn:
    """Name the bad values in the cells of these inputs that were active in training."""
    faults = [
        fault
        for name, cells in active.items()
        for fault in find_faults(ensemble.inputs[name], runs, cells)
    ]
    raise PartwiseError(
        f"{describe(ensemble, faults)}\n"
        "Give a usable value in every cell that was active in the training runs."
    )
