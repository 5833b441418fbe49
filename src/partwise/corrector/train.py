"""Training the corrector in stages, on more runs each time, and keeping it only if it helps."""

import logging
import math
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np

from partwise.corrector.examples import Examples, gather_examples
from partwise.corrector.projection import TIME_MODES, Known
from partwise.corrector.request import UNCORRECTED, Correction, CorrectorRequest, is_promising
from partwise.data.ensemble import Group, Index
from partwise.data.tiles import shape_of, size_of, spread_evenly
from partwise.kle.expansions import InputKLE
from partwise.kle.spectrum import reciprocal
from partwise.latent.dataset import Latent
from partwise.surrogate.basis import ModalBasis, ModeBlock
from partwise.surrogate.corrector import Corrector
from partwise.surrogate.network import LatentMap
from partwise.surrogate.scene import lies_on
from partwise.surrogate.validation import MOST_HELD, Trial
from partwise.training.checkpoints import NO_CHECKPOINTS, Checkpoints

logger = logging.getLogger("partwise")

_NEARLY_EXACT = 1e-4  # of the variance: an RMSE of 1% of the spread
_PREDICTABLE = 0.03  # a map that leaves more than this is mostly noise to the network
_WORTH_KEEPING = 0.97  # of the map's error
_CONTEXT_MODES = 16
_SCRATCH_VALUES = 1 << 31
_EPOCHS, _BUDGETED_EPOCHS = 100, 1000
_VISITS, _GROWTH = 2400, 0.25  # the runs that training looks at: 2400 * runs ** 0.25
_WORK_LIMITS = (2.5e10, 7.5e11)  # about 10 s and 4 minutes on one core
_MEMORISED = 0.2  # of the targets of its own runs
_PROBE_VALUES = 1 << 25


@dataclass(frozen=True)
class _Stage:
    share: float
    """Of the steps."""
    rate: float = 0.004


_PROBE, _FEW, _MOST, _ALL = _Stage(0.08), _Stage(0.14), _Stage(0.58), _Stage(0.2, 0.0015)


def train_corrector(
    index: Index,
    name: str,
    group: Group,
    kles: Sequence[InputKLE],
    latent: Latent,
    latent_map: LatentMap,
    blocks: Sequence[ModeBlock],
    request: CorrectorRequest,
    seed: int,
    checkpoints: Checkpoints = NO_CHECKPOINTS,
) -> Correction:
    """One output's corrector in one group, if one applies and helps. Test runs play no part."""
    field, inputs, held_out = (
        index.ensemble.outputs[name],
        index.ensemble.inputs,
        latent_map.held_out,
    )
    basis = ModalBasis(tuple(blocks), latent.output.temporal, latent.targets)
    box, local = basis.blocks[0].box, {n for n, own in inputs.items() if lies_on(own, field.grid)}
    if not held_out or not 1 <= sum(size > 1 for size in shape_of(box)) <= 3:
        if request.forced:
            logger.warning(f"{name} gets no corrector: it does not vary along 1 to 3 space axes.")
        return UNCORRECTED
    left = latent.share_left(held_out)
    if not (request.forced or (is_promising(index, name, group) and left > _NEARLY_EXACT)):
        return UNCORRECTED

    coefficients = latent_map(latent.inputs)
    coefficients[held_out.runs] = held_out.coefficients
    rows, held = _chosen_runs(
        group, held_out.runs, size_of(box) * min(field.grid.steps, TIME_MODES)
    )
    scores = [kle[rows] for kle in latent.inputs]
    known = Known(field, inputs, group.train[rows], held, scores, basis, coefficients[rows])
    context = tuple(
        reciprocal(own[:, : 0 if {*kle.names} <= local else min(rank, _CONTEXT_MODES)].std(axis=0))
        for kle, own, rank in zip(kles, latent.inputs, latent.input_ranks, strict=True)
    )
    budget = request.effort.corrector_seconds(len(index.groups))
    with tempfile.TemporaryDirectory(prefix="partwise-", ignore_cleanup_errors=True) as folder:
        examples = gather_examples(known, context, left < _PREDICTABLE or not local, Path(folder))
        found = _in_stages(examples, held, left, request, budget, seed, checkpoints)
    return replace(found, runs=rows[held], context=examples.context[held])


