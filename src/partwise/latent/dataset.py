"""The reduced data set of one output in one group (D_l in the paper), and its folds."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from partwise.data.ensemble import Ensemble
from partwise.kle.expansions import InputKLE, OutputKLE
from partwise.kle.scores import padded
from partwise.kle.spectrum import principal_axes, reciprocal, shrinkage
from partwise.storage import stored
from partwise.surrogate.validation import HeldOut

_CHEAP_VALUES = 1 << 23
_ENOUGH_HELD_OUT = 120  # runs; more folds would cost time and change no choice


@dataclass(frozen=True)
class Fold:
    """Training runs as a model sees them that is fitted without those in `held`."""

    held: Annotated[np.ndarray, "train"]
    scores: tuple[Annotated[np.ndarray, "train mode"], ...]

    def scales(
        self, ranks: tuple[int, ...], regularization: float = 0.0, whiten: bool = False
    ) -> Annotated[np.ndarray, "feature"]:
        """Factors that give each KLE a variance of 1, or with `whiten` each of its modes."""
        factors = []
        for kle, rank in zip(self.scores, ranks, strict=True):
            eigenvalues = kle[~self.held, :rank].var(axis=0, ddof=1)
            spread = np.sqrt(eigenvalues if whiten else np.full(rank, eigenvalues.sum()))
            factors.append(reciprocal(spread) * shrinkage(eigenvalues, regularization))
        return np.concatenate(factors)

    def features(
        self, ranks: tuple[int, ...], regularization: float = 0.0, whiten: bool = False
    ) -> Annotated[np.ndarray, "train feature"]:
        kept = [kle[:, :rank] for kle, rank in zip(self.scores, ranks, strict=True)]
        return np.concatenate(kept, axis=1) * self.scales(ranks, regularization, whiten)


@stored
@dataclass(frozen=True)
class Latent:
    inputs: tuple[Annotated[np.ndarray, "train mode"], ...]
    """The training runs' scores in all modes of each input KLE."""
    input_ranks: tuple[int, ...]
    input_regularization: float
    output: OutputKLE
    fold_numbers: Annotated[np.ndarray, "train"]
    drawn_ranks: tuple[int, ...] = ()
    """The modes from which new inputs could be drawn, or 0 where the config gives the rank."""
    curved: bool = True
    """False where few runs show nothing that a linear map misses, so networks would not either."""

    @property
    def coefficients(self) -> Annotated[np.ndarray, "run target"]:
        """The output's coefficients: of training runs, then of test runs."""
        return self.output.coefficients.reshape(
            len(self.output.coefficients), self.eigenvalues.size
        )

    @property
    def targets(self) -> Annotated[np.ndarray, "train target"]:
        return self.coefficients[: len(self.fold_numbers)]

    @property
    def eigenvalues(self) -> Annotated[np.ndarray, "target"]:
        return self.output.eigenvalues.ravel()

    def share_left(self, held_out: HeldOut) -> float:
        """The held-out MSE of the whole field, as a share of the training mean's."""
        truth, eigenvalues = self.targets[held_out.runs], self.eigenvalues
        truncated = max(self.output.variance - eigenvalues.sum(), 0.0)
        left, whole = (
            np.mean(errors**2 @ eigenvalues) + truncated
            for errors in (truth - held_out.coefficients, truth)
        )
        return float(left / whole) if whole else 0.0

    def all_runs(self) -> Fold:
        return Fold(np.zeros(len(self.fold_numbers), bool), self.inputs)

    def without(self, held: Annotated[np.ndarray, "train"]) -> Fold:
        """The fold that has input KLEs of the other runs.

        A new run has smaller scores than the runs that made the modes, far smaller when those are
        few. Held-out runs must have that handicap too, or validation would flatter the model.
        """
        scores = []
        for kle in self.inputs:
            centred = kle - kle[~held].mean(axis=0)
            scores.append(padded([centred @ principal_axes(centred[~held])], kle.shape[1])[0])
        return Fold(held, tuple(scores))

    def folds(self) -> list[Fold]:
        folds: list[Fold] = []
        for number in np.unique(self.fold_numbers):
            folds.append(self.without(self.fold_numbers == number))
            if sum(fold.held.sum() for fold in folds) >= _ENOUGH_HELD_OUT:
                break
        return folds


def encoder_ranks(
    ensemble: Ensemble, kles: Sequence[InputKLE], latents: Iterable[Latent]
) -> list[int]:
    """The modes that any output needs and, where they are cheap, enough to draw new inputs from."""
    latents, found = [*latents], []
    for number, kle in enumerate(kles):
        fields = [ensemble.inputs[name] for name in kle.names]
        cheap = _CHEAP_VALUES // sum(math.prod(field.grid.shape) for field in fields)
        drawn = 0 if fields[0].derived else min(latents[0].drawn_ranks[number], cheap)
        found.append(max(drawn, *(latent.input_ranks[number] for latent in latents)))
    return found
