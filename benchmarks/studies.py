"""Monte Carlo and history matching on the CO2 generator's site, against OPM Flow.

    python benchmarks/studies.py FOLDER [--parts train monte-carlo match resimulate speed]

80 runs train two default models, with flow features and without. 300 further runs are the truth.
"""

import argparse
import functools
import json
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import xarray as xr
from measuring import measure

import partwise
from partwise.generators.co2 import Co2
from partwise.generators.co2_deck import deck
from partwise.generators.flow import simulate
from partwise.studies import matching, members

SITE, TRAIN, FURTHER, TESTED, TRUTHS = Co2(barrier_share=1), 80, 300, 20, 50
INPUTS, BHP = ("PERMX", "PERMZ", "PORO"), "WBHP:INJ"
MONTHS, ERROR, PLUME, BUILDUP = 18, 0.05, 0.05, 3.0
MONITORED = [(z, y, x) for y, x in ((13, 19), (8, 11)) for z in (5, 10, 13)]


def train(folder: Path, seed: int) -> None:
    generate = {"problem": "co2", "samples": TRAIN + FURTHER, "settings": {"barrier_share": 1}}
    outputs = {"PRESSURE": {}, "SGAS": {"bounds": [0, 1]}, BHP: {}}
    dataset = {"generate": generate, "outputs": outputs, "test": list(range(TRAIN, TRAIN + TESTED))}
    dataset["exclude"] = list(range(TRAIN + TESTED, TRAIN + FURTHER))
    models = {"flow": {"features": ["flow"]}, "plain": {}}
    folder.mkdir(parents=True, exist_ok=True)
    config = {"seed": seed, "datasets": {"d": dataset}, "models": models}
    (folder / "config.yaml").write_text(json.dumps(config))
    measure(folder, "-m", "partwise", "run", "config.yaml")


def runs_in(folder: Path) -> xr.Dataset:
    pattern = folder / "results/datasets/d/generate/*/realization-{sample}/CASE"
    names = [*INPUTS, "PRESSURE", "PRESSURE_INIT", "SGAS", BHP]
    return partwise.open_runs(pattern, names).sortby("sample")


def surrogate_of(folder: Path, model: str) -> partwise.Surrogate:
    return partwise.load(folder / "results/models" / model / "surrogate")


def geologies(count: int) -> xr.Dataset:
    fields = np.float32([SITE.geology(np.random.default_rng([99, n]), True) for n in range(count)])
    return xr.Dataset({k: (("sample", *"zyx"), fields[:, n]) for n, k in enumerate(INPUTS)})


def monte_carlo(folder: Path) -> None:
    runs, found = runs_in(folder), []
    for number in range(runs.sizes["sample"]):
        run = runs.isel(sample=number).compute()
        plume, rise = run.SGAS > PLUME, run.PRESSURE - run.PRESSURE_INIT
        review = (plume | (rise > BUILDUP)).any(["time", "z"]).values
        found.append((float((plume[-1] * run.BULK_VOLUME).sum()), float(rise.max()), review))
    volumes, peaks, reviews = map(np.array, zip(*found, strict=True))
    further = runs[[*INPUTS]].isel(sample=slice(TRAIN, None)).compute()
    for model in ("flow", "plain"):
        start, keys = (
            time.perf_counter(),
            {"plume": {"SGAS": PLUME}, "buildup": {"PRESSURE": BUILDUP}},
        )
        result = partwise.monte_carlo(surrogate_of(folder, model), further, **keys)
        print(f"Monte Carlo, {model}: {time.perf_counter() - start:.0f} s")
        pairs = {
            "plume volume": (result.plume_volume[:, -1], volumes),
            "peak build-up": (result.peak_buildup.max("time"), peaks),
        }
        for name, (predicted, simulated) in pairs.items():
            ours, trained, truth = (
                np.percentile(own, [10, 50, 90])
                for own in (predicted, simulated[:TRAIN], simulated[TRAIN:])
            )
            errors = [np.abs(own / truth - 1).mean() for own in (ours, trained)]
            print(f"  {name}: percentiles off by {errors[0]:.1%}; training runs {errors[1]:.1%}")
        chance, shares = result.area_of_review.values, reviews[TRAIN:].mean(axis=0)
        for low, high in ((0.01, 0.1), (0.1, 0.3), (0.3, 0.7), (0.7, 0.9), (0.9, 0.99)):
            own = (chance >= low) & (chance < high)
            print(f"  area of review: {chance[own].mean():.2f} said, {shares[own].mean():.2f} true")


