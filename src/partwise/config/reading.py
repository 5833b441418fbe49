"""From YAML or a dict to a complete, checked config."""

import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from partwise.config.datasets import completed_dataset
from partwise.config.paper_parts import check_papers
from partwise.config.studies import completed_studies
from partwise.config.sweeps import Variant, variants
from partwise.config.validation import check_name, merged, tidied, validated
from partwise.errors import PartwiseError, listing, suggestion
from partwise.schema.flow import Flow
from partwise.schema.model import (
    DEEPONET_PRESET,
    OF_ONE_KIND,
    PAPER_PRESET,
    Config,
    Settings,
)

_SETTINGS = [field.name for field in dataclasses.fields(Settings)]


def read_config(paths: Iterable[Path], overrides: Mapping[str, Any] | None = None) -> Config:
    """The config in these files, later ones and `overrides` taking precedence."""
    paths = list(paths)
    return parse_config(merged(*map(_read_yaml, paths), overrides or {}), listing(paths))


def parse_config(raw: Mapping[str, Any], source: str) -> Config:
    """Check `raw`, and fill in problems, sweeps, presets and groups. Errors name `source`."""
    try:
        raw = tidied(raw, Config)
        config = validated(raw)
        if not config.datasets:
            raise PartwiseError("datasets is empty.\nRun `partwise init` for an example.")
        datasets = {
            name: completed_dataset(name, raw["datasets"][name]) for name in config.datasets
        }
        given = raw.get("models") or {name: {"dataset": name} for name in datasets}
        given, origins = _expanded(given)
        models = {name: _model(name, model, datasets) for name, model in given.items()}
        config = validated({**raw, "datasets": datasets, "models": models})
        swept = {name: Variant(**vars(config.models[name]), **own) for name, own in origins.items()}
        check_papers(config := dataclasses.replace(config, models=config.models | swept))
        return dataclasses.replace(config, studies=completed_studies(config))
    except PartwiseError as error:
        raise PartwiseError(f"{source}: {error}") from None


