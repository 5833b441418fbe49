"""The training runs that are held out, and the choices that they decide."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from partwise.data.ensemble import Group, Index
from partwise.deeponet.blocks import Deck
from partwise.deeponet.objective import Networks, Objective
from partwise.deeponet.refit import project, refit
from partwise.surrogate.validation import MOST_HELD, HeldOut

_REFIT_POINTS = 1 << 17
_EXACT = 1e-5  # of the variance: an RMSE of 0.3% of the spread
_OVERFIT = 0.1


def held_out(index: Index, group: Group) -> Annotated[np.ndarray, "train"]:
    """The first fold, or enough of its labels."""
    labels = np.array(index.ensemble.labels)[group.train]
    fold = np.unique(labels[group.folds == 0])
    return np.isin(labels, fold[:: math.ceil(len(fold) / MOST_HELD)])


class Watcher:
    """Measures errors on held-out and test runs, and keeps what did best on the held-out ones."""

    def __init__(
        self,
        networks: Networks,
        inputs: list[np.ndarray],
        deck: Deck,
        held: np.ndarray,
        device: torch.device,
    ) -> None:
        watched = {"validation": np.flatnonzero(held), "test": np.arange(len(held), len(inputs[0]))}
        self.networks, self.objectives = networks, {}
        for name, runs in watched.items():
            if len(runs):
                own = Objective(
                    [x[runs] for x in inputs], deck.watched_table(runs), np.ones(1), device
                )
                batch = torch.arange(len(runs), device=device).expand(networks.branch.repeats, -1)
                self.objectives[name] = own, batch
        self.least = np.full(networks.branch.repeats, np.inf)
        self.best = [array.astype(np.float32) for array in networks.parameters]

    def __call__(self, parameters: Sequence[Tensor]) -> dict[str, np.ndarray]:
        networks = self.networks.holding(parameters)
        losses = {
            name: objective(networks, batch).cpu().numpy()
            for name, (objective, batch) in self.objectives.items()
        }
        if (better := losses.get("validation", np.inf) < self.least).any():
            self.least[better] = losses["validation"][better]
            for best, parameter in zip(self.best, parameters, strict=True):
                best[better] = parameter.cpu().numpy()[better]
        return losses


def validated(
    watcher: Watcher,
    last: Networks,
    inputs: list[np.ndarray],
    deck: Deck,
    held: np.ndarray,
    device: torch.device,
) -> tuple[Networks, Annotated[np.ndarray, "member"]]:
    """Each member's best or last parameters, whichever does better once refitted, and its loss."""
    first, train = last.holding(watcher.best), np.arange(len(held))
    if not first.branch.head:
        return first, watcher.least
    same = all(map(np.array_equal, first.parameters, last.parameters, strict=True))
    blocks = range(min(len(deck.counts), math.ceil(_REFIT_POINTS / deck.counts[0].sum())))
    trials: list[list[tuple[float, Networks]]] = [[] for _ in range(first.branch.repeats)]
    for networks in [first] if same else [first, last]:
        tables = (deck.table(number, train) for number in blocks)
        for n, projection in enumerate(project(networks, tables, deck.shares, device)):
            own = networks.holding([array[n : n + 1] for array in networks.parameters])
            loss, branch = refit(own.branch, [x[train] for x in inputs], projection, held)
            trials[n].append((loss, replace(own, branch=branch)))
    losses, best = zip(*(min(own, key=lambda trial: trial[0]) for own in trials), strict=True)
    stacked = [np.concatenate(arrays) for arrays in zip(*(n.parameters for n in best), strict=True)]
    coefficients = np.hstack([own.branch.held_out.coefficients for own in best]) / len(best)
    branch = replace(first.branch, held_out=HeldOut(held.nonzero()[0], coefficients))
    return replace(first, branch=branch).holding(stacked), np.array(losses)


def is_settled(validation: np.ndarray, training: np.ndarray) -> bool:
    """Whether every member is all but exact, or lacks runs far more than it lacks steps."""
    return bool(((validation < _EXACT) | (training < _OVERFIT * validation)).all())
