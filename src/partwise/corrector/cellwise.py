"""A regression in each cell on one derived field, where that field all but is the output."""

from collections.abc import Callable, Iterable
from typing import Annotated

import numpy as np

from partwise.surrogate.scene import Cellwise

_WORTH_USING = 0.2  # of the variance; a poorer regression leaves a network more noise than it saves
_PENALTY = 2  # in runs


def fit_cellwise(
    names: Iterable[str],
    departures: Callable[[str, int], Annotated[np.ndarray, "z y x"]],
    targets: Annotated[np.ndarray, "run z y x time_mode"],
    release: Callable[[], None],
) -> tuple[Cellwise, Callable[[int], np.ndarray]] | None:
    """The best field's regression, and each run's value of it when fitted without that run."""
    runs = len(targets)

    def sums(name: str, modes: slice) -> tuple[np.ndarray, np.ndarray, float]:
        products, squares, total = np.zeros(targets[0, ..., modes].shape), 0.0, 0.0
        for run in range(runs):
            x, y = departures(name, run)[..., None], targets[run, ..., modes]
            products += x * y
            squares, total = squares + x**2, total + float(np.sum(y**2, dtype=float))
            release()
        damped = squares + _PENALTY / runs * (squares + 0.01 * np.mean(squares)) + 1e-30
        return products, np.asarray(damped), total

    def left(name: str) -> float:
        products, squares, total = sums(name, slice(1))
        return 1 - float(np.sum(products**2 / squares)) / (total or 1)

    shares = {name: left(name) for name in names}
    if min(shares.values(), default=1) > _WORTH_USING:
        return None
    best = min(shares, key=shares.__getitem__)
    products, squares, _ = sums(best, slice(None))

    def without(run: int) -> np.ndarray:
        x = departures(best, run)[..., None]
        return x * (products - x * targets[run]) / (squares - x**2)

    return Cellwise(best, (products / squares).astype(np.float32)), without
