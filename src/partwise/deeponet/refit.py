"""Solving for the branch's last layer, in which the loss is quadratic, once Adam has finished."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import torch

from partwise.data.tiles import CACHE_VALUES, pieces
from partwise.deeponet.blocks import Table
from partwise.deeponet.objective import Networks
from partwise.kle.spectrum import eigenpairs
from partwise.latent.ridge import PENALTIES, Ridge
from partwise.surrogate.branch import Branch
from partwise.surrogate.validation import HeldOut
from partwise.training.layers import NUMPY
from partwise.training.operations import TORCH

_FLOOR = 1e-9  # of the trunk's power; weaker directions hold little but float32's rounding
_MARGIN = 0.2  # of the loss, with one held run
_RUNS = 64  # at a time through the branch


@dataclass(frozen=True)
class Projection:
    """The runs' values in orthonormal combinations of a trunk's functions."""

    scores: Annotated[np.ndarray, "run mode"]
    to_scores: Annotated[np.ndarray, "latent mode"]
    from_scores: Annotated[np.ndarray, "mode latent"]
    energy: Annotated[np.ndarray, "run"]

    def loss(self, runs: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """The loss at all points, of scores that were predicted for these runs."""
        scores = self.scores[runs]
        outside = self.energy[runs].mean() - (scores**2).sum(axis=1).mean()
        return outside + ((predicted - scores) ** 2).sum(axis=-1).mean(axis=-1)


def project(
    networks: Networks, tables: Iterable[Table], shares: np.ndarray, device: torch.device
) -> list[Projection]:
    """For each member of the stack."""
    layers = [torch.as_tensor(array, device=device) for array in networks.trunk.layers]
    trunk, count = replace(networks.trunk, layers=layers), 0
    sums: list[Any] = [0, 0, 0]
    for table in tables:
        count += 1
        weights = np.repeat(shares / table.counts.clip(1), len(table.factors) // len(shares))
        for part in pieces(len(weights), max(CACHE_VALUES // len(table.values), 1024)):
            arrays = table.features[None, part], table.factors[part], table.values[:, part]
            features, factors, values, root = (
                torch.as_tensor(array, device=device) for array in (*arrays, weights[part] ** 0.5)
            )
            functions = trunk.forward(TORCH, features) * (factors * root)[:, None]
            values = values * root
            terms = functions.mT @ functions, values @ functions, values.square().sum(dim=1)
            sums = [total + term for total, term in zip(sums, terms, strict=True)]
    grams, products, energy = (torch.as_tensor(total).cpu().numpy() / count for total in sums)
    projections = []
    for gram, product in zip(grams, products, strict=True):
        eigenvalues, vectors = eigenpairs(gram, _FLOOR * gram.trace())
        forth, back = vectors * eigenvalues**0.5, vectors / eigenvalues**0.5
        projections.append(Projection(product @ back, forth, back.T, energy))
    return projections


def refit(
    branch: Branch, inputs: Sequence[np.ndarray], projection: Projection, held: np.ndarray
) -> tuple[float, Branch]:
    """One member's branch with the least loss on the `held` runs, and that loss.

    The candidates are the branch as it is, and ridge regressions on its last layer's inputs that
    start from it or from nothing. The winner is fitted again with the held runs too.
    """
    batches = [[x[None, runs] for x in inputs] for runs in pieces(len(held), _RUNS)]
    hidden = np.concatenate([branch.hidden(NUMPY, part)[0] for part in batches], dtype=float)
    direct = [
        x.reshape(len(x), -1) for x, stem in zip(inputs, branch.stems, strict=True) if stem.linear
    ]
    features = np.concatenate([*direct, hidden], axis=1)
    linear = [stem.linear[0][0] for stem in branch.stems if stem.linear]
    weights = np.concatenate([*linear, branch.head[-2][0]], dtype=float)
    biases = branch.head[-1][0].astype(float)
    coefficients = features @ weights + biases
    own = coefficients @ projection.to_scores

    # Each part gets a variance of 1 at most. Units that decay has silenced hold only rounding.
    parts = [np.full(x.shape[1], max(x.var(axis=0).sum(), 1) ** -0.5) for x in (*direct, hidden)]
    every = np.concatenate(parts)
    options = [(0.0, every), (1.0, every)]
    if direct:  # with few runs, hidden units may know nothing of new ones
        options.insert(0, (0.0, np.concatenate([*parts[:-1], 0 * parts[-1]])))
    # A few held runs can flatter a flexible fit, so a freer candidate must be clearly better.
    least, best = float(projection.loss(held, own[held])), None
    for start, scales in options:
        x, left = features * scales, projection.scores - start * own
        found = Ridge.fit(x[~held], left[~held]).predict(x[held], PENALTIES) + start * own[held]
        losses = projection.loss(held, found)
        lowest = float(losses.min())
        good = lowest + abs(lowest) * _MARGIN / held.sum()
        if (good if best else lowest) < least:
            least, best = lowest, (start, scales, x, left, PENALTIES[losses <= good].max())
    if best is None:
        return least, replace(branch, held_out=HeldOut(held.nonzero()[0], coefficients[held]))

    start, scales, x, left, penalty = best
    found = Ridge.fit(x[~held], left[~held]).predict(x[held], penalty) @ projection.from_scores
    branch = replace(
        branch, held_out=HeldOut(held.nonzero()[0], start * coefficients[held] + found)
    )
    ridge = Ridge.fit(x, left)
    slopes = ridge.weights(penalty)
    weights = start * weights + scales[:, None] * slopes @ projection.from_scores
    biases = start * biases + (ridge.intercept - ridge.centre @ slopes) @ projection.from_scores
    *linear, last = np.split(weights[None], np.cumsum([x.shape[1] for x in direct], dtype=int), 1)
    rest = iter(linear)
    stems = tuple(replace(s, linear=tuple(next(rest) for _ in s.linear)) for s in branch.stems)
    return least, replace(branch, stems=stems, head=(*branch.head[:-2], last, biases[None]))
