"""A prediction as files, in the format that their name's ending asks for."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from partwise.data.eclipse.names import case_of
from partwise.errors import PartwiseError
from partwise.surrogate.model import Surrogate
from partwise.surrogate.prediction import Prediction
from partwise.surrogate.writing.netcdf import write_netcdf
from partwise.surrogate.writing.restart import write_restart
from partwise.surrogate.writing.vtk import write_vtk

_VTK = (".vtkhdf", ".pvd", ".vtu", ".vtk", ".vtr")


def predict_files(
    surrogate: Surrogate,
    patterns: Sequence[str],
    output: Path,
    at: Mapping[str, Any] | None = None,
    interval: float | None = None,
) -> list[Path]:
    """Predict the runs in these files, a block at a time, and return what was written."""
    ending = output.suffix.lower()
    if ending != ".unrst" and case_of(output.name):
        raise PartwiseError(f"{output} is not a file that partwise writes.\nEnd it in .UNRST.")
    if ending == ".unrst" and interval is not None:
        raise PartwiseError(
            f"{output} cannot hold an interval: a keyword has only 8 letters.\n"
            "End it in .nc or .vtkhdf."
        )
    write = write_restart if ending == ".unrst" else write_vtk if ending in _VTK else write_netcdf
    return write(Prediction(surrogate, patterns, at, interval), output)
