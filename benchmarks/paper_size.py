"""The whole workflow at the KL-DNN paper's size, beside reading each step and `pca_lowrank`.

    python benchmarks/paper_size.py FOLDER

FOLDER needs 45 GB. The data is made there, and deleted afterwards, unless --keep is given.
"""

import argparse
import json
import os
import shutil
from pathlib import Path

from measuring import measure

RUNS, TRAIN, STEPS, GRID = 80, 72, 50, (110, 125, 126)
PAPER_RANKS = {"modes": 4, "time_modes": 3}
MODELS = {
    "paper-ranks": {
        "kind": "kl-dnn",
        "input_basis": {"modes": 18},
        "output_basis": {"pressure": PAPER_RANKS},
    },
    "default-ranks": {"kind": "kl-dnn"},
    "corrector": {"corrector": True},
    "randomized": {
        "kind": "kl-dnn",
        "input_basis": {"modes": 18},
        "output_basis": {"pressure": PAPER_RANKS | {"solver": "randomized"}},
    },
}
DATASET = {
    "files": "../ensemble.nc",
    "sample_dim": "realization",
    "time_dim": "time",
    "inputs": {"permx": {"transform": "log"}, "permz": {"transform": "log"}, "poro": {}},
    "outputs": {"pressure": {}},
    "test": RUNS - TRAIN,
}

MAKE = f"""
import sys, xarray
sys.path.insert(0, {str(Path(__file__).resolve().parent)!r})
from synthetic import write_ensemble
write_ensemble("ensemble.nc", {RUNS}, {STEPS}, {GRID})
xarray.open_dataset("ensemble.nc").drop_vars("pressure").isel(realization=[0]).to_netcdf("one.nc")
"""
# The peer prints its own time, so it is not charged for starting Python or importing torch.
PEER = f"""
import sys, time, netCDF4, torch
file, rank = netCDF4.Dataset("ensemble.nc"), int(sys.argv[1])
file.set_auto_maskandscale(False)
start = time.perf_counter()
for step in range({STEPS}):
    values = file["pressure"][:{TRAIN}, step].reshape({TRAIN}, -1)
    if rank:
        torch.pca_lowrank(torch.from_numpy(values), q=rank)
print(time.perf_counter() - start)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--cores", default=str(os.cpu_count()))
    parser.add_argument("--keep", action="store_true")
    options = parser.parse_args()
    folder = options.folder.resolve()
    data, work = folder / "ensemble.nc", folder / "work"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        if not data.exists():
            measure(folder, "-c", MAKE)
        os.sync()
        measure(folder, "-c", PEER, "0")  # from here on, each contestant finds a full page cache
        peer = {}
        for rank in (0, 6, PAPER_RANKS["modes"]):
            _, memory, output = measure(folder, "-c", PEER, str(rank))
            peer[rank] = float(output.split()[-1])
            label = f"read and pca_lowrank, q={rank}" if rank else "read alone"
            print(f"{label:28} {peer[rank]:6.1f} s  {memory:.2f} GB", flush=True)
        for name in options.models:
            work.mkdir()
            config = {"datasets": {"big": DATASET}, "models": {"big": MODELS[name]}}
            (work / "config.yaml").write_text(json.dumps(config))
            run = ("run", "config.yaml", "--cores", options.cores)
            seconds, memory, _ = measure(work, "-m", "partwise", *run)
            predict = ("predict", "results/models/big/surrogate", "../one.nc", "--output", "out.nc")
            predicting, predict_memory, _ = measure(work, "-m", "partwise", *predict)
            errors = json.loads((work / "results/models/big/metrics.json").read_text())["pressure"]
            ratios = ", ".join(f"{seconds / peer[q]:.2f} of q={q}" for q in peer if q)
            print(
                f"{'workflow, ' + name:28} {seconds:6.1f} s  {memory:.2f} GB  ({ratios})\n"
                f"{'  predict one run':28} {predicting:6.1f} s  {predict_memory:.2f} GB\n"
                f"  RMSE {errors['rmse']:.3f}, truncation {errors['truncation_rmse']:.3f}, "
                f"training mean {errors['mean_rmse']:.3f}",
                flush=True,
            )
            shutil.rmtree(work)
    finally:
        shutil.rmtree(work, ignore_errors=True)
        if not options.keep:
            data.unlink(missing_ok=True)
            (folder / "one.nc").unlink(missing_ok=True)


if __name__ == "__main__":
    main()