def _chosen_runs(
    group: Group, predicted: np.ndarray, size: int
) -> tuple[np.ndarray, Annotated[np.ndarray, "run"]]:
    """The training runs that fit in the scratch files, and which are held out: up to two folds."""
    folds = np.unique(group.folds[predicted])
    apart = np.isin(group.folds, folds[: 2 if len(np.unique(group.folds)) > 4 else 1])
    held, others = np.flatnonzero(apart), np.flatnonzero(~apart)
    most = max(_SCRATCH_VALUES // size, MOST_HELD)
    held = held[spread_evenly(len(held), min(MOST_HELD, most // 4))]
    rows = np.union1d(held, others[spread_evenly(len(others), most - len(held))])
    return rows, np.isin(rows, held)


def _in_stages(
    examples: Examples,
    held: np.ndarray,
    left: float,
    request: CorrectorRequest,
    budget: float | None,
    seed: int,
    checkpoints: Checkpoints,
) -> Correction:
    # Not at the top: they import torch, which most small jobs never need.
    from partwise.corrector.network import Trainer
    from partwise.corrector.validation import blend, symmetries_of
    from partwise.training.loop import chosen_device

    trainer = Trainer.of(examples, chosen_device(request.device), seed, checkpoints)
    visits = (_BUDGETED_EPOCHS if budget else _EPOCHS) * len(held)
    visits *= max(1, size_of(examples.scene.box) // math.prod(trainer.crop))
    if not budget:
        work = np.clip(_VISITS * len(held) ** _GROWTH * trainer.work, *_WORK_LIMITS)
        visits = min(visits, round(work / trainer.work))
    fitted, apart, start = np.flatnonzero(~held), np.flatnonzero(held), time.monotonic()
    few, ahead = fitted[spread_evenly(len(fitted), max(len(fitted) // 3, 2))], 1.1

    def staged(corrector: Corrector, runs: np.ndarray, stage: _Stage) -> Corrector:
        """A budget also covers the validation between stages, and keeps a tenth for it."""
        nonlocal ahead
        seconds = budget and max(budget - time.monotonic() + start, 1e-3)
        seconds = seconds and seconds * stage.share / ahead
        ahead -= stage.share
        steps = math.ceil(stage.share * visits / min(trainer.batch, len(runs)))
        return trainer.trained(corrector, runs, steps, stage.rate, seconds)

    corrector = staged(trainer.untrained(), few, _PROBE)
    probed = apart[: max(_PROBE_VALUES // examples.targets[0].size, 2)]
    corrector = replace(corrector, symmetries=symmetries_of(corrector, examples, probed))
    corrector = staged(corrector, few, _FEW)
    first = found = blend(corrector, examples, apart)
    # A network that has not yet learnt even its own runs may only need more steps.
    hopeless = min(first.left, 1 - first.explained) > _WORTH_KEEPING and (
        blend(corrector, examples, few[: len(probed)]).explained > _MEMORISED
    )
    if request.forced or not hopeless:
        corrector = staged(corrector, fitted, _MOST)
        found = blend(corrector, examples, apart)
    if found.left > _WORTH_KEEPING and not request.forced:
        return Correction(trial=Trial("corrector", left * found.left, 0))
    curve = (len(few), left * first.left), (len(fitted), left * found.left)
    corrector = replace(corrector, map_weight=found.map_weight, weight=found.weight)
    trial = Trial("corrector", left * found.left, found.weight, curve)
    return Correction(staged(corrector, np.arange(len(held)), _ALL), trial, corrector)
