"""Algorithm 1, and around it the choices that are made on held-out training runs."""

from __future__ import annotations

import itertools
import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from partwise.data.ensemble import Group, Index
from partwise.deeponet.blocks import Deck, deal
from partwise.deeponet.initial import initial_networks
from partwise.deeponet.objective import Networks, Objective
from partwise.deeponet.recipe import Recipe, Request, recipe_for
from partwise.deeponet.refit import project, refit
from partwise.deeponet.targets import Targets
from partwise.errors import PartwiseError
from partwise.surrogate.axes import along, axes_of
from partwise.surrogate.basis import ModeBlock
from partwise.surrogate.branch import Branch
from partwise.surrogate.encoder import Encoder
from partwise.surrogate.sensors import Sensors
from partwise.surrogate.trunk import TrunkBasis
from partwise.training.loop import check_finite, chosen_device, optimise
from partwise.training.schedule import Schedule

_DECAY = 0.1
_MOST_HELD = 128  # runs; more would cost accuracy and change no choice
_WATCHED_TEST_RUNS = 256
_REFIT_POINTS = 1 << 17
_MOST_UNITS = 1 << 29  # the values of one layer in one step


def train_deeponet(
    index: Index,
    name: str,
    group: Group,
    encoder: Encoder | Sensors,
    moments: Sequence[ModeBlock],
    request: Request,
    repeats: int,
    seed: int,
) -> tuple[Branch, TrunkBasis]:
    """One output's networks in one group. Test runs are watched, and decide nothing."""
    field, network = index.ensemble.outputs[name], request.network
    axes = axes_of(field.grid, network.fourier)
    targets = Targets.of(field, moments, axes, network.normalize)
    held = _held_out(index, group) & network.validate
    recipe = recipe_for(request, field.grid, int((~held).sum()))
    runs = np.concatenate([group.train, group.test[:_WATCHED_TEST_RUNS]])
    encoded = encoder.encode(index.ensemble, runs)

    rng, from_kles = np.random.default_rng(seed), isinstance(encoder, Encoder)
    width = targets.features(np.zeros(1, int)).shape[1]
    known = [values[: len(held)] for values in encoded]
    networks = initial_networks(known, from_kles, width, request, recipe, repeats, rng)
    if targets.counts.any():  # or else all training runs are alike, and the mean says it all
        inputs = [stem.features(encoded) for stem in networks.branch.stems]
        with tempfile.TemporaryDirectory(prefix="partwise-") as folder:
            uses = recipe.epochs * len(held) * repeats
            deck = deal(targets, runs, recipe, uses, rng, Path(folder))
            networks = _trained(networks, inputs, deck, held, request, recipe, rng)
    networks = networks.holding([array.astype(np.float32) for array in networks.parameters])
    convolved = any(stem.convolutions for stem in networks.branch.stems)
    kind = "KLE" if from_kles else "convolutional" if convolved else "dense"
    branch = replace(networks.branch, settings=vars(recipe) | {"branch": kind})
    places = tuple(along(field.grid, axis.dim, axis.values) for axis in axes)
    return branch, TrunkBasis(tuple(moments), networks.trunk, axes, places, targets.plain)


def _held_out(index: Index, group: Group) -> Annotated[np.ndarray, "train"]:
    """The first fold, or enough of its labels."""
    labels = np.array(index.ensemble.labels)[group.train]
    fold = np.unique(labels[group.folds == 0])
    return np.isin(labels, fold[:: math.ceil(len(fold) / _MOST_HELD)])


def _trained(
    networks: Networks,
    inputs: list[np.ndarray],
    deck: Deck,
    held: np.ndarray,
    request: Request,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Networks:
    training, fitted, repeats = request.training, np.flatnonzero(~held), networks.branch.repeats
    device = chosen_device(training.device)
    schedule = Schedule(
        len(fitted), training.batch_size, recipe.epochs, recipe.learning_rate, training.schedule
    )
    sampled = recipe.sampling != "uniform" and isinstance(recipe.points, int)
    objective = Objective(
        [x[fitted] for x in inputs],
        deck.table(0, fitted),
        deck.shares,
        device,
        int(recipe.points) if sampled else None,
        recipe.sampling == "shared",
        request.sampling.share_trunk,
    )
    points = objective.trunk_points(schedule.batch)
    if repeats * points * max(recipe.width, recipe.latent) > _MOST_UNITS:
        raise PartwiseError(
            f"Each step would evaluate the trunk of {deck.targets.field.name} at "
            f"{repeats * points:,} points, which is too many.\n"
            "Lower points, repeats or training.batch_size, or set sampling to shared."
        )
    watcher = _Watcher(networks, inputs, deck, held, device)
    upcoming = itertools.cycle(np.roll(np.arange(len(deck.counts)), -1).tolist())

    def after_round(parameters: Sequence[Tensor]) -> dict[str, np.ndarray]:
        if len(deck.counts) > 1:
            objective.hold(deck.table(next(upcoming), fitted))
        return watcher(parameters)

    def following(losses: Mapping[str, np.ndarray]) -> Annotated[np.ndarray, "parameter member"]:
        """A penalty on the branch, as large as its overfit. A fixed one would blunt exact fits."""
        overfit = (losses["validation"] - losses["training"]).clip(0, 1)
        in_branch = np.arange(len(networks.parameters)) < len(networks.branch.parameters)
        return np.outer(in_branch, _DECAY * overfit / math.sqrt(len(fitted)))

    follows = held.any() and training.weight_decay is None
    parameters, history = optimise(
        networks.parameters,
        lambda parameters, batch: objective(networks.holding(parameters), batch),
        schedule,
        schedule.batches(repeats, rng),
        following if follows else np.full(repeats, training.weight_decay or 0),
        device,
        after_round=after_round,
        seed=int(rng.integers(1 << 62)),
    )
    check_finite(parameters, history)
    networks = networks.holding(parameters)
    if held.any():
        networks = _validated(
            [networks.holding(watcher.best), networks], inputs, deck, held, device
        )
    history = history.scaled(deck.targets.loss_to_mse)
    return replace(networks, branch=replace(networks.branch, history=history))


class _Watcher:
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


def _validated(
    candidates: list[Networks],
    inputs: list[np.ndarray],
    deck: Deck,
    held: np.ndarray,
    device: torch.device,
) -> Networks:
    """For each member, the candidate that does best on the held runs once it is refitted."""
    first, train = candidates[0], np.arange(len(held))
    if not first.branch.head:
        return first
    if all(map(np.array_equal, first.parameters, candidates[1].parameters)):
        candidates = [first]
    blocks = range(min(len(deck.counts), math.ceil(_REFIT_POINTS / deck.counts[0].sum())))
    trials: list[list[tuple[float, list[np.ndarray]]]] = [[] for _ in range(first.branch.repeats)]
    for networks in candidates:
        tables = (deck.table(number, train) for number in blocks)
        for n, projection in enumerate(project(networks, tables, deck.shares, device)):
            own = networks.holding([array[n : n + 1] for array in networks.parameters])
            loss, branch = refit(own.branch, [x[train] for x in inputs], projection, held)
            trials[n].append((loss, replace(own, branch=branch).parameters))
    best = [min(own, key=lambda trial: trial[0])[1] for own in trials]
    return first.holding([np.concatenate(arrays) for arrays in zip(*best, strict=True)])
