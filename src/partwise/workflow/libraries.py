"""The versions of the libraries that a step computes with. They are part of its key."""

import re
import sys
from collections.abc import Mapping
from functools import cache
from importlib import metadata

from partwise.workflow import layout
from partwise.workflow.fingerprint import imports

_CHANGE_NO_VALUE = {"annotated_types", "distributed", "partwise", "psutil", "threadpoolctl", "tqdm"}
_DISTRIBUTIONS = {"PIL": ["pillow"], "dask_ml": ["dask-ml", "scikit-learn"]}
_SIMULATORS = {"co2": ["opm-simulators"]}  # run as programs, and so never imported


@cache
def installed(step: str) -> Mapping[str, str]:
    """Of those that the step imports, in this environment."""
    modules = imports(step) - sys.stdlib_module_names - _CHANGE_NO_VALUE
    names = sorted(name for module in modules for name in _DISTRIBUTIONS.get(module, [module]))
    return {name: version(name) for name in names}


def simulators(problem: str) -> dict[str, str]:
    """Of those that a generated problem starts."""
    return {name: version(name) for name in _SIMULATORS.get(problem, [])}


@cache
def pinned() -> Mapping[str, str]:
    """Of those in the conda environment, which need not exist yet."""
    return dict(re.findall(r"- ([\w-]+) ?==?(\S+)", layout.ENVIRONMENT.read_text()))


@cache
def version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "unknown"
