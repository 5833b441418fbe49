"""Telling a folder of members that partwise wrote from one in which a user has worked."""

import re
from pathlib import Path

TABLE = "parameters.csv"
_FIELDS = re.compile(r"member-\d+\.grdecl")


def holds_only_members(folder: Path) -> bool:
    """Or nothing at all."""
    names = {entry.name for entry in folder.glob("*")}
    if TABLE not in names or not all(map(_FIELDS.fullmatch, names - {TABLE})):
        return not names
    return re.match(rb"member[,\r\n]", (folder / TABLE).read_bytes()) is not None
