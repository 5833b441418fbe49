"""The tables of config/README.md, from the schema. Run this module to refresh them."""

import ast
import dataclasses
import inspect
import itertools
import json
import typing
from typing import Any

from partwise.generators.problems import PROBLEMS
from partwise.schema import dataset, flow, model, papers, study
from partwise.schema.section import key_of
from partwise.workflow.layout import HOME

README = HOME / "config" / "README.md"
MARKER = "<!-- `python -m partwise.references.config` writes the rest from the schema. -->"

_SECTIONS: dict[str, Any] = {
    "Top level": model.Config,
    "`datasets.NAME`": dataset.Dataset,
    "`datasets.NAME.generate`": dataset.Generate,
    **{f"`generate.settings` of `{name}`": own.settings for name, own in PROBLEMS.items()},
    "`datasets.NAME.inputs.VARIABLE`": dataset.Input,
    "`datasets.NAME.outputs.VARIABLE`": dataset.Output,
    "`models.NAME`": model.Model,
    "`models.NAME.input_basis`": model.InputBasis,
    "`models.NAME.output_basis.OUTPUT`": model.OutputBasis,
    "`models.NAME.network`": model.Network,
    "`models.NAME.training`": model.Training,
    "`models.NAME.flow`": flow.Flow,
    "`models.NAME.flow.wells.WELL`": flow.FlowWell,
    "`studies.NAME`": study.Study,
    "`papers`": papers.Papers,
    "`papers.kl_dnn`": papers.KlDnnStudy,
    "`papers.deeponet`": papers.DeepOnetStudies,
}
_KINDS = {"KL-DNN": model.PAPER_PRESET, "DeepONet": model.DEEPONET_PRESET}
_PRESETS = {
    model.InputBasis: "input_basis",
    model.OutputBasis: "output_basis",
    model.Network: "network",
    model.Training: "training",
}


def refreshed(text: str) -> str:
    """`text` up to its marker, and then a table for each section."""
    lines = [text.partition(MARKER)[0] + MARKER]
    for title, section in _SECTIONS.items():
        meanings = _meanings(section)
        name = _PRESETS.get(section, "")
        presets = {f"`paper` {kind}": own[name] for kind, own in _KINDS.items() if name in own}
        header = ["Key", "Default", *presets, "Meaning"]
        lines += ["", f"## {title}", "", _row(header), _row(["---"] * len(header))]
        for field in dataclasses.fields(section):
            key = key_of(field.name)
            choices = (
                typing.get_args(field.type)
                if typing.get_origin(field.type) is typing.Literal
                else ()
            )
            meaning = meanings[field.name]
            meaning += f" One of {', '.join(map(_value, choices))}." if choices else ""
            own = [_value(preset.get(key)) for preset in presets.values()]
            lines.append(_row([f"`{key}`", _value(field.default), *own, meaning]))
    return "\n".join(lines) + "\n"


def _meanings(section: type) -> dict[str, str]:
    """The text under each field, in the class and its bases."""
    meanings = {}
    for base in filter(dataclasses.is_dataclass, reversed(section.__mro__)):
        definition: Any = ast.parse(inspect.getsource(base)).body[0]
        for field, text in itertools.pairwise(definition.body):
            if isinstance(field, ast.AnnAssign):
                meanings[ast.unparse(field.target)] = ast.literal_eval(text.value)
    return meanings


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _value(value: object) -> str:
    if isinstance(value, str):
        return f"`{value}`" if value else ""
    return f"`{json.dumps(value)}`" if isinstance(value, int | float) else ""


if __name__ == "__main__":
    README.write_text(refreshed(README.read_text("utf-8")), "utf-8")
