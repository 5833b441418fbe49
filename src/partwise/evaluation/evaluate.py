"""Everything that is known of a surrogate's accuracy, for metrics.json and for the report."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from partwise.data.derived import Derived
from partwise.data.ensemble import Index
from partwise.data.grid import Grid
from partwise.data.tiles import pieces, shape_of
from partwise.evaluation.errors import SUMS, Errors, measure_errors
from partwise.evaluation.metrics import over_repeats
from partwise.evaluation.sections import Section, cut_sections
from partwise.latent.dataset import Latent
from partwise.storage import stored
from partwise.surrogate.corrector import Corrections, Corrector
from partwise.surrogate.model import GroupModel, Surrogate
from partwise.surrogate.validation import Trial
from partwise.training.history import History


@stored
@dataclass(frozen=True)
class Spectrum:
    """The share of the variance in each mode, and how many modes were kept."""

    shares: np.ndarray
    kept: int


@stored
@dataclass(frozen=True)
class Expansions:
    """What KL-DNN kept of the inputs and of one output."""

    inputs: dict[str, Spectrum]
    """By the variables in each KLE."""
    output: Spectrum
    in_time: Spectrum
    full: bool
    box: tuple[slice, ...]


@stored
@dataclass(frozen=True)
class CorrectorSummary:
    base: str
    """What it adds to."""
    symmetries: tuple[tuple[str, ...], ...]
    """By the names of their axes."""
    history: History | None


@stored
@dataclass(frozen=True)
class GroupSummary:
    """One output in one group: what was kept and chosen, and one test run in pictures."""

    where: str
    train: int
    test: tuple[str, ...]
    expansions: Expansions | None
    settings: dict[str, Any]
    history: History | None
    shown: str
    sections: tuple[Section, ...]
    trials: tuple[Trial, ...]
    corrector: CorrectorSummary | None
    calibrated: int
    """The held-out runs behind the intervals."""


@stored
@dataclass(frozen=True)
class OutputEvaluation:
    grid: Grid
    repeats: tuple[Errors, ...]
    """Each seed's, of the groups' test runs, one group after another."""
    groups: tuple[GroupSummary, ...]

    @property
    def errors(self) -> Errors:
        """Those of the first seed, which the pictures show."""
        return self.repeats[0]


@stored
@dataclass(frozen=True)
class Evaluation:
    sample_dim: str
    outputs: dict[str, OutputEvaluation]
    derived: Derived
    """Without the features themselves."""

    @property
    def metrics(self) -> dict[str, dict[str, Any]]:
        return {name: over_repeats(output.repeats) for name, output in self.outputs.items()}


def evaluate(
    index: Index, surrogate: Surrogate, latents: Mapping[str, Mapping[str, Latent]]
) -> Evaluation:
    """Predict the test runs from their inputs, as a user would.

    `latents` is by output and group, and empty for a DeepONet.
    """
    ensemble = index.ensemble
    found: dict[str, list[tuple[list[Errors], GroupSummary]]] = {n: [] for n in ensemble.outputs}
    for label, group in index.groups.items():
        parts = surrogate.groups[label]
        encoded = parts.encoder.encode(ensemble, group.test) if len(group.test) else []
        for name, own in found.items():
            latent = latents[name][label] if latents else None
            own.append(_of_group(index, label, name, parts, encoded, latent))
    outputs = {}
    for name, own in found.items():
        errors, summaries = zip(*own, strict=True)
        repeats = tuple(Errors.joined(list(groups)) for groups in zip(*errors, strict=True))
        outputs[name] = OutputEvaluation(ensemble.outputs[name].grid, repeats, summaries)
    return Evaluation(ensemble.sample_dim, outputs, replace(index.derived, features={}))


def _of_group(
    index: Index,
    label: str,
    name: str,
    parts: GroupModel,
    encoded: list[np.ndarray],
    latent: Latent | None,
) -> tuple[list[Errors], GroupSummary]:
    ensemble, group, model = index.ensemble, index.groups[label], parts.outputs[name]
    field, test, repeats = ensemble.outputs[name], group.test, model.repeats
    errors, shown = [Errors(*np.zeros((SUMS, 0, field.grid.steps)))] * len(repeats), ""
    sections: tuple[Section, ...] = ()
    if len(test):
        projected = latent.coefficients[len(group.train) :] if latent else None
        predicted = [own.map(encoded) for own in repeats]
        context = model.context(encoded)

        def corrections(seed: int, some: slice) -> Corrections | None:
            return model.corrections(ensemble, test[some], context[some], predicted[seed][some])

        def of_runs(seed: int, some: slice) -> Errors:
            own = predicted[seed][some], None if projected is None else projected[some]
            return measure_errors(field, test[some], repeats[seed], *own, corrections(seed, some))

        batches = pieces(len(test), model.runs_at_once or len(test))
        errors = [
            Errors.joined([of_runs(n, some) for some in batches]) for n in range(len(repeats))
        ]
        typical = np.argsort(errors[0].squared.sum(axis=1))[len(test) // 2]
        step = int(errors[0].mean_squared[typical].argmax())
        shown = ensemble.describe(test[typical])
        own = predicted[0][typical], step, corrections(0, slice(typical, typical + 1))
        sections = cut_sections(field, test[typical], repeats[0], *own)
    return errors, GroupSummary(
        where=index.where(label),
        train=len(group.train),
        test=tuple(ensemble.labels[run] for run in test),
        expansions=_expansions(latent, parts.encoder.names, index.derived.kept) if latent else None,
        settings=model.map.settings,
        history=model.map.history,
        shown=shown,
        sections=sections,
        trials=model.trials,
        corrector=_corrector(model.corrector) if model.corrector else None,
        calibrated=model.error_model.runs if model.error_model else 0,
    )


def _corrector(corrector: Corrector) -> CorrectorSummary:
    scene = corrector.scene
    names = [dim for dim, size in zip(scene.dims, shape_of(scene.box), strict=True) if size > 1]
    symmetries = tuple(tuple(names[axis - 3] for axis in own) for own in corrector.symmetries)
    base = "the map" if scene.residual else "the mean"
    base = f"a regression on {scene.cellwise.name}" if scene.cellwise else base
    return CorrectorSummary(base, symmetries, corrector.history)


def _expansions(latent: Latent, names: tuple[str, ...], derived: tuple[str, ...]) -> Expansions:
    output, in_time = latent.output, latent.output.eigenvalues.sum(axis=0)
    inputs = zip(names, latent.inputs, latent.input_ranks, strict=True)
    return Expansions(
        inputs={
            name: _spectrum(scores.var(axis=0), rank)
            for name, scores, rank in inputs
            if name not in derived
        },
        output=_spectrum(output.spectrum, len(output.temporal), output.variance),
        in_time=_spectrum(in_time, len(in_time), output.variance),
        full=output.full,
        box=output.box,
    )


def _spectrum(eigenvalues: np.ndarray, kept: int, variance: float | None = None) -> Spectrum:
    return Spectrum(eigenvalues / (variance or eigenvalues.sum() or 1), kept)
