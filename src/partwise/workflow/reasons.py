"""Why a model will be made again, in the config's words."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from partwise.errors import PartwiseError, listing
from partwise.storage import load_field
from partwise.surrogate.provenance import Provenance
from partwise.workflow import layout, publishing
from partwise.workflow.plan import Plan

_MOST_REASONS = 12


def explanation(plan: Plan) -> str:
    """A few lines for each model, for a dry run."""
    lines = [""]
    for model in plan.config.models:
        if plan.is_current(layout.surrogate(model)) and plan.is_current(layout.evaluation(model)):
            lines.append(f"{model} is up to date.")
        else:
            reasons = listing(_reasons(plan, model), _MOST_REASONS, "\n  ")
            lines.append(f"{model} will run:\n  {reasons}")
    for model in publishing.dropped_models(plan):
        lines.append(f"{model} is not in the config, and will move to {layout.OUTDATED}.")
    return "\n".join(lines) + "\n"


def _reasons(plan: Plan, model: str) -> list[str]:
    surrogate = layout.surrogate(model)
    if plan.is_current(surrogate):
        if all(Path(file).exists() for file in plan.jobs[layout.evaluation(model)].files):
            return ["the code that evaluates it has changed"]
        return ["it has not been evaluated"]
    places = Path(surrogate), Path(layout.outdated(model), Path(surrogate).name)
    if not (place := next(filter(Path.exists, places), None)):
        return ["it has no surrogate yet"]
    try:
        before = load_field(place, "provenance")
    except PartwiseError:
        return ["its surrogate is damaged"]
    if not before:
        return ["an earlier version of partwise made its surrogate"]
    now = plan.jobs[surrogate].arguments["provenance"]
    return list(_differences(before, now)) or ["its last run did not finish"]


def _differences(before: Provenance, now: Provenance) -> Iterator[str]:
    yield from _changes(before.config, now.config)
    (dataset,) = now.config["datasets"]
    if before.data != now.data and now.files:
        count = f" ({now.files:,} files, were {before.files:,})" * (before.files != now.files)
        yield f"the files of datasets.{dataset} have changed{count}"
    if before.own_code != now.own_code and before.own_code and now.own_code:
        yield f"the code of datasets.{dataset}.generate.problem has changed"
    for function, code in now.features.items():
        if before.features.get(function, code) != code:
            yield f"the code of {function} has changed"
    common = before.versions.keys() & now.versions.keys()
    for name in sorted(name for name in common if before.versions[name] != now.versions[name]):
        yield f"{name} is {now.versions[name]}, was {before.versions[name]}"
    if steps := [step for step, code in now.code.items() if before.code.get(step, code) != code]:
        yield f"partwise's code has changed, in {listing(steps, 5)}"
    if ("python" in before.versions) != ("python" in now.versions):
        yield f"its jobs now run {'in' if 'python' in now.versions else 'without'} conda"


def _changes(before: Mapping[str, Any], now: Mapping[str, Any], within: str = "") -> Iterator[str]:
    """A section that came or went, such as an input, is named once and not key by key."""
    for key in {**now, **before}:
        old, new, place = before.get(key), now.get(key), within + key
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            yield from _changes(old, new, f"{place}.")
        elif None in (old, new) and isinstance(old or new, Mapping):
            yield f"{place} is {'new' if old is None else 'gone'}"
        elif old != new:
            yield f"{place} is {_text(new)}, was {_text(old)}"


def _text(value: Any) -> str:
    return "left open" if value is None else json.dumps(value, ensure_ascii=False).strip('"')
