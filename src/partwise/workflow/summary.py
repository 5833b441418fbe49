"""The last words of a run: the test errors, and where the results are."""

import json
from pathlib import Path

from partwise.tables import aligned, error_rows
from partwise.workflow import layout
from partwise.workflow.plan import Plan

_LISTED_SURROGATES = 6


def summary(plan: Plan) -> str:
    """Of the models that are up to date."""
    metrics, places = [], []
    for model in plan.config.models:
        if plan.is_current(layout.evaluation(model)):
            found = json.loads(Path(layout.metrics(model)).read_text())
            metrics += [([model, output], own) for output, own in found.items()]
    saved = [model for model in plan.config.models if plan.is_current(layout.surrogate(model))]
    for model in saved if len(saved) <= _LISTED_SURROGATES else ["NAME"]:
        places.append(f"Surrogate: {Path(layout.surrogate(model)).resolve()}")
    for result in filter(plan.is_current, map(layout.study, plan.config.studies)):
        places.append(f"Study:     {Path(result).resolve()}")
    if plan.is_current(layout.REPORT):
        places.append(f"Report:    {Path(layout.REPORT).resolve()}")
    if layout.PAPERS_PAGE in plan.jobs and plan.is_current(layout.PAPERS_PAGE):
        places.append(f"Papers:    {Path(layout.PAPERS_PAGE).resolve()}")
    table = aligned(error_rows(["model", "output"], metrics)) if metrics else []
    return "\n".join(["", *table, "", *places])