def observed(runs: xr.Dataset, kind: str) -> pd.DataFrame:
    """The places and times of the observations, with a column of values for each run."""
    if kind == BHP:
        values = runs[BHP].values[:, :MONTHS]
        table = pd.DataFrame({"variable": BHP, "date": runs[runs[BHP].dims[1]].values[:MONTHS]})
        flowing = values[0] > 0
        return table[flowing].assign(runs=[*values.T[flowing]], error=ERROR)
    early = runs.PRESSURE[:, :MONTHS].values
    rows = [
        {"time": runs.time.values[n], "z": z, "y": y, "x": x, "runs": early[:, n, z, y, x]}
        for z, y, x in MONITORED
        for n in range(MONTHS)
    ]
    return pd.DataFrame(rows).assign(variable="PRESSURE", error=ERROR)


def with_values(table: pd.DataFrame, run: int) -> pd.DataFrame:
    noise = ERROR * np.random.default_rng(run).standard_normal(len(table))
    return table.assign(value=np.stack(table.runs)[:, run] + noise).drop(columns="runs")


def rmse(errors: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean(np.square(errors), dtype=float)))


def match(folder: Path) -> None:
    runs = runs_in(folder).isel(sample=slice(TRAIN + TRUTHS))
    later, truths = runs.PRESSURE[:, MONTHS:].values, range(TRAIN, TRAIN + TRUTHS)
    tables = {kind: observed(runs, kind) for kind in ("monitoring wells", BHP)}
    mean = later[:TRAIN].mean(axis=0, dtype=float).astype("f4")
    before = np.mean([rmse(later[n] - mean) for n in truths])
    print(f"Forecast RMSE, as shares of the prior mean's {before:.3f} bar:")
    anomalies = (later[:TRAIN] - mean).reshape(TRAIN, -1)
    for kind, table in tables.items():
        known = np.stack(table.runs).T[:TRAIN].astype(float)
        data = np.array([with_values(table, n).value for n in truths]) - known.mean(axis=0)
        known, errors = known - known.mean(axis=0), {}
        for inflation in 2.0 ** np.arange(12):
            noise = (TRAIN - 1) * inflation * ERROR**2 * np.eye(len(table))
            weights = (data @ np.linalg.solve(known.T @ known + noise, known.T)).astype("f4")
            wrong = weights @ anomalies - (later[TRAIN:] - mean).reshape(TRUTHS, -1)
            errors[inflation] = np.mean([*map(rmse, wrong)]) / before
        print(f"{kind}, data-space inversion at its best inflation: {min(errors.values()):.3f}")
    for model, count in (("plain", 0), ("flow", 0), ("flow", 2000)):
        surrogate, prior = surrogate_of(folder, model), geologies(count) if count else None
        table, kept, times = with_values(tables["monitoring wells"], TRAIN), [], []
        with (
            mock.patch.object(matching, "predicted", noting(matching.predicted, kept, [])),
            mock.patch.object(
                members, "with_kept_fields", noting(members.with_kept_fields, [], times)
            ),
        ):
            start = time.perf_counter()
            partwise.match(surrogate, table, prior)
        seconds = time.perf_counter() - start - sum(times)
        print(f"{model}, {count or 'no'} geologies: {seconds:.0f} s, features {sum(times):.0f} s")
        # The prior's predictions serve all truths, and saturation is not judged.
        outputs = {name: surrogate.dataset.outputs[name] for name in ("PRESSURE", BHP)}
        surrogate = replace(surrogate, dataset=replace(surrogate.dataset, outputs=outputs))
        for kind, table in tables.items():
            scores = []
            for run in truths:
                with mock.patch.object(matching, "predicted", return_value=kept[0]):
                    found = partwise.match(surrogate, with_values(table, run), prior, members=100)
                mean, lower, upper = (
                    found[f"PRESSURE_{own}"].values[MONTHS:] for own in ("mean", "lower", "upper")
                )
                inside = ((lower <= later[run]) & (later[run] <= upper))[np.isfinite(mean)].mean()
                scores.append((rmse(mean - later[run]) / before, inside))
            print("  {}: {:.3f}, covers {:.0%}".format(kind, *np.mean(scores, axis=0)), flush=True)


