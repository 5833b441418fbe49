"""Everything that is known of a surrogate's accuracy, for metrics.json and for the report."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from partwise.data.ensemble import Index
from partwise.data.grid import Grid
from partwise.evaluation.errors import Errors, measure_errors
from partwise.evaluation.metrics import metrics
from partwise.evaluation.sections import Section, cut_sections
from partwise.latent.dataset import Latent
from partwise.storage import stored
from partwise.surrogate.model import Surrogate


@stored
@dataclass(frozen=True)
class Spectrum:
    """The share of the variance in each mode, and how many modes were kept."""

    shares: np.ndarray
    kept: int


@stored
@dataclass(frozen=True)
class GroupSummary:
    """One output in one group: what was kept and chosen, and one test run in pictures."""

    where: str
    train: int
    test: tuple[str, ...]
    input_spectra: tuple[Spectrum, ...]
    spectrum: Spectrum
    time_spectrum: Spectrum
    full: bool
    box: tuple[slice, ...]
    settings: dict[str, float]
    shown: str
    sections: tuple[Section, ...]


@stored
@dataclass(frozen=True)
class OutputEvaluation:
    grid: Grid
    errors: Errors
    """Of the groups' test runs, one group after another."""
    groups: tuple[GroupSummary, ...]


@stored
@dataclass(frozen=True)
class Evaluation:
    sample_dim: str
    input_kles: tuple[tuple[str, ...], ...]
    """For each group, the variables in each input KLE."""
    outputs: dict[str, OutputEvaluation]

    @property
    def metrics(self) -> dict[str, dict[str, float | None]]:
        return {name: metrics(output.errors) for name, output in self.outputs.items()}


def evaluate(
    index: Index, surrogate: Surrogate, latents: Mapping[str, Mapping[str, Latent]]
) -> Evaluation:
    """Predict the test runs from their inputs, as a user would. `latents` is by output, group."""
    ensemble = index.ensemble
    errors: dict[str, list[Errors]] = {name: [] for name in ensemble.outputs}
    summaries: dict[str, list[GroupSummary]] = {name: [] for name in ensemble.outputs}
    input_kles = []
    for label, group in index.groups.items():
        parts, test = surrogate.groups[label], group.test
        predicted = parts.coefficients(ensemble, test) if len(test) else {}
        fields = parts.encoder.fields
        kles = range(len(parts.encoder.scores))
        input_kles.append(tuple(", ".join(n for n in fields if fields[n].kle == k) for k in kles))
        for name, field in ensemble.outputs.items():
            latent, model = latents[name][label], parts.outputs[name]
            found, shown = Errors(*np.zeros((8, 0, field.grid.steps))), ""
            sections: tuple[Section, ...] = ()
            if len(test):
                projected = latent.coefficients[len(group.train) :]
                found = measure_errors(field, test, model, predicted[name], projected)
                typical = np.argsort(found.squared.sum(axis=1))[len(test) // 2]
                step = int(found.mean_squared[typical].argmax())
                shown = ensemble.describe(test[typical])
                sections = cut_sections(field, test[typical], model, predicted[name][typical], step)
            errors[name].append(found)
            output = latent.output
            in_time = output.eigenvalues.sum(axis=0)
            summary = GroupSummary(
                where=index.where(label),
                train=len(group.train),
                test=tuple(ensemble.labels[run] for run in test),
                input_spectra=tuple(
                    _spectrum(scores.var(axis=0), rank)
                    for scores, rank in zip(latent.inputs, latent.input_ranks, strict=True)
                ),
                spectrum=_spectrum(output.spectrum, model.basis.modes, output.variance),
                time_spectrum=_spectrum(in_time, len(in_time), output.variance),
                full=output.full,
                box=output.box,
                settings=model.map.settings,
                shown=shown,
                sections=sections,
            )
            summaries[name].append(summary)
    outputs = {
        name: OutputEvaluation(field.grid, Errors.joined(errors[name]), tuple(summaries[name]))
        for name, field in ensemble.outputs.items()
    }
    return Evaluation(ensemble.sample_dim, tuple(input_kles), outputs)


def _spectrum(eigenvalues: np.ndarray, kept: int, variance: float | None = None) -> Spectrum:
    return Spectrum(eigenvalues / (variance or eigenvalues.sum() or 1), kept)
