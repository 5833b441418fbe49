"""The surrogate: named parts for each group and output, and the one primitive that predicts."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from partwise import storage
from partwise.config.data_schema import Dataset, Output
from partwise.data.ensemble import Ensemble, Index
from partwise.data.grid import Grid
from partwise.data.tiles import Window, shape_of
from partwise.errors import PartwiseError
from partwise.latent.dataset import Latent
from partwise.surrogate.basis import ModalBasis, ModeBlock, Patch
from partwise.surrogate.branch import Branch
from partwise.surrogate.encoder import Encoder
from partwise.surrogate.network import LatentMap
from partwise.surrogate.provenance import Provenance, TrainingRuns
from partwise.surrogate.sensors import Sensors
from partwise.surrogate.trunk import TrunkBasis

if TYPE_CHECKING:
    import xarray as xr

    from partwise.data.lazy import Paths

_METRICS = "metrics.json"  # the workflow adds it, since it evaluates a surrogate after saving it


@storage.stored
@dataclass(frozen=True)
class OutputModel:
    """The parts that predict one output in one group."""

    map: LatentMap | Branch
    basis: ModalBasis | TrunkBasis
    bounds: tuple[float | None, float | None]
    dtype: str

    @classmethod
    def of(
        cls,
        latent: Latent,
        latent_map: LatentMap,
        blocks: Sequence[ModeBlock],
        output: Output,
        grid: Grid,
    ) -> OutputModel:
        """The separately trained parts, put together."""
        basis = ModalBasis(tuple(blocks), latent.output.temporal, latent.targets)
        return cls(latent_map, basis, output.bounds, grid.dtype)

    @property
    def repeats(self) -> list[OutputModel]:
        """The model of each seed. This one is their average."""
        numbers = range(self.map.repeats)
        return [replace(self, map=self.map.repeat(n), basis=self.basis.repeat(n)) for n in numbers]

    def values(self, patch: Patch, scores: np.ndarray) -> Annotated[np.ndarray, "run cell"]:
        """The prediction in a patch, as users get it: bounded, and in the data's own type."""
        values = patch.anomalies(scores).astype(patch.mean.dtype, copy=False)
        values += patch.mean if patch.offset is None else 0 * patch.mean + patch.offset
        if self.bounds != (None, None):
            np.clip(values, *self.bounds, out=values)
        return values.astype(self.dtype, copy=False)

    def predict_block(
        self, coefficients: Annotated[np.ndarray, "run latent"], steps: slice, window: Window
    ) -> Annotated[np.ndarray, "run step *window"]:
        """Some times and cells, reading only the stored values that they need."""
        out = np.empty((len(coefficients), *shape_of((steps, *window))), self.dtype)
        for place, step in enumerate(range(steps.start, steps.stop)):
            patch = self.basis.patch(step, window)
            values = self.values(patch, self.basis.scores(coefficients, step))
            out[:, place] = values.reshape(len(out), *shape_of(window))
            self.basis.block(step).release()
        return out


@storage.stored
@dataclass(frozen=True)
class GroupModel:
    encoder: Encoder | Sensors
    outputs: dict[str, OutputModel]

    def coefficients(self, ensemble: Ensemble, runs: np.ndarray) -> dict[str, np.ndarray]:
        """Each output's coefficients for these runs, from their inputs."""
        scores = self.encoder.encode(ensemble, runs)
        return {name: output.map(scores) for name, output in self.outputs.items()}


@storage.stored
@dataclass(frozen=True, repr=False, eq=False)
class Surrogate:
    """A trained model. `partwise.fit` and `partwise.load` return one."""

    dataset: Dataset
    """The names of the dimensions and variables, and how inputs are transformed."""
    grids: dict[str, Grid]
    groups: dict[str, GroupModel]
    metrics: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The errors on the test runs, if there were any."""
    training: dict[str, TrainingRuns] = field(default_factory=dict)
    """Each group's runs, and the ranges of their inputs."""
    provenance: Provenance | None = None

    @classmethod
    def of(
        cls,
        index: Index,
        groups: dict[str, GroupModel],
        training: dict[str, TrainingRuns],
        provenance: Provenance,
    ) -> Surrogate:
        """A surrogate of the indexed data that no longer refers to its files."""
        fields = index.ensemble.inputs | index.ensemble.outputs
        dataset = replace(index.dataset, files=(), test_files=(), generate=None, blocks=None)
        grids = {name: variable.grid for name, variable in fields.items()}
        return cls(dataset, grids, groups, {}, training, provenance)

    def predict(
        self, inputs: xr.Dataset | Paths, at: Mapping[str, Any] | None = None
    ) -> xr.Dataset:
        """The outputs for each run of `inputs`, which needs the input variables, untransformed.

        `inputs` may also be files or patterns, as in the config.
        A DeepONet also predicts `at` other coordinates, given as to `xarray.Dataset.interp`.
        A prediction of more than 128 MB is lazy: it is computed a block at a time as it is used.
        """
        from partwise.surrogate.prediction import predict_dataset  # it imports this module

        return predict_dataset(self, inputs, at)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a self-contained folder. Only an earlier surrogate is ever replaced."""
        path = Path(path)
        own = {storage.MANIFEST, "arrays"}
        found = {entry.name for entry in path.glob("*")} - {".snakemake_timestamp", _METRICS}
        if path.is_file() or (found != own and any(path.glob("*"))):
            raise PartwiseError(f"{path} exists and is not a surrogate.\nChoose another path.")
        storage.save(self, path.resolve())

    def __repr__(self) -> str:
        return f"<Surrogate: {', '.join(self.dataset.inputs)} -> {', '.join(self.dataset.outputs)}>"


def load(path: str | os.PathLike[str]) -> Surrogate:
    """Open a saved surrogate. Its large arrays stay on disk until a prediction needs them."""
    path = Path(path)
    surrogate = storage.load(path) if (path / storage.MANIFEST).is_file() else None
    if not isinstance(surrogate, Surrogate):
        raise PartwiseError(
            f"{path} is not a surrogate.\nGive a folder such as results/models/NAME/surrogate."
        )
    try:
        return replace(surrogate, metrics=json.loads((path / _METRICS).read_text()))
    except FileNotFoundError:
        return surrogate
    except ValueError:
        raise PartwiseError(
            f"{path / _METRICS} is damaged.\nCopy it again, or delete it."
        ) from None
