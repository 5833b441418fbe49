"""One config run locally, on SLURM and on dask.distributed, and how far the metrics differ.

python benchmarks/cluster.py CONFIG FOLDER [--models NAME ...] [--ways slurm dask conda]

Files are looked for from the working directory. SLURM must be up (`.ci/slurm start`).
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from distributed import LocalCluster
from ruamel.yaml import YAML

OPTIONS = {
    "local": [],
    "slurm": ["--profile=slurm", "--slurm-init-seconds-before-status-checks=2"],
    "dask": [],
    "conda": ["--sdm=conda"],
}


def run(config: dict, folder: Path, way: str) -> dict[tuple[str, str], float]:
    folder.mkdir(parents=True)
    with ExitStack() as stack, (folder / "output.txt").open("w") as output:
        if way == "dask":
            cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
            config = config | {"dask_scheduler": stack.enter_context(cluster).scheduler_address}
        (folder / "config.yaml").write_text(json.dumps(config))
        command = [sys.executable, "-m", "partwise", "run", "config.yaml", *OPTIONS[way]]
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, stdout=output, stderr=output, check=True)
        print(f"{way}: {time.perf_counter() - start:.0f} s", flush=True)
    return {
        (file.parent.name, output): metrics["rmse"]
        for file in sorted(folder.glob("results/models/*/metrics.json"))
        for output, metrics in json.loads(file.read_text()).items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+")
    parser.add_argument("--ways", nargs="+", choices=list(OPTIONS)[1:], default=["slurm", "dask"])
    arguments = parser.parse_args()
    config = YAML(typ="safe").load(arguments.config)
    config["models"] = {
        name: config["models"][name] for name in arguments.models or config["models"]
    }
    for dataset in config["datasets"].values():
        if isinstance(dataset.get("files"), str):
            dataset["files"] = str(Path(dataset["files"]).resolve())

    local = run(config, arguments.folder / "local", "local")
    for way in arguments.ways:
        found = run(config, arguments.folder / way, way)
        for (model, output), rmse in local.items():
            own = found[model, output]
            print(
                f"  {model}, {output}: RMSE {own:.6g}, off by {abs(own / rmse - 1):.1e}", flush=True
            )


if __name__ == "__main__":
    main()
