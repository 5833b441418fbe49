"""From YAML or a dict to a complete, checked config."""

from __future__ import annotations

import dataclasses
import json
import re
import typing
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from partwise.config.schema import (
    DEEPONET_PRESET,
    PAPER_PRESET,
    Config,
    Dataset,
    OutputBasis,
    Sampling,
    Settings,
    key_of,
)
from partwise.data.labels import text
from partwise.errors import PartwiseError, listing, suggestion
from partwise.generators.problems import PROBLEMS

_SETTINGS = [field.name for field in dataclasses.fields(Settings)]
_OF_ONE_KIND = {
    "deeponet": {"network", *(field.name for field in dataclasses.fields(Sampling))},
    "kl-dnn": {"output_basis", *(f"training.{k}" for k in ("taper", "loss", "whiten", "members"))},
}
_LISTS = {"files", "exclude"}
_LABELS = {"test", "exclude"}
_NAMED = {"inputs", "outputs"}


def read_config(paths: Iterable[Path], overrides: Mapping[str, Any] | None = None) -> Config:
    """The config in these files, later ones and `overrides` taking precedence."""
    paths = list(paths)
    return parse_config(_merged(*map(_read_yaml, paths), overrides or {}), listing(paths))


def parse_config(raw: Mapping[str, Any], source: str) -> Config:
    """Check `raw`, and fill in problems, presets and groups. Messages start with `source`."""
    try:
        raw = _tidied(raw, Config)
        config = _validated(raw)
        if not config.datasets:
            raise PartwiseError("datasets is empty.\nRun `partwise init` for an example.")
        datasets = {name: _dataset(name, raw["datasets"][name]) for name in config.datasets}
        given = raw.get("models") or {name: {"dataset": name} for name in datasets}
        models = {name: _model(name, model, datasets) for name, model in given.items()}
        return _validated({**raw, "datasets": datasets, "models": models})
    except PartwiseError as error:
        raise PartwiseError(f"{source}: {error}") from None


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


def _merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = _merged(merged[key], value) if both else value
    return merged


def _tidied(raw: Any, kind: Any, place: str = "") -> Any:
    """Spell out short forms (`poro:`, a list of names, one file), and refuse unknown keys."""
    section = next((k for k in (kind, *typing.get_args(kind)) if dataclasses.is_dataclass(k)), None)
    if typing.get_origin(kind) is dict:
        if place.rpartition(".")[2] in _NAMED and isinstance(raw, str | list | tuple):
            entries = [raw] if isinstance(raw, str) else raw
            raw = _merged(*(e if isinstance(e, Mapping) else {str(e): None} for e in entries))
        if not isinstance(raw, Mapping):
            return {} if raw is None else raw
        item = typing.get_args(kind)[1]
        if item is OutputBasis and any(isinstance(own, int | float | str) for own in raw.values()):
            raise PartwiseError(f"{place} goes by output.\nWrite {{OUTPUT: {{modes: 4}}}}.")
        return {text(key): _tidied(value, item, f"{place}.{key}") for key, value in raw.items()}
    if section is None or not isinstance(raw, Mapping):
        return {} if raw is None and section is kind else raw
    kinds = {key_of(field.name): field.type for field in dataclasses.fields(section)}
    tidy = {}
    for key, value in raw.items():
        where = f"{place}.{key}".lstrip(".")
        if key not in kinds:
            raise PartwiseError(f"{where} is not a known key.\n{suggestion(str(key), kinds)}")
        if isinstance(value, bool) and bool not in (kinds[key], *typing.get_args(kinds[key])):
            raise PartwiseError(f"{where} cannot be true or false.")  # pydantic would read 1 or 0
        if key in _LABELS and isinstance(value, Iterable) and not isinstance(value, str | Mapping):
            value = [text(label) for label in value]
        if key in _LISTS and not isinstance(value, list | tuple):
            value = [] if value is None else [value]
        tidy[key] = _tidied(value, kinds[key], where)
    return tidy


_adapter = cache(TypeAdapter)


def _validated(raw: Mapping[str, Any], kind: Any = Config, within: str = "") -> Any:
    try:
        return _adapter(kind).validate_python(raw)
    except ValidationError as error:
        problems: dict[str, list[str]] = {}
        for found in error.errors():
            place, value = _located(raw, found["loc"])
            place = f"{within}.{place}".strip(".")
            if found["type"] == "missing":
                subject, wish = f"{place}.{found['loc'][-1]}".lstrip("."), "must be given"
            elif found["type"] == "value_error":
                subject, wish = f"{place}:", str(found["ctx"]["error"])
            else:
                subject = f"{place} is {value!r}, but"
                wish = re.sub(r"^\w+ should", "should", found["msg"]).replace("tuple", "list")
                wish = re.sub(r"a dictionary or an .*|a valid dictionary", "a mapping", wish)
            problems.setdefault(subject, []).append(wish.partition(", unable")[0])
        lines = [f"{key} {', or '.join(dict.fromkeys(w))}." for key, w in problems.items()]
        raise PartwiseError("\n".join(lines)) from None


