"""Completing a data set's keys, and checking them against each other."""

import json
import re
from typing import Any

from partwise.config.validation import check_name, tidied, validated
from partwise.errors import PartwiseError, listing, suggestion
from partwise.generators.problems import PROBLEMS, description_of
from partwise.schema.dataset import Dataset


def completed_dataset(name: str, raw: dict[str, Any]) -> dict[str, Any]:
    check_name("datasets", name)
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
    variables = {**raw["inputs"], **raw["outputs"]}
    if "test" in raw and (
        raw.get("test_files") or any("test_from" in v for v in variables.values())
    ):
        raise PartwiseError(
            f"datasets.{name} has test, and also test_files or test_from.\nKeep one of them."
        )
    own = [key for key, variable in variables.items() if variable.get("test_from")]
    if (
        own
        and not raw.get("test_files")
        and (lacking := [key for key in variables if key not in own])
    ):
        raise PartwiseError(
            f"datasets.{name}: {own[0]} has test_from, and {lacking[0]} has none.\n"
            "Give it to every variable, or name test_files."
        )
    if both := variables.keys() & {dim for v in variables.values() for dim in v.get("dims", ())}:
        raise PartwiseError(
            f"datasets.{name}: {min(both)} names both a variable and an axis.\n"
            f"Give the variable another name, as in u: {{from: {min(both)}}}."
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
    checked = validated(tidied(settings, problem.settings, place), problem.settings, place)
    complete = {"samples": generate.get("samples") or problem.samples, "settings": vars(checked)}
    description = description_of(name, checked, complete["samples"])
    return {**tidied(description, Dataset), **raw, "generate": generate | complete}
