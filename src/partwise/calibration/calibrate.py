"""From a model's parts to its error model, for any kind of model."""

from dataclasses import replace

import numpy as np

from partwise.calibration.residuals import Rehearsal, measure_residuals
from partwise.calibration.widths import error_model
from partwise.corrector.projection import Known, truncation_of
from partwise.corrector.request import UNCORRECTED, Correction
from partwise.data.ensemble import Group, Index
from partwise.kle.spectrum import reciprocal
from partwise.surrogate.basis import ModalBasis
from partwise.surrogate.corrector import Corrections
from partwise.surrogate.error_model import ErrorModel, library_of
from partwise.surrogate.model import OutputModel
from partwise.surrogate.validation import MOST_HELD

_MOST_RUNS = 2 * MOST_HELD
_LIBRARY_VALUES = 12_000_000


def calibrate(
    index: Index,
    name: str,
    group: Group,
    model: OutputModel,
    seed: int,
    correction: Correction = UNCORRECTED,
) -> ErrorModel:
    """The whole fields of the runs that the model's map held out, and its corrector too."""
    ensemble, held_out, basis = index.ensemble, model.map.held_out, model.basis
    assert held_out
    rows, corrector = np.arange(min(len(held_out.runs), _MOST_RUNS)), correction.rehearsal
    if corrector and correction.runs is not None:
        rows = (correction.runs[:, None] == held_out.runs).argmax(axis=1)
    runs, coefficients = group.train[held_out.runs[rows]], held_out.coefficients[rows]
    model = replace(model, corrector=corrector)

    def corrections(some: slice) -> Corrections | None:
        if correction.context is None:
            return None
        return model.corrections(ensemble, runs[some], correction.context[some], coefficients[some])

    field, others = ensemble.outputs[name], np.setdiff1d(group.train, runs)
    rehearsal = Rehearsal(model, runs, coefficients, corrections)
    residuals = measure_residuals(field, rehearsal, others[: max(MOST_HELD - len(runs), 0)], seed)

    steps = np.arange(field.grid.steps)
    factors = np.ones(len(steps))
    if residuals.stride > 1 and isinstance(basis, ModalBasis):  # by the variance of each step
        sizes = np.array(
            [np.linalg.norm(basis.scores(basis.coefficients, n)) for n in steps.tolist()]
        )
        factors = sizes * reciprocal(sizes[residuals.steps][steps // residuals.stride])
    found = error_model(residuals, factors)
    found = replace(found, samples=residuals.sampler.scaled(found, model))
    if not isinstance(basis, ModalBasis) or not found.least_spread:
        return found
    rows = library_of(len(group.train))
    known = Known(field, {}, group.train[rows], rows < 0, (), basis, basis.coefficients[rows])
    return replace(found, truncated=truncation_of(known, _LIBRARY_VALUES))
