"""One run of the CO2 problem as the text of a simulator's deck."""

import numpy as np

from partwise.data.tiles import pieces
from partwise.generators.co2 import START, TOP, Co2

_AQUIFER = 2000.0  # times the pore volume of the outer ring of cells, which then acts as open
_TOP_PRESSURE, _MOST_PRESSURE = 210, 450


def deck(site: Co2, seed: int, number: int) -> str:
    rng = np.random.default_rng([seed, number])
    permx, permz, poro = site.geology(rng, site.has_barrier(number))
    (dz, dy, dx), (layers, y, x) = site.widths(), site.well()
    multiplier = np.full(site.shape, _AQUIFER)
    multiplier[:, 1:-1, 1:-1] = 1
    lines = [
        "RUNSPEC",
        f"TITLE\nCO2 storage, seed {seed}, realization {number}",
        f"DIMENS\n{site.nx} {site.ny} {site.nz} /",
        "GAS\nWATER\nCO2STORE\nMETRIC\nUNIFOUT",
        f"START\n{START.day} JAN {START.year} /",
        f"TABDIMS\n/\nEQLDIMS\n/\nWELLDIMS\n1 {len(layers)} 1 1 /",
        "GRID\nINIT",
        *(keyword(name, own, 12) for name, own in (("DXV", dx), ("DYV", dy), ("DZV", dz))),
        f"DEPTHZ\n{(site.nx + 1) * (site.ny + 1)}*{TOP:g} /",
        keyword("ACTNUM", site.active().astype(int)),
        keyword("PERMX", permx),
        "COPY\nPERMX PERMY /\n/",
        keyword("PERMZ", permz),
        keyword("PORO", poro),
        keyword("MULTPV", multiplier),
        "PROPS",
        f"ROCK\n{_TOP_PRESSURE} 5e-05 /",
        *saturation_functions(),
        "SALINITY\n2.0 /\nRTEMP\n50 /",
        "SOLUTION",
        f"EQUIL\n{TOP:g} {_TOP_PRESSURE} 0 0 /",
        "RPTRST\nBASIC=2 /",
        "SUMMARY\nFGIR\nFGIT\nWBHP\n/\nWGIR\n/",
        "SCHEDULE",
        f"WELSPECS\nINJ G {x + 1} {y + 1} 1* GAS /\n/",
        f"COMPDAT\nINJ 2* {layers.start + 1} {layers.stop} OPEN 2* 0.2 /\n/",
    ]
    for days, rate in zip(*site.schedule(), strict=True):
        status = "OPEN" if rate else "SHUT"
        lines += [
            f"WCONINJE\nINJ GAS {status} RATE {rate:.12g} 1* {_MOST_PRESSURE} /\n/",
            f"TSTEP\n{days:g} /",
        ]
    return "\n".join([*lines, "END", ""])


def saturation_functions() -> list[str]:
    """Corey curves, with a capillary pressure of up to 0.2 bar."""
    sgas = np.linspace(0, 0.75, 16)
    swat = 1 - sgas[::-1]
    mobile = (swat - 0.25) / 0.75
    gas = np.column_stack([sgas, 0.7 * (np.maximum(sgas - 0.05, 0) / 0.7) ** 2, 0 * sgas])
    water = np.column_stack([swat, mobile**3, 0.2 * (1 - mobile) ** 2])
    return [keyword("SGFN", gas, 9), keyword("SWFN", water, 9)]


def keyword(name: str, values: np.ndarray, digits: int = 5) -> str:
    words = [f"{value:.{digits}g}" for value in values.ravel().tolist()]
    return "\n".join([name, *(" ".join(words[line]) for line in pieces(len(words), 6)), "/"])
