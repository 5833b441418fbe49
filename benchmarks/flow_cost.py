"""The time and memory of one run's flow features, on the CO2 generator's site at any size.

python benchmarks/flow_cost.py 28 26 16 --simulate   # beside OPM Flow, on the same run
python benchmarks/flow_cost.py 126 125 110
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import xarray as xr

from partwise.data.deriving import derive
from partwise.data.indexing import index_dataset
from partwise.data.sources import Source
from partwise.features.preparing import prepared
from partwise.generators.co2 import Co2
from partwise.generators.flow import write_runs
from partwise.schema.dataset import Dataset, Input, Output
from partwise.schema.flow import Flow, FlowWell

RUNS, SPACE, RESERVOIR_VOLUME = 4, ("z", "y", "x"), 0.0023  # of a standard one


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", type=int, nargs=3)
    parser.add_argument("--simulate", action="store_true")
    options = parser.parse_args()
    site = Co2(*options.cells)
    (days, rates), (layers, y, x) = site.schedule(), site.well()
    centres = {dim: np.cumsum(w) - w / 2 for dim, w in zip(SPACE, site.widths(), strict=True)}
    runs = xr.Dataset({"u": (("sample", "time"), np.random.default_rng(0).random((RUNS, 50)))})
    fields = np.float32([site.geology(np.random.default_rng(n), True) for n in range(RUNS)])
    fields[:, :, ~site.active()] = np.nan
    names = ("permx", "permz", "poro")
    runs.update({name: (("sample", *SPACE), fields[:, n]) for n, name in enumerate(names)})
    runs = runs.assign_coords(centres | {"time": np.cumsum(days)})
    inputs, outputs = dict.fromkeys(names, Input()), {"u": Output()}
    dataset = Dataset(sample_dim="sample", time_dim="time", inputs=inputs, outputs=outputs, test=0)
    index = index_dataset([Source.held(runs, "the site")], dataset, 0)
    cells = {"z": f"{layers.start}:{layers.stop}", "y": y, "x": x}
    wells = {"INJ": FlowWell(cells, tuple(rates * RESERVOIR_VOLUME))}
    flow = Flow(*names, depth="z", wells=wells, boundaries={"x": 0, "y": 0})
    features = prepared(index, ["flow"], flow)
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        found = derive(features, index.ensemble, range(2), Path(folder))
        seconds = (time.perf_counter() - start) / 2
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{fields[0, 0].size:,} cells, {len(found)} fields: {seconds:.2f} s, {memory:.2f} GB")
        if options.simulate:
            start = time.perf_counter()
            write_runs(site, range(2), 0, Path(folder))
            simulated = (time.perf_counter() - start) / 2
            print(f"OPM Flow: {simulated:.1f} s, of which that is {seconds / simulated:.1%}")


if __name__ == "__main__":
    main()
