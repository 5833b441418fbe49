"""Runs that are copies of each other under different labels."""

import hashlib
import itertools
from collections.abc import Iterator

import numpy as np

from partwise.data.ensemble import Ensemble
from partwise.data.field import Field
from partwise.data.tiles import TILE_VALUES, Window, everything, pieces, size_of, tiles

_WINDOW_VALUES = 1 << 16


def find_twins(ensemble: Ensemble) -> list[list[int]]:
    """Sets of runs with the same inputs and the same last step of each output.

    Runs are read only as long as they agree with another, which is seldom past the first window.
    """
    alike = [list(range(len(ensemble.labels)))] if ensemble.outputs else []
    for field, window in _windows(ensemble):
        runs = np.array(sorted(itertools.chain(*alike)))
        last, hashes = slice(field.grid.steps - 1, field.grid.steps), {}
        for part in pieces(len(runs), TILE_VALUES // size_of(window)):
            for run, values in zip(runs[part], field.read(runs[part], last, window), strict=True):
                hashes[run] = hashlib.sha1(values.data, usedforsecurity=False).digest()
        parted: dict[object, list[int]] = {}
        for number, members in enumerate(alike):
            for run in members:
                parted.setdefault((number, hashes[run]), []).append(run)
        if not (alike := [members for members in parted.values() if len(members) > 1]):
            break
    return alike


def _windows(ensemble: Ensemble) -> Iterator[tuple[Field, Window]]:
    for field in (*ensemble.inputs.values(), *ensemble.outputs.values()):
        # A chunk is decoded whole, so it is compared whole.
        unit = field.unit()[2:]
        yield from (
            (field, own) for own in tiles(everything(field.grid.shape), _WINDOW_VALUES, unit)
        )