def noting(function: Callable, results: list, times: list[float]) -> Callable:
    def noted(*arguments: object) -> object:
        start = time.perf_counter()
        results.append(function(*arguments))
        times.append(time.perf_counter() - start)
        return results[-1]

    return noted


def resimulate(folder: Path) -> None:
    runs, written = runs_in(folder).isel(sample=slice(TRAIN + 1)), folder / "members"
    table = observed(runs, "monitoring wells")
    values = with_values(table, TRAIN).value.values
    before = np.mean([rmse(own - values) for own in np.stack(table.runs).T[:TRAIN]])
    posterior = partwise.match(surrogate_of(folder, "flow"), with_values(table, TRAIN))
    partwise.write_members(posterior, written)
    text = re.sub(r"^(PERMX|PERMZ|PORO)\n[^/]*/\n", "", deck(SITE, 0, 0), flags=re.MULTILINE)

    def again(number: int) -> None:
        (own := folder / f"again/{number}").mkdir(parents=True, exist_ok=True)
        included = (written / f"member-{number}.grdecl").read_text()
        (own / "CASE.DATA").write_text(text.replace("COPY\n", included + "COPY\n"))
        simulate(own)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(again, range(20)))
    simulated = partwise.open_runs(folder / "again/{sample}/CASE", "PRESSURE")
    after = [rmse(own - values) for own in np.stack(observed(simulated, "wells").runs).T]
    print(f"20 members simulated again miss by {np.mean(after):.3f} bar; the prior by {before:.3f}")


def speed(folder: Path) -> None:
    runs, rng = runs_in(folder).isel(sample=slice(TRAIN)), np.random.default_rng(0)
    cells = np.argwhere(SITE.active())[rng.choice(SITE.active().sum(), 100, False)]
    at = {dim: xr.DataArray(own, dims="point") for dim, own in zip("zyx", cells.T, strict=True)}
    fit = functools.partial(partwise.fit, outputs="PRESSURE", kind="kl-dnn")
    runs["layers"] = np.log(runs.PERMX).mean(["y", "x"]).rename(z="layer")
    for name, inputs in (("16 parameters", ["layers"]), ("three fields", [*INPUTS])):
        surrogate = fit(runs, inputs)
        new = runs[inputs].compute().isel(sample=np.arange(10_000) % TRAIN).drop_vars("sample")
        start = time.perf_counter()
        surrogate.predict(new, at).compute()
        print(f"10,000 runs of {name}, 100 points, 50 steps: {time.perf_counter() - start:.2f} s")
    surrogate.save(folder / "kl-dnn")
    for draws in ("1000", "10000"):
        words = ["monte-carlo", "kl-dnn", "--draws", draws, "--output", "draws.nc"]
        seconds, memory, _ = measure(folder, "-m", "partwise", *words)
        print(f"Monte Carlo, {draws} draws: {seconds:.0f} s, {memory:.2f} GB")


if __name__ == "__main__":
    parts = {"monte-carlo": monte_carlo, "match": match, "resimulate": resimulate, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=["train", *parts], default=["train", *parts])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for part in options.parts:
        train(options.folder, options.seed) if part == "train" else parts[part](options.folder)
