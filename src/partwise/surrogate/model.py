"""The surrogate: named parts for each group and output, and the one primitive that predicts."""

from __future__ import annotations  # so that `inspect.signature` needs no xarray

import itertools
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from partwise import storage
from partwise.data.derived import NOTHING_DERIVED, Derived
from partwise.data.ensemble import Ensemble, Index
from partwise.data.grid import Grid
from partwise.data.tiles import Place, extent
from partwise.errors import PartwiseError
from partwise.own_code import fingerprint
from partwise.schema.dataset import Dataset
from partwise.surrogate.basis import ModalBasis, Patch
from partwise.surrogate.branch import Branch
from partwise.surrogate.corrector import Corrections, Corrector
from partwise.surrogate.encoder import Encoder
from partwise.surrogate.error_model import SAMPLED_LEVEL, ErrorModel, Usual
from partwise.surrogate.network import LatentMap
from partwise.surrogate.own_features import OwnFeature, allow
from partwise.surrogate.provenance import Provenance, TrainingRuns
from partwise.surrogate.sensors import Sensors
from partwise.surrogate.trunk import TrunkBasis
from partwise.surrogate.validation import Trial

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
    corrector: Corrector | None = None
    error_model: ErrorModel | None = None
    trials: tuple[Trial, ...] = ()
    """The parts that validation chose from."""

    @property
    def repeats(self) -> list[OutputModel]:
        """The model of each seed. This one is their average."""
        numbers = range(self.map.repeats)
        return [replace(self, map=self.map.repeat(n), basis=self.basis.repeat(n)) for n in numbers]

    @property
    def runs_at_once(self) -> int | None:
        """The most runs whose corrections should be in memory together, if there are any."""
        return self.corrector.runs_at_once if self.corrector else None

    def context(self, encoded: Sequence[np.ndarray]) -> Annotated[np.ndarray, "run feature"]:
        """What a corrector reads of the encoded inputs."""
        if self.corrector:
            return self.corrector.scene.features(encoded)
        return np.zeros((len(encoded[0]), 0))

    def corrections(
        self,
        ensemble: Ensemble,
        runs: np.ndarray,
        context: np.ndarray,
        coefficients: np.ndarray,
        quick: bool = False,
    ) -> Corrections | None:
        if self.corrector and isinstance(self.basis, ModalBasis):
            return self.corrector(ensemble.inputs, runs, context, self.basis, coefficients, quick)
        return None

    def values(
        self, patch: Patch, scores: np.ndarray, correction: np.ndarray | None = None
    ) -> Annotated[np.ndarray, "run cell"]:
        """The prediction in a patch, as users get it: bounded, and in the data's own type."""
        if self.corrector and correction is None:
            raise ValueError("this model needs its runs' corrections")
        values = patch.anomalies(scores).astype(patch.mean.dtype, copy=False)
        if correction is not None:
            values += correction
        values += patch.mean if patch.offset is None else 0 * patch.mean + patch.offset
        return self.bounded(values)

    def end(self, level: float, usual: Usual, patch: Patch, values: np.ndarray) -> np.ndarray:
        """The upper end of the interval of this level or, if that is negative, the lower."""
        assert self.error_model
        reach = self.error_model.reach(abs(level), usual, patch.mean, values)
        return self.bounded(values + reach if level > 0 else values - reach)

    def with_errors(
        self,
        values: np.ndarray,
        step: int,
        window: Place,
        patch: Patch,
        weights: np.ndarray,
        fitted: bool = False,
    ) -> Annotated[np.ndarray, "run cell"]:
        """What the truth may be: each prediction plus held-out runs' whole fields of errors.

        Weights that were `fitted` to observations act alike on every prediction.
        """
        if not (own := self.error_model) or not own.samples:
            return values
        if fitted:
            return self.bounded(values + own.fitted_errors(step, window, patch.mean, weights))
        errors, usual = own.samples.at(step, window, weights), own.usual(step, window)
        errors *= own.reach(SAMPLED_LEVEL, usual, patch.mean, values)
        values = self.bounded(values + errors)
        if own.samples.shifts:
            values += own.samples.shift(step, values) * (usual.error > 0)
        return self.bounded(values)

    def bounded(self, values: np.ndarray) -> np.ndarray:
        if self.bounds != (None, None):
            np.clip(values, *self.bounds, out=values)
        return values.astype(self.dtype, copy=False)

    def predict_block(
        self,
        coefficients: Annotated[np.ndarray, "run latent"],
        steps: slice | np.ndarray,
        window: Place,
        corrections: Corrections | None = None,
        level: float = 0.0,
    ) -> Annotated[np.ndarray, "run step *window"]:
        """Some times and cells, reading only the stored values that they need.

        With a `level`, they are of one `end` of an interval.
        """
        numbers = range(steps.start, steps.stop) if isinstance(steps, slice) else steps.tolist()
        out = np.empty((len(coefficients), len(numbers), *extent(window)), self.dtype)
        for place, step in enumerate(numbers):
            patch, scores = self.basis.patch(step, window), self.basis.scores(coefficients, step)
            values = self.values(
                patch, scores, corrections.at(step, window) if corrections else None
            )
            if level and self.error_model:
                values = self.end(level, self.error_model.usual(step, window), patch, values)
            out[:, place] = values.reshape(len(out), *extent(window))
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
    derived: Derived = NOTHING_DERIVED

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
        return cls(dataset, grids, groups, {}, training, provenance, index.derived)

    @property
    def has_modes(self) -> bool:
        """Whether it lives on the training grid, as all but a DeepONet do."""
        outputs = next(iter(self.groups.values())).outputs
        return isinstance(next(iter(outputs.values())).basis, ModalBasis)

    @property
    def own_features(self) -> list[OwnFeature]:
        """Those that run the user's code."""
        features = next(iter(self.derived.features.values()), ())
        return [feature for feature in features if isinstance(feature, OwnFeature)]

    def predict(
        self,
        inputs: xr.Dataset | Paths,
        at: Mapping[str, Any] | None = None,
        interval: float | None = None,
    ) -> xr.Dataset:
        """The outputs for each run of `inputs`, which needs the input variables, untransformed.

        `inputs` may also be files or patterns, as in the config.
        `at` asks for a part: values or slices of coordinates, or lists of points, as in xarray.
        A DeepONet is evaluated at those values, and other models in the cells that hold them.
        An `interval` such as 0.9 adds `<name>_lower` and `<name>_upper`, which hold that share of
        true values. Inputs unlike the training runs' get a warning, and the attribute `warning`.
        A prediction of more than 128 MB is lazy: it is computed a block at a time as it is used.
        """
        from partwise.surrogate.prediction import predict_dataset  # it imports this module

        return predict_dataset(self, inputs, at, interval)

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


def load(path: str | os.PathLike[str], code: Paths = ()) -> Surrogate:
    """Open a saved surrogate. Its large arrays stay on disk until a prediction needs them.

    One with features of the user's own predicts only if `code` names their files or modules, which
    are then run.
    """
    path = Path(path)
    surrogate = storage.load(path) if (path / storage.MANIFEST).is_file() else None
    if not isinstance(surrogate, Surrogate):
        raise PartwiseError(
            f"{path} is not a surrogate.\nGive a folder such as results/models/NAME/surrogate."
        )
    places = [code] if isinstance(code, str | os.PathLike) else code
    for feature, place in itertools.product(surrogate.own_features, places):
        if fingerprint(function := f"{os.fspath(place)}:{feature.name}") == feature.fingerprint:
            allow(function)
    try:
        return replace(surrogate, metrics=json.loads((path / _METRICS).read_text()))
    except FileNotFoundError:
        return surrogate
    except ValueError:
        raise PartwiseError(
            f"{path / _METRICS} is damaged.\nCopy it again, or delete it."
        ) from None
