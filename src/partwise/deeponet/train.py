"""Algorithm 1: from an output's points and encoded inputs to a trained branch and trunk."""

import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np

from partwise.data.ensemble import Group, Index
from partwise.deeponet.blocks import Deck, deal
from partwise.deeponet.initial import initial_networks
from partwise.deeponet.objective import Networks, Objective
from partwise.deeponet.recipe import Recipe, Request, recipe_for
from partwise.deeponet.targets import Targets
from partwise.deeponet.validation import Watcher, held_out, is_settled, validated
from partwise.errors import PartwiseError
from partwise.surrogate.axes import along, axes_of
from partwise.surrogate.basis import ModeBlock
from partwise.surrogate.branch import Branch
from partwise.surrogate.encoder import Encoder
from partwise.surrogate.sensors import Sensors
from partwise.surrogate.trunk import TrunkBasis
from partwise.surrogate.validation import HeldOut
from partwise.training.checkpoints import NO_CHECKPOINTS, Checkpoints
from partwise.training.history import History
from partwise.training.loop import check_finite, chosen_device, optimise
from partwise.training.schedule import Schedule

_DECAY = 0.1
_WATCHED_TEST_RUNS = 256
_THREADED_UNITS, _MOST_UNITS = 1 << 16, 1 << 29  # the values of one layer in one step


def train_deeponet(
    index: Index,
    name: str,
    group: Group,
    encoder: Encoder | Sensors,
    moments: Sequence[ModeBlock],
    request: Request,
    repeats: int,
    seed: int,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
    rehearsal: bool = False,
) -> tuple[Branch, TrunkBasis]:
    """One output's networks in one group. Test runs are watched, and decide nothing.

    A `rehearsal` leaves some runs out altogether, to calibrate a recipe that holds none out.
    """
    if rehearsal:
        held = held_out(index, group)
        fewer = Group(group.train[~held], group.test[:0], group.folds[~held])
        request = replace(request, network=replace(request.network, validate=False))
        arguments = (encoder, moments, request, repeats, seed, checkpoints)
        branch, trunk = train_deeponet(index, name, fewer, *arguments)
        found = branch(encoder.encode(index.ensemble, group.train[held]))
        return replace(branch, held_out=HeldOut(held.nonzero()[0], found)), trunk
    field, network = index.ensemble.outputs[name], request.network
    axes = axes_of(field.grid, network.fourier)
    targets = Targets.of(field, moments, axes, network.normalize)
    held = held_out(index, group) if network.validate else np.zeros(len(group.train), bool)
    recipe = recipe_for(request, field.grid, int((~held).sum()))
    runs = np.concatenate([group.train, group.test[:_WATCHED_TEST_RUNS]])
    encoded = encoder.encode(index.ensemble, runs)

    rng, from_kles = np.random.default_rng(seed), isinstance(encoder, Encoder)
    known = [values[: len(held)] for values in encoded]
    networks = initial_networks(known, from_kles, targets.width, request, recipe, repeats, rng)
    if targets.counts.any():  # or else all training runs are alike, and the mean says it all
        inputs = [stem.features(encoded) for stem in networks.branch.stems]
        with tempfile.TemporaryDirectory(prefix="partwise-") as folder:
            uses = recipe.epochs * len(held) * repeats
            deck = deal(targets, runs, recipe, uses, rng, Path(folder))
            networks = _trained(networks, inputs, deck, held, request, recipe, rng, checkpoints)
    networks = networks.holding([array.astype(np.float32) for array in networks.parameters])
    kind = "KLE" if from_kles else "convolutional" if networks.branch.convolved else "dense"
    epochs = round(history.epochs[-1]) if (history := networks.branch.history) else 0
    branch = replace(networks.branch, settings=vars(recipe) | {"branch": kind, "epochs": epochs})
    if held.any() and not branch.held_out:  # no refit has seen them
        found = branch([values[held] for values in known])
        branch = replace(branch, held_out=HeldOut(held.nonzero()[0], found))
    places = tuple(along(field.grid, axis.dim, axis.values) for axis in axes)
    return branch, TrunkBasis(tuple(moments), networks.trunk, axes, places, targets.plain)


def _trained(
    networks: Networks,
    inputs: list[np.ndarray],
    deck: Deck,
    held: np.ndarray,
    request: Request,
    recipe: Recipe,
    rng: np.random.Generator,
    checkpoints: Checkpoints,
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
    units = repeats * max(points, schedule.batch) * max(recipe.width, recipe.latent)
    if units > _MOST_UNITS:
        raise PartwiseError(
            f"Each step would evaluate the trunk of {deck.targets.field.name} at "
            f"{repeats * points:,} points, which is too many.\n"
            "Lower points, repeats or training.batch_size, or set sampling to shared."
        )
    watcher = Watcher(networks, inputs, deck, held, device)
    rounds = np.zeros((), int)

    def next_block() -> None:
        if len(deck.counts) > 1 and rounds:
            objective.hold(deck.table(int(rounds) % len(deck.counts), fitted))
        rounds[...] += 1

    def following(losses: Mapping[str, np.ndarray]) -> Annotated[np.ndarray, "parameter member"]:
        """A penalty on the branch, as large as its overfit. A fixed one would blunt exact fits."""
        overfit = (losses["validation"] - losses["training"]).clip(0, 1)
        in_branch = np.arange(len(networks.parameters)) < len(networks.branch.parameters)
        return np.outer(in_branch, _DECAY * overfit / math.sqrt(len(fitted)))

    follows = held.any() and training.weight_decay is None
    histories, current = [], networks
    for epochs in recipe.stages:
        parameters, history = optimise(
            current.parameters,
            lambda parameters, batch: objective(networks.holding(parameters), batch),
            replace(schedule, epochs=epochs),
            schedule.batches(repeats, rng),
            following if follows else np.full(repeats, training.weight_decay or 0),
            device,
            after_round=watcher,
            seed=int(rng.integers(1 << 62)),
            serial=units < _THREADED_UNITS and not networks.branch.convolved,
            before_round=next_block,
            checkpoints=checkpoints,
            carried=[rounds, watcher.least, *watcher.best],
        )
        check_finite(parameters, history)
        histories.append(history)
        best = current = networks.holding(parameters)
        if held.any():
            best, losses = validated(watcher, current, inputs, deck, held, device)
            if is_settled(losses, history.losses["training"][-1]):
                break
    history = History.joined(histories).scaled(deck.targets.loss_to_mse)
    return replace(best, branch=replace(best.branch, history=history))
