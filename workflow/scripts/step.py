"""Run one job of the partwise package in the folder given: step.py PACKAGE RUN OUTPUT.

The package is loaded by its path, so that a job runs the very code that planned it, also in a
conda environment that holds only the dependencies.
"""

import importlib.machinery
import importlib.util
import sys
from pathlib import Path

spec = importlib.machinery.PathFinder.find_spec("partwise", [str(Path(sys.argv[1]).parent)])
sys.modules["partwise"] = package = importlib.util.module_from_spec(spec)
spec.loader.exec_module(package)
importlib.import_module("partwise.startup").collect_less()
sys.exit(importlib.import_module("partwise.steps.runner").main(*sys.argv[2:]))
