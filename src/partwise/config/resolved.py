"""One model's config with every default and preset filled in, as data that reads back the same."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from partwise.config.schema import OF_ONE_KIND, Config, Model
from partwise.config.section import key_of


def resolved(config: Config, name: str) -> dict[str, Any]:
    model = config.models[name]
    keys = {field.name for field in dataclasses.fields(Model)} - {"sweep"}
    settings = {key: value for key, value in _plain(model).items() if key in keys}
    for own in (settings, *settings["groups"].values()):
        for key in OF_ONE_KIND["kl-dnn" if model.kind == "deeponet" else "deeponet"]:
            section, _, last = key.rpartition(".")
            del (own[section] if section else own)[last]
    datasets = {model.dataset: _plain(config.datasets[model.dataset])}
    return {"seed": config.seed, "datasets": datasets, "models": {name: settings}}


def dotted(settings: Mapping[str, Any], within: str = "") -> dict[str, Any]:
    """Every value and every section, by its key from the top."""
    found = {}
    for key, value in settings.items():
        found[within + key] = value
        if isinstance(value, Mapping):
            found |= dotted(value, f"{within}{key}.")
    return found


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {key_of(f.name): _plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value