def _located(raw: Any, location: tuple[int | str, ...]) -> tuple[str, Any]:
    """The keys along `location` that the user wrote, and their value; pydantic adds others."""
    keys = []
    for key in location:
        if not isinstance(raw, Mapping) or key not in raw:
            break
        keys.append(str(key))
        raw = raw[key]
    return ".".join(keys), raw


def _check_name(place: str, name: str) -> None:
    if not re.fullmatch(r"\w[\w .+=,-]{0,99}", name):
        raise PartwiseError(
            f"{place}: {name!r} cannot name a folder.\nUse letters, digits, spaces and _ . + = , -"
        )


def _dataset(name: str, raw: dict[str, Any]) -> dict[str, Any]:
    _check_name("datasets", name)
    if bool(raw.get("files")) == bool(raw.get("generate")):
        raise PartwiseError(f"datasets.{name} needs either files or generate.")
    if raw.get("generate"):
        raw = _generated(f"datasets.{name}.generate", raw)
    for key in ("inputs", "outputs"):
        if not raw.get(key):
            raise PartwiseError(f"datasets.{name}.{key} is empty.\nName at least one variable.")
    if both := raw["inputs"].keys() & raw["outputs"].keys():
        raise PartwiseError(
            f"datasets.{name}: {listing(sorted(both))} is both an input and an output.\n"
            "Give one another name, as in initial: {from: u, select: {time: 0}}."
        )
    return raw


def _generated(place: str, raw: dict[str, Any]) -> dict[str, Any]:
    """A data set, with what its problem says of it."""
    generate, raw = raw["generate"], {"sample_dim": "sample", **raw}
    name, settings = str(generate["problem"]), generate.get("settings", {})
    if re.fullmatch(r".+:\w+", name):
        if not generate.get("samples"):
            raise PartwiseError(f"{place}.samples must be given for a problem of your own.")
        try:
            json.dumps(settings)
        except TypeError:
            raise PartwiseError(f"{place}.settings holds a date or a set.\nQuote it.") from None
        return raw
    if name not in PROBLEMS:
        hint = suggestion(name, [*PROBLEMS, "FILE.py:FUNCTION"])
        raise PartwiseError(f"{place}.problem is {name!r}, which is not a known problem.\n{hint}")
    problem, place = PROBLEMS[name], f"{place}.settings"
    checked = _validated(_tidied(settings, problem.settings, place), problem.settings, place)
    complete = {"samples": generate.get("samples") or problem.samples, "settings": vars(checked)}
    return {**_tidied(problem.description, Dataset), **raw, "generate": generate | complete}


def _model(name: str, raw: dict[str, Any], datasets: dict[str, Any]) -> dict[str, Any]:
    _check_name("models", name)
    place = f"models.{name}"
    chosen = str(raw.get("dataset") or (next(iter(datasets)) if len(datasets) == 1 else ""))
    if chosen not in datasets:
        raise PartwiseError(f"{place}.dataset names no data set.\n{suggestion(chosen, datasets)}")
    dataset = datasets[chosen]
    if raw.get("groups") and not dataset.get("group_by"):
        raise PartwiseError(f"{place}.groups needs datasets.{chosen}.group_by.")

    deeponet = raw.get("kind") == "deeponet"
    for where, own in [("", raw), *((f".groups.{k}", v) for k, v in raw.get("groups", {}).items())]:
        _check_kind(place + where, own, "kl-dnn" if deeponet else "deeponet")

    preset = (DEEPONET_PRESET if deeponet else PAPER_PRESET) if raw.get("preset") else {}
    outputs = dict.fromkeys(dataset["outputs"], preset.get("output_basis", {}))
    base = _merged(preset | {"output_basis": outputs}, {k: raw[k] for k in _SETTINGS if k in raw})
    groups = {label: _merged(base, own) for label, own in raw.get("groups", {}).items()}
    _check_variables(place, base, dataset)
    for label, settings in groups.items():
        _check_variables(f"{place}.groups.{label}", settings, dataset)
    return {**raw, **base, "dataset": chosen, "groups": groups}


def _check_kind(place: str, settings: dict[str, Any], other: str) -> None:
    """Refuse the keys of the `other` kind of model, which would be ignored."""
    keys = {*settings, *(f"training.{key}" for key in settings.get("training", {}))}
    if foreign := sorted(keys & _OF_ONE_KIND[other]):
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
