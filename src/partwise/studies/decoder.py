"""New inputs like the training runs', from the modes that the encoder keeps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from scipy.linalg import toeplitz
from scipy.special import ndtr, ndtri

from partwise.data.tiles import TILE_VALUES, Window, everything, pieces, spread_evenly
from partwise.kle.spectrum import eigenpairs, reciprocal
from partwise.schema.dataset import Input
from partwise.surrogate.encoder import Encoder, FieldModes

_INVERSES: dict[str, Any] = {"log": np.exp, "log10": lambda values: 10**values, "sqrt": np.square}
_LONGEST_AXIS, _LINES = 2000, 400
_REACH = 1.25  # a taper that ends where the true correlations do would shorten them


def untransformed(values: np.ndarray, recipe: Input) -> np.ndarray:
    return _INVERSES.get(recipe.transform, np.asarray)(values)


@dataclass(frozen=True)
class Decoder:
    """Draws are Gaussian combinations of the training runs, and so have their covariance."""

    encoder: Encoder

    @property
    def runs(self) -> int:
        return len(self.encoder.scores[0])

    def training_values(
        self, name: str, window: Window | None = None
    ) -> Annotated[np.ndarray, "train cell"]:
        own = self.encoder.fields[name]
        patch = own.block.patch(0, window or everything(own.block.mean.shape[1:]))
        return patch.mean + patch.anomalies(self.encoder.scores[own.kle]) / own.scale

    def parameters(
        self, name: str, weights: Annotated[np.ndarray, "draw train"]
    ) -> Annotated[np.ndarray, "draw entry"]:
        """Each keeps the training runs' distribution, and their correlation of ranks."""
        known = self.training_values(name)
        normal = ndtri((known.argsort(axis=0).argsort(axis=0) + 0.5) / self.runs)
        shares = ndtr(weights @ (normal / np.linalg.norm(normal, axis=0)))
        return np.column_stack([*map(np.quantile, known.T, shares.T, strict=True)])

    def fields(
        self, kle: int, weights: Annotated[np.ndarray, "train"], rng: np.random.Generator
    ) -> Iterator[tuple[str, np.ndarray]]:
        """One draw of the inputs in one KLE."""
        scores = self.encoder.scores[kle] / math.sqrt(self.runs - 1)
        fields = {name: own for name, own in self.encoder.fields.items() if own.kle == kle}
        found = {name: own.block.mean[0].astype(float) for name, own in fields.items()}
        size = max(values.size for values in found.values())
        for modes in pieces(scores.shape[1], TILE_VALUES // size):
            if tapers := self._tapers[kle]:
                shape = (modes.stop - modes.start, *(len(own) for own in tapers))
                factors: Any = rng.standard_normal(shape, np.float32)
                factors *= np.linalg.norm(scores[:, modes], axis=0).reshape(-1, *[1] * len(tapers))
                for taper in tapers:
                    factors = np.tensordot(factors, taper, (1, 0))
            else:
                factors = weights @ scores[:, modes]
            for name, own in fields.items():
                found[name] += (
                    np.einsum("m...,m...->...", factors, own.block.modes[0, modes]) / own.scale
                )
        return iter(found.items())

    @cached_property
    def _tapers(self) -> list[list[np.ndarray]]:
        """For each KLE and axis: what turns white noise into weights that vary slowly along it.

        Few runs of a rough field span little of its prior, and show correlations between far cells
        that are chance. Weights that vary in space remove those, and keep the variances.
        """
        found = []
        for kle, scores in enumerate(self.encoder.scores):
            fields = [own for own in self.encoder.fields.values() if own.kle == kle]
            shape, *others = {own.block.mean.shape[1:] for own in fields}
            rough = 2 * scores.shape[1] >= self.runs - 1 and math.prod(shape) > 2 * self.runs
            axes = len(shape) * (
                rough and not others and len(shape) > 1 and max(shape) <= _LONGEST_AXIS
            )
            found.append([_taper(fields[0], scores, axis) for axis in range(axes)])
        return found


def _taper(field: FieldModes, scores: np.ndarray, axis: int) -> Annotated[np.ndarray, "term cell"]:
    """At each lag, the correlation is the share of the squared sample correlations that is real."""
    modes = np.moveaxis(field.block.modes[0], 1 + axis, -1)
    lines = math.prod(modes.shape[1:-1])
    chosen = np.unravel_index(spread_evenly(lines, _LINES), modes.shape[1:-1])
    values = np.tensordot(scores, modes[:, *chosen], 1).swapaxes(0, 1)
    values *= reciprocal(np.linalg.norm(values, axis=1, keepdims=True))
    squares = sum(np.square(line.T @ line) for line in values)
    counts = (known := values.any(axis=1).astype(float)).T @ known
    lags, chance = np.arange(modes.shape[-1]), 1 / (len(scores) - 1)
    means = np.array([np.trace(squares, lag) / max(np.trace(counts, lag), 1) for lag in lags])
    real = np.minimum.accumulate(((1 - chance * reciprocal(means)) / (1 - chance)).clip(0, 1))
    powers, vectors = eigenpairs(toeplitz(np.interp(lags / _REACH, lags, real)))
    factors = (vectors * np.sqrt(powers))[:, powers > 0.01 * powers[0]].T
    return (factors * reciprocal(np.linalg.norm(factors, axis=0))).astype(np.float32)
