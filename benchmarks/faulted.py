"""A second CO2 ensemble for OPM Flow: a dipping, faulted aquifer with three wells.

    python benchmarks/faulted.py FOLDER [--runs 120 --seed 0]

Two injectors start a year apart, on either side of a fault with a throw of two and a half layers.
A producer up the dip takes brine at a fixed pressure. Only the side down the dip is open.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from partwise.generators.co2_deck import keyword, saturation_functions
from partwise.generators.flow import simulate

SHAPE = NZ, NY, NX = 10, 22, 36
WIDTH, THICKNESS, TOP, DIP, FAULT, THROW = 60.0, 5.0, 1600.0, 0.04, 17, 12.5
STEPS, DAYS = 24, 91
RATES = {"I1": [200e3] * 12 + [0] * 12, "I2": [0] * 4 + [150e3] * 14 + [0] * 6}


def deck(seed: int, number: int) -> str:
    noise = np.random.default_rng([seed, number]).standard_normal((3, *(n + 12 for n in SHAPE)))
    noise = gaussian_filter(noise, (0, 0.8, 1.8, 3))[:, 6:-6, 6:-6, 6:-6]
    main, vertical, pores = noise / noise.std()
    permx = 150 * np.exp(1.2 * main)
    y, x = np.indices((NY + 1, NX + 1)) * WIDTH
    pillars = np.stack([x, y, 0 * x, x, y, 0 * x + 3000], axis=-1)
    z, _, x = (np.indices([2 * n for n in SHAPE]) + 1) // 2
    depths = TOP + THICKNESS * z + DIP * WIDTH * x + THROW * (np.arange(2 * NX) >= 2 * FAULT)
    lines = [
        f"RUNSPEC\nDIMENS\n{NX} {NY} {NZ} /\nGAS\nWATER\nCO2STORE\nMETRIC\nUNIFOUT",
        "START\n1 JAN 2030 /\nTABDIMS\n/\nEQLDIMS\n/\nWELLDIMS\n3 10 1 3 /\nFAULTDIM\n1 /",
        "GRID\nINIT",
        keyword("COORD", pillars, 9),
        keyword("ZCORN", depths, 9),
        keyword("PERMX", permx),
        "COPY\nPERMX PERMY /\n/\nMULTIPLY\nPERMY 0.6 /\n/",
        keyword("PERMZ", 0.05 * permx * np.exp(0.7 * vertical)),
        keyword("PORO", np.clip(0.2 + 0.03 * main + 0.02 * pores, 0.04, 0.35)),
        keyword("MULTPV", np.where(np.indices(SHAPE)[2] == NX - 1, 3000, 1)),
        f"FAULTS\nF1 {FAULT} {FAULT} 1 {NY} 1 {NZ} X /\n/\nMULTFLT\nF1 0.05 /\n/",
        "PROPS\nROCK\n165 5e-05 /",
        *saturation_functions(),
        "SALINITY\n1.0 /\nRTEMP\n55 /",
        f"SOLUTION\nEQUIL\n{TOP} 165 0 0 /\nRPTRST\nBASIC=2 /",
        "SUMMARY\nWBHP\n/\nSCHEDULE",
        "WELSPECS\nI1 G 26 8 1* GAS /\nI2 G 12 15 1* GAS /\nP1 G 3 4 1* WATER /\n/",
        "COMPDAT\nI1 2* 6 10 OPEN 2* 0.2 /\nI2 2* 5 9 OPEN 2* 0.2 /\nP1 2* 7 10 OPEN 2* 0.2 /\n/",
        "WCONPROD\nP1 OPEN BHP 5* 165 /\n/",
    ]
    for step in range(STEPS):
        controls = (
            f"{name} GAS {'OPEN' if own[step] else 'SHUT'} RATE {own[step]} 1* 400 /"
            for name, own in RATES.items()
        )
        lines += ["WCONINJE", *controls, "/", f"TSTEP\n{DAYS} /"]
    return "\n".join([*lines, "END", ""])


def run(folder: Path, seed: int, number: int) -> None:
    (own := folder / f"realization-{number}").mkdir(parents=True)
    (own / "CASE.DATA").write_text(deck(seed, number))
    simulate(own)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(partial(run, options.folder, options.seed), range(options.runs)))
