"""The report: one HTML file that holds its own figures and needs no network."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from partwise.evaluation.evaluate import Evaluation
from partwise.report import curves, fields, validation
from partwise.report.style import data_uri, style, with_units
from partwise.report.sweeps import Swept, comparisons, draw
from partwise.report.templates import filled

_PICTURED_GROUPS = 4
_PICTURED_VARIANTS = 6  # of a larger sweep, only the best are pictured


def render(
    models: Mapping[str, Evaluation],
    sweeps: Mapping[str, Swept] | None = None,
    studies: Mapping[str, Any] | None = None,
) -> str:
    """The page for these models and their sweeps, and for studies' results or their files."""
    sweeps = sweeps or {}
    compared = [own for name, swept in sweeps.items() for own in comparisons(name, swept, models)]
    many = {model for own in sweeps.values() if len(own) > _PICTURED_VARIANTS for model in own}
    hidden = many - {comparison.rows[0].model for comparison in compared}
    with style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the page's own text has every script
        figures = {
            model: {name: _figures(name, evaluation) for name in evaluation.outputs}
            for model, evaluation in models.items()
            if model not in hidden
        }
        charts = [(own, data_uri(draw(own)) if own.tested else None) for own in compared]
        shown = _studies(studies) if studies else {}
    return filled(Path(__file__), models=models, figures=figures, sweeps=charts, studies=shown)


def _studies(studies: Mapping[str, Any]) -> dict[str, Any]:
    from partwise.report.studies import shown  # not at the top: it imports xarray

    return {name: shown(result) for name, result in studies.items()}


def _figures(name: str, evaluation: Evaluation) -> dict[str, Any]:
    output = evaluation.outputs[name]
    pictured = [group for group in output.groups if group.sections][:_PICTURED_GROUPS]
    tested = len(output.errors.cells) > 0
    expansions = {group.where: group.expansions for group in output.groups if group.expansions}
    histories = {g.where: g.history for g in output.groups[:_PICTURED_GROUPS] if g.history}
    units = output.grid.units
    squared = "" if units in ("", "1") else f"{units}²" if units.isalpha() else f"({units})²"
    loss = "share of the variance left" if expansions else with_units("MSE", squared)
    learning = validation.learning_and_coverage(output, _PICTURED_GROUPS)
    corrected = {
        g.where: g.corrector.history
        for g in output.groups[:_PICTURED_GROUPS]
        if g.corrector and g.corrector.history
    }
    return {
        "learning": learning and data_uri(learning),
        "outlooks": [(g, own) for g in output.groups if (own := validation.outlook(g.trials))],
        "corrector": data_uri(curves.losses(corrected, "scaled MSE")) if corrected else None,
        "losses": data_uri(curves.losses(histories, loss)) if histories else None,
        "errors": data_uri(curves.errors(output, evaluation.sample_dim)) if tested else None,
        "sections": [
            (g, data_uri(fields.sections(name, output.grid, g.sections))) for g in pictured
        ],
        "spectra": data_uri(curves.spectra(name, expansions)) if expansions else None,
    }
