"""The default model beside its rivals, each through the whole workflow.

    python benchmarks/accuracy.py co2 FOLDER --data CO2.nc   # 120 runs; the last 40 are test runs
    python benchmarks/accuracy.py co2 FOLDER --data 'runs/realization-{sample}/CASE' --models flow
    python benchmarks/accuracy.py heat FOLDER                # or another generated problem

The interval score is Gneiting and Raftery's, as a share of that of the training runs' own 5 to 95%
band. For CO2, intervals are judged where the training runs' standard deviation passes 0.01.
"""

import argparse
import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import xarray as xr
from measuring import measure

import partwise

SAMPLES = {"antiderivative": (10_000, 2000), "diffusion-reaction": (2500, 500), "heat": (5500, 500)}
MODELS = {
    "default": {},
    "flow": {"features": ["flow"]},
    "kl-dnn": {"kind": "kl-dnn"},
    "deeponet": {"kind": "deeponet"},
    "recipe": {
        "kind": "kl-dnn",
        "preset": "paper",
        "input_basis": {"modes": 18},
        "output_basis": {
            "pressure": {"modes": 4, "time_modes": 3},
            "sgas": {"modes": 6, "kle": "full"},
        },
    },
}
CO2 = {
    "sample_dim": "realization",
    "time_dim": "time",
    "inputs": {"permx": {"transform": "log"}, "permz": {"transform": "log"}, "poro": {}},
    "outputs": {"pressure": {}, "sgas": {"bounds": [0, 1]}},
}


CASES = {
    role: {name: own | {"from": name.upper()} for name, own in CO2[role].items()}
    for role in ("inputs", "outputs")
}


def geology_alone(pattern: Path, numbers: range, folder: Path) -> str:
    """The pattern of copies of these runs' EGRID and INIT files."""
    for number, end in itertools.product(numbers, ("EGRID", "INIT")):
        shutil.copy(f"{pattern}.{end}".format(sample=number), folder / f"CASE-{number}.{end}")
    return str(folder / "CASE-{sample}")


def interval_score(truth: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> float:
    misses = (lower - truth).clip(0) + (truth - upper).clip(0)
    return float(np.mean(upper - lower + 20 * misses, dtype=float))


def intervals(name: str, runs: xr.Dataset, prediction: xr.Dataset, least: float) -> str:
    train, truth = np.split(runs[name].values, [-len(prediction[name])])
    error = np.sqrt(np.nanmean(np.square(prediction[name].values - truth), dtype=float))
    judged = train.std(axis=0) > least
    lower, upper = (prediction[f"{name}_{end}"].values[:, judged] for end in ("lower", "upper"))
    truth, band = truth[:, judged], np.quantile(train[:, judged], [0.05, 0.95], axis=0)
    share = interval_score(truth, lower, upper) / interval_score(truth, *band)
    covered = np.mean((lower <= truth) & (truth <= upper))
    return f"predicted anew, pooled RMSE {error:.3g}, covers {covered:.1%}, score {share:.2g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", choices=["co2", *SAMPLES])
    parser.add_argument("folder", type=Path, help="a new one")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--models", nargs="+", choices=MODELS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cores", default="2")
    options = parser.parse_args()
    co2 = options.problem == "co2"
    samples, test = (120, 40) if co2 else SAMPLES[options.problem]
    dataset = {"generate": {"problem": options.problem, "samples": samples}}
    cases = co2 and options.data.suffix != ".nc"
    dataset = (CASES if cases else CO2) | {"files": str(options.data.resolve())} if co2 else dataset
    dataset["test"] = list(range(samples - test, samples))
    for model in options.models or ["default", "recipe" if co2 else "deeponet"]:
        (folder := options.folder / model).mkdir(parents=True)
        config = {"seed": options.seed, "datasets": {"d": dataset}, "models": {"m": MODELS[model]}}
        (folder / "config.yaml").write_text(json.dumps(config))
        words = ("-m", "partwise", "run", "config.yaml", "--cores", options.cores)
        seconds, *_ = measure(folder, *words)
        print(f"{options.problem}, {model}: {seconds:.0f} s")

        if cases:
            runs = partwise.open_runs(
                options.data, {n: {"from": n.upper()} for n in CO2["outputs"]}
            )
            new = geology_alone(options.data, range(samples - test, samples), folder)
        else:
            files = [options.data] if co2 else folder.glob("results/datasets/d/generate/*/*.nc")
            dim = "realization" if co2 else "sample"
            runs = xr.concat(map(xr.load_dataset, files), dim, data_vars="minimal").sortby(dim)
            new = runs.isel({dim: slice(-test, None)})
        surrogate = partwise.load(folder / "results/models/m/surrogate")
        prediction = surrogate.predict(new, interval=0.9)
        for name, own in surrogate.metrics.items():
            print(
                f"  {name}: RMSE {own['rmse']:.3g} (mean: {own['mean_rmse']:.3g}), "
                f"MSE {own['mse']:.2g}; {intervals(name, runs, prediction, 0.01 if co2 else -1)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
