"""Filling a page's template, within the frame that all pages share."""

from pathlib import Path
from typing import Any

import jinja2


def filled(module: Path, **values: Any) -> str:
    """The template that lies beside a module, under its name. Every value stays text."""
    texts = {
        name: file.with_suffix(".html").read_text("utf-8")
        for name, file in (("frame", Path(__file__)), ("page", module))
    }
    environment = jinja2.Environment(
        loader=jinja2.DictLoader(texts), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["figure"] = lambda value, digits=3: (
        "none" if value is None else f"{value:.{digits}g}"
    )
    return environment.get_template("page").render(**values)
