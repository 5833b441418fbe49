"""The state of a job's trainings on disk, from which a killed one goes on."""

import itertools
import time
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from partwise.storage import whole

SECONDS = 30.0  # of work that a kill can cost


class Checkpoint:
    """Of one training."""

    def __init__(self, file: Path | None) -> None:
        self.file, self.saved = file, time.monotonic()

    @property
    def due(self) -> bool:
        return time.monotonic() - self.saved >= SECONDS

    def load(self) -> dict[str, np.ndarray]:
        if not self.file:
            return {}
        try:
            with np.load(self.file, allow_pickle=False) as arrays:
                return dict(arrays)
        except OSError, EOFError, ValueError, zipfile.BadZipFile:  # none yet, or its node failed
            return {}

    def save(self, arrays: Mapping[str, np.ndarray]) -> None:
        if self.file:
            with whole(self.file) as draft, draft.open("wb") as stream:
                np.savez(stream, **arrays)  # type: ignore[arg-type]
        self.saved = time.monotonic()


class Checkpoints:
    """A job trains several times, always in the same order, so each training goes by its number.

    Without a folder, nothing is kept.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.folder, self.numbers = folder, itertools.count()

    def next(self, device: str) -> Checkpoint:
        """Each kind of device has a generator of its own, and so cannot resume another's work."""
        return Checkpoint(self.folder and self.folder / f"{next(self.numbers)}.{device}.npz")


NO_CHECKPOINTS = Checkpoints()
