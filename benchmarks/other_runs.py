"""Each model's RMSE on further runs. Ten test runs cannot tell close models apart.

python benchmarks/other_runs.py results/models OTHER.nc ...
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np

import partwise
from partwise.data.files import find_files
from partwise.data.formats.opening import open_files
from partwise.data.gathering import gather
from partwise.evaluation.errors import Errors, measure_errors
from partwise.evaluation.metrics import metrics


def main(models: str, *files: str) -> None:
    for folder in sorted(Path(models).iterdir()):
        surrogate = partwise.load(folder / "surrogate")
        ensemble = gather(open_files(find_files(files)), surrogate.dataset)
        errors: dict[str, list[Errors]] = {name: [] for name in ensemble.outputs}
        for label, parts in surrogate.groups.items():
            runs = np.flatnonzero(np.array(ensemble.groups) == label)
            for name, found in parts.coefficients(ensemble, runs).items():
                field, model = ensemble.outputs[name], parts.outputs[name]
                errors[name].append(measure_errors(field, runs, model, found))
        for name, groups in errors.items():
            own = metrics(Errors.joined(groups))
            print(f"{folder.name:14} {name:10} {own['rmse']:.4f}  (mean: {own['mean_rmse']:.4f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
