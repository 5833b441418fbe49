"""Runs of the CO2 problem, simulated by OPM Flow. Flow is GPL, and stays in its own process."""

import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from partwise.errors import PartwiseError
from partwise.generators.co2 import Co2
from partwise.generators.co2_deck import deck
from partwise.parallel import progress, serial_blas

_SIMULATE = (
    "import sys; from opm.simulators import GasWaterSimulator; "
    "sys.exit(GasWaterSimulator('CASE.DATA').run())"
)
_KEPT = {f"CASE.{end}" for end in ("DATA", "EGRID", "INIT", "UNRST", "SMSPEC", "UNSMRY")}
_CAUSE_LINES = 4


def write_runs(site: Co2, numbers: range, seed: int, folder: Path) -> None:
    """Simulate these runs, each in a folder of its own, as ERT lays them out."""
    try:
        metadata.distribution("opm-simulators")
    except metadata.PackageNotFoundError:
        raise PartwiseError(
            "The co2 problem needs OPM Flow, which is not installed.\n"
            "Install it with `pip install opm opm-simulators`, or give `files` instead."
        ) from None
    for number in progress(numbers, "simulating CO2 storage"):
        own = folder / f"realization-{number}"
        own.mkdir()
        with serial_blas():
            (own / "CASE.DATA").write_text(deck(site, seed, number))
        simulate(own)
        (own / "parameters.txt").write_text(f"BARRIER {site.has_barrier(number):d}\n")


def simulate(folder: Path) -> None:
    """Run the folder's CASE.DATA on one thread, and keep only the deck and its results."""
    process = subprocess.run(
        [sys.executable, "-c", _SIMULATE],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    written = {path.name for path in folder.iterdir()}
    if process.returncode or not written >= _KEPT:
        raise PartwiseError(
            f"OPM Flow failed on {folder.name}, with status {process.returncode}:\n"
            f"{_cause(process.stdout)}\n"
            "Check the memory and the disk, or change generate.settings or the seed."
        )
    for name in written - _KEPT:
        (folder / name).unlink()


def _cause(log: str) -> str:
    """The log from its first error on or, without one, its end."""
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = (n for n, line in enumerate(lines) if re.match(r"\w*Error\b", line))
    start = next(errors, max(len(lines) - _CAUSE_LINES, 0))
    return "\n".join(f"  {line[:200]}" for line in lines[start : start + _CAUSE_LINES])
