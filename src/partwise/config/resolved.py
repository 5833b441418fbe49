"""One model's config with every default and preset filled in, as data that reads back the same."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from partwise.schema.model import OF_ONE_KIND, Config, Model
from partwise.schema.section import key_of


def resolved(config: Config, name: str) -> dict[str, Any]:
    model = config.models[name]
    keys = {field.name for field in dataclasses.fields(Model)} - {"sweep"}
    settings = {key: value for key, value in _plain(model).items() if key in keys}
    for own in (settings, *settings["groups"].values()):
        for key in OF_ONE_KIND["kl-dnn" if model.kind == "deeponet" else "deeponet"]:
            section, _, last = key.rpartition(".")
            del (own[section] if section else own)[last]
    dataset = _plain(described := config.datasets[model.dataset])
    for variable in (*dataset["inputs"].values(), *dataset["outputs"].values()):
        for key in [key for key, value in variable.items() if value is None]:
            del variable[key]
    if described.has_own_test_runs:
        del dataset["test"]
    return {"seed": config.seed, "datasets": {model.dataset: dataset}, "models": {name: settings}}


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {key_of(f.name): _plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value
