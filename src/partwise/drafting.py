"""`partwise init`: a commented config, filled in from the data."""

import json
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from partwise.data.labels import is_number
from partwise.errors import PartwiseError
from partwise.storage import whole
from partwise.workflow.layout import DEFAULT_CONFIG, HOME

if TYPE_CHECKING:
    from partwise.data.survey.roles import Survey

_NAMED_RUNS = 20


def write_config(data: Sequence[str], path: Path) -> str:
    """Write a config for `data`, or the default one, and return what to tell the user."""
    if path.exists():
        raise PartwiseError(f"{path} exists.\nDelete it, or choose another name with --output.")
    if data:
        from partwise.data.survey.roles import survey  # not at the top: it needs xarray
        from partwise.features.preparing import suggested

        found = survey(data)
        lacking = sorted({"inputs", "outputs"} - {each.role for each in found.findings})
        task = "Check its inputs and outputs"
        if lacking:
            task = f"No {' or '.join(lacking)} were found: check sample_dim, name them"
        text = _drafted(data, found)
        if not lacking and (features := suggested(found.ensemble)):
            text += f"    features: {_yaml(features)}  # cheap physics, as further inputs\n"
        message = f"{text}\nWrote {path}. {task}, then run:"
    else:
        text = DEFAULT_CONFIG.read_text("utf-8")
        message = f"Wrote {path}, for generated data. Now run:"
    with whole(path) as draft:
        draft.write_text(text, "utf-8")
    return (
        f"{message}\n  partwise run {shlex.quote(str(path))}\nAll keys: {HOME / 'config/README.md'}"
    )


def _drafted(data: Sequence[str], found: Survey) -> str:
    stem = Path(re.split(r"[{*]", data[0])[0] or "data").resolve().stem
    name = re.sub(r"\W+", "-", stem).strip("-_")[:60] or "data"

    def entries(role: str, indent: str = "      ") -> list[str]:
        return [
            f"{indent}{_yaml(each.name)}: {_yaml(each.settings)}  # {_line(each.note)}"
            for each in found.findings
            if each.role == role
        ]

    lines = ["seed: 0", "datasets:", f"  {_yaml(name)}:"]
    lines += [f"    {key}: {_yaml(value)}" for key, value in found.keys.items()]
    lines += ["    inputs:  # what was varied; a prediction needs these", *entries("inputs")]
    lines += entries("", "      # ")
    lines += ["    outputs:  # what to predict", *entries("outputs")]
    lines += [f"      # {_line(remark)}" for remark in found.remarks]
    for each in found.findings:
        if each.role == "group_by":
            lines.append(
                f"    group_by: {_yaml(each.name)}  # a model for each value: {_line(each.note)}"
            )
    if "test_files" not in found.keys and not any(
        "test_from" in e.settings for e in found.findings
    ):
        lines.append(
            f"    test: 0.1  # the share of the {found.runs} runs that is kept out of training"
        )
    if found.bad_runs:
        labels = [int(label) if is_number(label) else label for label, _ in found.bad_runs]
        lines += [f"    # {_line(fault)}" for _, fault in found.bad_runs[:_NAMED_RUNS]]
        lines.append(f"    # exclude: {_yaml(labels)}  # mend these runs, or use this line")
    lines += [
        "models:",
        f"  {_yaml(name)}:  # its parts, ranks and settings are chosen by cross-validation",
        f"    dataset: {_yaml(name)}",
    ]
    return "\n".join(lines) + "\n"


def _line(text: str) -> str:
    return " ".join(text.split())


def _yaml(value: Any) -> str:
    """A value on one line. Text is bare where no YAML reader could take it for anything else."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z_/][\w./-]*", value)
    reserved = str(value).lower() in ("true", "false", "null")
    return value if plain and not reserved else json.dumps(value, ensure_ascii=False)
