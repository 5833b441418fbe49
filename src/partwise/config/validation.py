"""Checking what a user wrote against the schema, with messages in the config's words."""

import dataclasses
import os
import re
import typing
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from partwise.data.labels import text
from partwise.errors import PartwiseError, suggestion
from partwise.schema.model import (
    Config,
    OutputBasis,
)
from partwise.schema.section import key_of

_LISTS = {
    "files",
    "test_files",
    "exclude",
    "missing",
    "dims",
    "features",
    "prior",
    "percentiles",
    "quantities",
}
_LABELS = {"test", "exclude"}
_NAMED = {"inputs", "outputs"}


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    whole: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(whole.get(key), Mapping)
            whole[key] = merged(whole[key], value) if both else value
    return whole


def tidied(raw: Any, kind: Any, place: str = "") -> Any:
    """Spell out short forms (`poro:`, a list of names, one file), and refuse unknown keys."""
    section = next((k for k in (kind, *typing.get_args(kind)) if dataclasses.is_dataclass(k)), None)
    if typing.get_origin(kind) is dict:
        if place.rpartition(".")[2] in _NAMED and isinstance(raw, str | list | tuple):
            entries = [raw] if isinstance(raw, str) else raw
            raw = merged(*(e if isinstance(e, Mapping) else {str(e): None} for e in entries))
        if not isinstance(raw, Mapping):
            return {} if raw is None else raw
        item = typing.get_args(kind)[1]
        if item is OutputBasis and any(isinstance(own, int | float | str) for own in raw.values()):
            raise PartwiseError(f"{place} goes by output.\nWrite {{OUTPUT: {{modes: 4}}}}.")
        return {text(key): tidied(value, item, f"{place}.{key}") for key, value in raw.items()}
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
            if value is None:
                continue
            value = [value]
        if key in ("files", "test_files", "prior"):
            value = [os.fspath(path) if isinstance(path, os.PathLike) else path for path in value]
        if key in ("coords", "exceed") and isinstance(value, Mapping):
            lone = str if key == "coords" else str | int | float
            value = {dim: [own] if isinstance(own, lone) else own for dim, own in value.items()}
        tidy[key] = tidied(value, kinds[key], where)
    return tidy


_adapter = cache(TypeAdapter)


def validated(raw: Mapping[str, Any], kind: Any = Config, within: str = "") -> Any:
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


def check_name(place: str, name: str) -> None:
    if not re.fullmatch(r"\w[\w .+=,-]{0,99}", name):
        raise PartwiseError(
            f"{place}: {name!r} cannot name a folder.\nUse letters, digits, spaces and _ . + = , -"
        )
