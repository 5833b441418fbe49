"""The units and meanings of keywords, which result files do not state."""

import re
from functools import cache

SYSTEMS = {1: "METRIC", 2: "FIELD", 3: "LAB", 4: "PVT-M"}

# One spelling for each of SYSTEMS, or one for all.
_UNITS = {
    "length": "m ft cm m",
    "pressure": "bar psi atm atm",
    "permeability": "mD",
    "fraction": "1",
    "pore volume": "rm3 rb rcc rm3",
    "liquid": "sm3 stb scc sm3",
    "gas": "sm3 Mscf scc sm3",
    "liquid rate": "sm3/day stb/day scc/hr sm3/day",
    "gas rate": "sm3/day Mscf/day scc/hr sm3/day",
    "reservoir rate": "rm3/day rb/day rcc/hr rm3/day",
    "gas per liquid": "sm3/sm3 Mscf/stb scc/scc sm3/sm3",
    "liquid per gas": "sm3/sm3 stb/Mscf scc/scc sm3/sm3",
    "transmissibility": "cP.rm3/day/bar cP.rb/day/psi cP.rcc/hr/atm cP.rm3/day/atm",
    "temperature": "degC degF degC degC",
    "density": "kg/m3 lb/ft3 g/cm3 kg/m3",
    "viscosity": "cP",
}
_KEYWORDS = {
    "PRESSURE": ("pressure", "pressure"),
    "PBUB": ("pressure", "bubble-point pressure"),
    "PDEW": ("pressure", "dew-point pressure"),
    "P(OIL|GAS|WAT|SAT)|PRESROCC": ("pressure", ""),
    "I?P?PC(W|G|OW|OG|GW)": ("pressure", "capillary pressure"),
    "SGAS": ("fraction", "gas saturation"),
    "SWAT": ("fraction", "water saturation"),
    "SOIL": ("fraction", "oil saturation"),
    "PORO": ("fraction", "porosity"),
    "NTG": ("fraction", "net-to-gross ratio"),
    "PERMX": ("permeability", "permeability along x"),
    "PERMY": ("permeability", "permeability along y"),
    "PERMZ": ("permeability", "permeability along z"),
    "PERM(R|THT|XY|YZ|ZX)": ("permeability", "permeability"),
    "R?PORV|MINPVV": ("pore volume", "pore volume"),
    "TRAN(X|Y|Z|R|THT)": ("transmissibility", "transmissibility"),
    "D[XYZR]|DEPTH|TOPS|BOTTOMS": ("length", ""),
    "RS(W|SAT|WSAT)?": ("gas per liquid", "dissolved gas ratio"),
    "RV(W|SAT|WSAT)?": ("liquid per gas", "vaporized liquid ratio"),
    "TEMP": ("temperature", "temperature"),
    "S?FIP(OIL|WAT)": ("liquid", "liquid in place"),
    "S?FIPGAS": ("gas", "gas in place"),
    "(OIL|WAT|GAS)_DEN|DEN[OWG]": ("density", "density"),
    "(OIL|WAT|GAS)_VISC|V(OIL|WAT|GAS)": ("viscosity", "viscosity"),
    "MULT(PV|[XYZ]-?)": ("fraction", "multiplier"),
    "I?S(W|G|OW|OG)(L|U|CR|LPC)|S[WGO]MAX|SWATINIT": ("fraction", ""),
    r"I?KR(W|G|O|WR|GR|ORW|ORG)|(OIL|WAT|GAS)KR|[XYZ]MF\w+": ("fraction", ""),
}
_SUMMARY_WORDS = {
    "barsa": "bar",
    "bars": "bar",
    "psia": "psi",
    "atma": "atm",
    "mscf": "Mscf",
    "cp": "cP",
    "md": "mD",
}


def unit_of(quantity: str, system: int | None) -> str:
    """Empty where it depends on a unit system that is not known."""
    spellings = _UNITS[quantity].split()
    if len(spellings) == 1:
        return spellings[0]
    return spellings[system - 1] if system else ""


@cache
def described(keyword: str, system: int | None) -> tuple[str, str]:
    """A keyword's units and long name, each empty if it is not known."""
    for pattern, (quantity, meaning) in _KEYWORDS.items():
        if re.fullmatch(pattern, keyword):
            return unit_of(quantity, system), meaning
    return "", ""


def summary_unit(written: str) -> str:
    """A summary's unit, spelled as those of the fields are."""
    return "/".join(_SUMMARY_WORDS.get(word, word) for word in written.lower().split("/"))
