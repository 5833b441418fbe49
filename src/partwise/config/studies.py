"""A config's studies, checked against its models before anything trains."""

from dataclasses import replace

from partwise.config.validation import check_name
from partwise.errors import PartwiseError, suggestion
from partwise.schema.model import Config
from partwise.schema.study import Study


def completed_studies(config: Config) -> dict[str, Study]:
    """Each with its model's name."""
    return {name: _completed(name, study, config) for name, study in config.studies.items()}


def earlier_study(study: Study, config: Config) -> str | None:
    """The name of the study that is this one's prior, if one is."""
    return study.prior[0] if len(study.prior) == 1 and study.prior[0] in config.studies else None


def _completed(name: str, study: Study, config: Config) -> Study:
    check_name("studies", name)
    place, models = f"studies.{name}", config.models
    chosen = study.model or (next(iter(models)) if len(models) == 1 else "")
    if chosen not in models:
        raise PartwiseError(f"{place}.model names no model.\n{suggestion(chosen, models)}")
    dataset = config.datasets[models[chosen].dataset]
    if study.kind == "match" and not study.observations:
        raise PartwiseError(f"{place} has no observations.\nGive a CSV file.")
    if study.kind != "sensitivity" and study.errors and not models[chosen].intervals:
        raise PartwiseError(f"{place} needs the errors of {chosen}.\nRemove its intervals: false.")
    inputs = [*dataset.inputs, *filter(None, [dataset.group_by])]
    named = [
        (key, own, [*dataset.outputs])
        for key in ("exceed", "plume", "buildup")
        for own in getattr(study, key)
    ]
    named += [
        ("distributions", own.partition("[")[0], inputs)
        for own in study.distributions
        if own not in inputs
    ]
    for key, own, known in named:
        if own not in known:
            raise PartwiseError(f"{place}.{key}: {chosen} has no {own}.\n{suggestion(own, known)}")
    seen, last = [name], study
    while earlier := earlier_study(last, config):
        if earlier in seen or (last := config.studies[earlier]).kind != "match":
            raise PartwiseError(f"{place}.prior leads to {earlier}.\nGive files, or another match.")
        seen.append(earlier)
    return replace(study, model=chosen)
