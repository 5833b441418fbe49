"""What all parts of the schema share.

Each key has a type, a default and its line in the reference. Sections are plain dataclasses, so a
job can use them without importing pydantic, which checks them in `validation`.
"""

from typing import Annotated, Any, ClassVar

from annotated_types import Ge

Count = Annotated[int, Ge(1)]


def key_of(name: str) -> str:
    """The config's key for a field: `from` is a Python keyword, so its field is `from_`."""
    return name.removesuffix("_")


class Section:
    """A mapping in the config."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {
        "extra": "forbid",
        "alias_generator": key_of,
        "allow_inf_nan": False,
        "coerce_numbers_to_str": True,
    }