def _expanded(given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The models, with each sweep's in its place, and where those came from."""
    models, origins = {}, {}
    for name, raw in given.items():
        check_name("models", name)
        for own, keys, swept in variants(name, raw) if raw.get("sweep") else [(name, raw, {})]:
            if own in models:
                raise PartwiseError(
                    f"models.{own} is also the name of a sweep's model.\nRename it."
                )
            models[own] = keys
            if swept:
                origins[own] = {"origin": name, "swept": swept}
    return models, origins


def _read_yaml(path: Path) -> dict[str, Any]:
    # YAML 1.2 refuses a key given twice, and does not read the slice 1:10 as the number 70.
    try:
        raw = YAML(typ="safe", pure=True).load(path)
    except OSError as error:
        raise PartwiseError(f"{path}: {error.strerror}.\n`partwise init` writes one.") from None
    except MarkedYAMLError as error:
        raise PartwiseError(
            f"{path}, line {error.problem_mark.line + 1}: {error.problem}.\n"
            "Give each key once, indent with spaces, and quote text that holds {, * or :."
        ) from None
    except YAMLError:
        raise PartwiseError(f"{path} is not UTF-8 text.\nSave the config as UTF-8.") from None
    if not isinstance(raw, dict):
        raise PartwiseError(f"{path} holds no keys.\nRun `partwise init` for an example.")
    return raw


def _model(name: str, raw: dict[str, Any], datasets: dict[str, Any]) -> dict[str, Any]:
    place = f"models.{name}"
    chosen = str(raw.get("dataset") or (next(iter(datasets)) if len(datasets) == 1 else ""))
    if chosen not in datasets:
        raise PartwiseError(f"{place}.dataset names no data set.\n{suggestion(chosen, datasets)}")
    dataset = datasets[chosen]
    if raw.get("groups") and not dataset.get("group_by"):
        raise PartwiseError(f"{place}.groups needs datasets.{chosen}.group_by.")

    if raw.get("kind", "auto") != "auto" or raw.get("preset"):
        for key in (key for key in ("corrector", "budget") if raw.get(key)):
            raise PartwiseError(f"{place}.{key} needs kind: auto, and no preset.\nRemove it.")
    _check_features(place, raw, dataset)
    deeponet = raw.get("kind") == "deeponet"
    for where, own in [("", raw), *((f".groups.{k}", v) for k, v in raw.get("groups", {}).items())]:
        _check_kind(place + where, own, "kl-dnn" if deeponet else "deeponet")

    preset = (DEEPONET_PRESET if deeponet else PAPER_PRESET) if raw.get("preset") else {}
    outputs = dict.fromkeys(dataset["outputs"], preset.get("output_basis", {}))
    base = merged(preset | {"output_basis": outputs}, {k: raw[k] for k in _SETTINGS if k in raw})
    groups = {label: merged(base, own) for label, own in raw.get("groups", {}).items()}
    _check_variables(place, base, dataset)
    for label, settings in groups.items():
        _check_variables(f"{place}.groups.{label}", settings, dataset)
    return {**raw, **base, "dataset": chosen, "groups": groups}


def _check_features(place: str, raw: dict[str, Any], dataset: dict[str, Any]) -> None:
    features, flow = [*map(str, raw.get("features", ()))], raw.get("flow", {})
    names = [feature.rpartition(":")[2] for feature in features]
    for feature, name in zip(features, names, strict=True):
        if feature != "flow" and ":" not in feature:
            raise PartwiseError(f"{place}.features has {feature}.\nGive flow, or FILE.py:FUNCTION.")
        if names.count(name) > 1:
            raise PartwiseError(f"{place}.features has two that are called {name}.\nKeep one.")
    if flow == {} or validated(flow, Flow) == Flow():
        return
    if "features" not in raw:  # a sweep may empty it
        raise PartwiseError(f"{place}.flow is not used.\nAdd features: [flow].")
    fluid = {key: flow[key] for key in flow.keys() & {"viscosity", "compressibility"}}
    if validated(flow, Flow) != validated(fluid, Flow) and not (
        flow.get("permeability") and any(map(flow.get, ("wells", "boundaries")))
    ):
        raise PartwiseError(
            f"{place}.flow describes only part of a reservoir.\nGive permeability, and wells or "
            "boundaries. ECLIPSE and OPM data needs none of them."
        )
    named = {key: flow.get(key) for key in ("permeability", "vertical_permeability", "porosity")}
    for well, own in flow.get("wells", {}).items():
        named |= {f"wells.{well}.{key}": own.get(key) for key in ("rate", "pressure")}
    for key, name in named.items():
        if isinstance(name, str) and name not in dataset["inputs"]:
            hint = suggestion(name, dataset["inputs"])
            raise PartwiseError(f"{place}.flow.{key}: {name} is not an input.\n{hint}")


def _check_kind(place: str, settings: dict[str, Any], other: str) -> None:
    """Refuse the keys of the `other` kind of model, which would be ignored."""
    keys = {*settings, *(f"training.{key}" for key in settings.get("training", {}))}
    if foreign := sorted(keys & OF_ONE_KIND[other]):
        raise PartwiseError(f"{place}.{foreign[0]} needs kind: {other}.\nSet that, or remove it.")


def _check_variables(place: str, settings: dict[str, Any], dataset: dict[str, Any]) -> None:
    for name in settings["output_basis"]:
        if name not in dataset["outputs"]:
            hint = suggestion(name, dataset["outputs"])
            raise PartwiseError(f"{place}.output_basis.{name} is not an output.\n{hint}")
    joint = settings.get("input_basis", {}).get("joint")
    names = [str(name) for kle in joint for name in kle] if isinstance(joint, list | tuple) else []
    for name in names:
        if name not in dataset["inputs"]:
            hint = suggestion(name, dataset["inputs"])
            raise PartwiseError(f"{place}.input_basis.joint: {name} is not an input.\n{hint}")
        if names.count(name) > 1:
            raise PartwiseError(f"{place}.input_basis.joint names {name} twice.")
