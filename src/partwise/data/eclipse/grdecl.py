"""One run's GRDECL property files as a `Source`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from partwise.data.arrays import Array
from partwise.data.eclipse.active import ActiveCells
from partwise.data.eclipse.arrays import SPACE, CellArray
from partwise.data.eclipse.catalogue import Case, Catalogue, Header
from partwise.data.eclipse.causes import Causes
from partwise.data.eclipse.corner_points import CornerPoints, placement
from partwise.data.eclipse.header import sizes
from partwise.data.eclipse.properties import Deck, DeckValues, read_deck
from partwise.data.eclipse.units import SYSTEMS, described
from partwise.errors import PartwiseError


def open_grdecl(
    paths: Sequence[str], label: str | None, shape: tuple[int, int, int] | None
) -> Case:
    """The properties in the files, read in turn. `shape` is z, y, x, if they do not give it."""
    deck, catalogue = read_deck(paths, shape), Catalogue()
    system = next((number for number, name in SYSTEMS.items() if name in deck.settings), None)
    if "ACTNUM" in deck.properties:
        cells = ActiveCells.of(deck.values("ACTNUM") > 0)
        if not cells.count:
            raise PartwiseError(f"{paths[0]}: ACTNUM leaves no cell active.\nCorrect the file.")
        catalogue.add_actnum(cells)
    else:  # nothing is known of the active cells
        cells = replace(ActiveCells.of(np.ones(deck.shape, bool)), footprint="")

    def make(keyword: str, header: Header) -> Array:
        values = DeckValues(tuple(paths), deck.shape, keyword, math.prod(deck.shape))
        return header.array(CellArray, values, cells, chunks=header.shape)

    for keyword in deck.properties:
        header = Header(SPACE, deck.shape, "float32", *described(keyword, system))
        catalogue.add(keyword, header, partial(make, keyword))
    if {"COORD", "ZCORN"} <= deck.settings.keys():
        catalogue.add_geometry(_corner_points(tuple(paths), deck), deck.shape, text=True)
    if not catalogue.headers:
        raise PartwiseError(f"{paths[0]} holds no property.\nGive a file with one, such as PERMX.")
    return catalogue.source(paths[0], label, Causes(catalogue))


def _corner_points(paths: tuple[str, ...], deck: Deck) -> CornerPoints:
    (nz, ny, nx), settings = deck.shape, deck.settings
    lengths = {"COORD": 6 * (ny + 1) * (nx + 1), "ZCORN": 8 * nz * ny * nx}
    if "SPECGRID" in settings and settings["SPECGRID"].items()[4:5] == ["T"]:
        raise settings["SPECGRID"].refusal("is radial", "Leave out COORD and ZCORN.")
    for keyword, length in lengths.items():
        if (count := settings[keyword].count()) != length:
            raise settings[keyword].refusal(
                f"has {count:,} values, and {sizes(deck.shape)} cells need {length:,}"
            )
    coord, zcorn = (DeckValues(paths, deck.shape, *own) for own in lengths.items())
    words = {key: settings[key].items() for key in ("GRIDUNIT", "MAPUNITS") if key in settings}
    mapaxes = deck.values("MAPAXES").tolist() if "MAPAXES" in settings else []
    return CornerPoints(deck.shape, coord, zcorn, *placement(words, mapaxes))
