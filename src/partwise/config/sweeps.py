"""A model's `sweep`: one model for each combination of the listed settings."""

import hashlib
import itertools
import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from partwise.config.validation import merged, tidied, validated
from partwise.errors import PartwiseError
from partwise.schema.model import Model

MOST_VARIANTS = 1000
_LONGEST_NAME, _LONGEST_VALUE = 100, 24

Key = tuple[str, ...]


@dataclass(frozen=True)
class Variant(Model):
    """One model of a sweep."""

    origin: str = ""
    swept: dict[str, Any] = field(default_factory=dict)


def variants(
    name: str, raw: Mapping[str, Any]
) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """Each combination's name, its keys as a model, and its values by their short keys."""
    place, axes = f"models.{name}.sweep", {}
    for first, given in raw["sweep"].items():
        for key, listed in _lists(place, tuple(first.split(".")), given):
            if key in axes:
                raise PartwiseError(f"{place} lists {'.'.join(key)} twice.")
            axes[key] = _checked(place, key, listed)
    if (count := math.prod(map(len, axes.values()))) > MOST_VARIANTS:
        raise PartwiseError(f"{place} makes {count:,} models.\nKeep to {MOST_VARIANTS:,}.")
    keys = sorted(axes)  # so that their order in the config renames nothing
    labels = [_shortest(key, keys) for key in keys]
    for values in itertools.product(*(axes[key] for key in keys)):
        layers = (tidied(_nested(k, v), Model, place) for k, v in zip(keys, values, strict=True))
        swept = dict(zip(labels, values, strict=True))
        yield _name(name, swept), merged(raw, *layers) | {"sweep": {}}, swept


def sweeps_of(models: Mapping[str, Model]) -> dict[str, dict[str, dict[str, Any]]]:
    """The swept values of each model, by the name of its sweep."""
    found: dict[str, dict[str, dict[str, Any]]] = {}
    for name, model in sorted(models.items()):
        if isinstance(model, Variant):
            found.setdefault(model.origin, {})[name] = model.swept
    return found


def _lists(place: str, key: Key, given: Any) -> Iterator[tuple[Key, list[Any]]]:
    """The outermost list holds the alternatives, so a setting that is a list lies within it."""
    if isinstance(given, Mapping) and given:
        for inner, own in given.items():
            yield from _lists(place, (*key, str(inner)), own)
    elif isinstance(given, list | tuple) and given:
        yield key, list(given)
    else:
        raise PartwiseError(f"{place}.{'.'.join(key)} must list the values to try, as in [2, 4].")


def _checked(place: str, key: Key, values: list[Any]) -> list[Any]:
    if key[0] == "sweep":
        raise PartwiseError(f"{place} cannot hold another sweep.")
    models = [validated(tidied(_nested(key, v), Model, place), Model, place) for v in values]
    if any(models.count(model) > 1 for model in models):
        raise PartwiseError(f"{place}.{'.'.join(key)} lists a value twice.")
    return values


def _nested(key: Key, value: Any) -> dict[str, Any]:
    return reduce(lambda inner, part: {part: inner}, reversed(key), value)


def _shortest(key: Key, keys: list[Key]) -> str:
    """The last parts of a key that tell it from the others."""
    ends = (key[-n:] for n in range(1, len(key) + 1))
    unique = (end for end in ends if sum(other[-len(end) :] == end for other in keys) == 1)
    return ".".join(next(unique, key))


def _name(origin: str, swept: Mapping[str, Any]) -> str:
    """Such as `co2+epochs=100+modes=4`. Where that loses something, a hash tells names apart."""
    texts = {key: json.dumps(value, sort_keys=True, default=str) for key, value in swept.items()}
    parts = [(key, text.strip('"')) for key, text in texts.items()]
    safe = [(_safe(key), _safe(text)[:_LONGEST_VALUE]) for key, text in parts]
    name = origin + "".join(f"+{key}={text}" for key, text in safe)
    if safe == parts and len(name) <= _LONGEST_NAME:
        return name
    digest = hashlib.sha256(json.dumps([origin, texts]).encode()).hexdigest()[:8]
    return f"{name[: _LONGEST_NAME - 9]}+{digest}"


def _safe(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text, flags=re.ASCII).strip("_")
