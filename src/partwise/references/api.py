"""docs/api.md, from the public functions' own signatures and docstrings. Run this to refresh it."""

import inspect
from typing import Any

import partwise
from partwise.workflow.layout import HOME

PAGE = HOME / "docs" / "api.md"


def page() -> str:
    """A section for each public name, and for each public method of a surrogate."""
    lines = ["# Python API", "", "<!-- `python -m partwise.references.api` writes this page. -->"]
    public = {f"partwise.{name}": getattr(partwise, name) for name in partwise.__all__}
    methods = {
        f"Surrogate.{name}": getattr(partwise.Surrogate, name) for name in ("predict", "save")
    }
    for name, own in (public | methods).items():
        lines += ["", f"## {name}", ""]
        lines += (
            ["```python", name + _parameters(own), "```", ""] if inspect.isfunction(own) else []
        )
        lines.append(inspect.getdoc(own) or "")
    return "\n".join(lines) + "\n"


def _parameters(function: Any) -> str:
    given = (own for own in inspect.signature(function).parameters.values() if own.name != "self")
    return str(inspect.Signature([own.replace(annotation=own.empty) for own in given]))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
