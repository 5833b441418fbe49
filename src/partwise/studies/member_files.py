"""A posterior's members as a simulator's input: GRDECL for fields, and a table for the rest."""

import os
import re
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import xarray as xr

from partwise.data.orientation import in_zyx_order
from partwise.errors import PartwiseError
from partwise.storage import whole
from partwise.studies.member_folders import TABLE, holds_only_members
from partwise.surrogate.held_runs import MEMBER

_TITLE = "-- A posterior member, by partwise"
_PER_LINE = 6


def check_folder(folder: Path) -> None:
    """Only earlier members are replaced."""
    if folder.is_file() or not holds_only_members(folder):
        raise PartwiseError(f"{folder} holds files that are not members.\nChoose another folder.")


def write_members(posterior: xr.Dataset, folder: str | os.PathLike[str]) -> None:
    """Write `member-N.grdecl`, with 0 in inactive cells, and `parameters.csv` with a row for each.

    Fields have the keywords that they were read from, with x changing fastest.
    """
    check_folder(folder := Path(folder))
    inputs = {str(name): own for name, own in posterior.items() if own.dims[:1] == (MEMBER,)}
    fields = {name: own for name, own in inputs.items() if 3 <= own.ndim <= 4}
    columns = {
        name + f"[{number}]" * (own.ndim > 1): values
        for name, own in inputs.items()
        if name not in fields
        for number, values in enumerate(own.values.reshape(len(own), -1).T)
    }
    with whole(folder) as draft:
        draft.mkdir()
        members = pd.RangeIndex(posterior.sizes[MEMBER], name=MEMBER)
        pd.DataFrame(columns, members).to_csv(draft / TABLE)
        for member in members if fields else ():
            with (draft / f"{MEMBER}-{member}.grdecl").open("w", encoding="ascii") as file:
                print(_TITLE, file=file)
                for name, own in fields.items():
                    _write_keyword(file, name, own[member])


def _write_keyword(file: TextIO, name: str, own: xr.DataArray) -> None:
    order = filter(None, in_zyx_order(tuple(map(str, own.dims))))
    values = np.nan_to_num(own.transpose(*order).values).ravel()
    whole_lines = len(values) - len(values) % _PER_LINE
    box = re.sub(r"[^\d ]", "", own.attrs.get("box", ""))
    print(f"BOX\n{box} /\n" * bool(box), end="", file=file)
    print(
        re.sub(r"[^A-Z0-9_-]", "_", own.attrs.get("keyword", name).upper()),
        file=file,
    )
    np.savetxt(file, values[:whole_lines].reshape(-1, _PER_LINE), "%.7g")
    print(*(f"{value:.7g}" for value in values[whole_lines:]), "/", file=file)
    print("ENDBOX\n" * bool(box), end="", file=file)
