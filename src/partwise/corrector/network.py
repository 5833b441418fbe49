"""The corrector's first weights, and one stage of its training."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import torch
from torch import Tensor

from partwise.corrector.examples import Examples
from partwise.data.tiles import Window
from partwise.surrogate.corrector import Corrector, beside
from partwise.surrogate.unet import LATTICE_CELLS, UNet, lattice_of, layer_shapes, on_lattice
from partwise.training.checkpoints import Checkpoints
from partwise.training.history import History
from partwise.training.loop import check_finite, optimise
from partwise.training.schedule import Schedule, dense_layers

_WIDTH = 16
_BATCH_CELLS, _BATCH_LIMITS = 8000, (2, 16)  # many small steps beat fewer large ones
_CELL_WORK = 2000  # what a cell costs besides its convolutions
_THREADED_WORK = 5e7  # a smaller step gains nothing from threads
_BY_ADAM = ("stem", "cells", "context", "gather", "scatter", "head")
_FIRST_SIZES = {"head": 0.1, "mix": 0.5}


@dataclass(frozen=True)
class Trainer:
    examples: Examples
    coarse: Annotated[np.ndarray, "run z y x channel"]
    """The runs' own channels, on the lattice."""
    device: torch.device
    rng: np.random.Generator
    checkpoints: Checkpoints

    @classmethod
    def of(cls, examples: Examples, device: torch.device, seed: int, saved: Checkpoints) -> Trainer:
        coarse = examples.cells
        if lattice_of(examples.scene.shape) != examples.scene.shape:
            lattices = []
            for run in examples.cells:
                lattices.append(on_lattice(run[None]))
                examples.release()
            coarse = np.concatenate(lattices)
        return cls(examples, coarse, device, np.random.default_rng(seed), saved)

    @property
    def axes(self) -> int:
        return sum(size > 1 for size in self.examples.scene.shape)

    @property
    def crop(self) -> tuple[int, ...]:
        """The shape of the window in which a step compares the network with its targets."""
        shape = self.examples.scene.shape
        side = math.ceil((LATTICE_CELLS // 4) ** (1 / self.axes))
        return shape if self.coarse.shape[1:4] == shape else tuple(min(n, side) for n in shape)

    @property
    def cells(self) -> int:
        """Those that pass through the network for one run in one step."""
        lattice = self.coarse.shape[1:4]
        return math.prod(lattice) + math.prod(self.crop) * (lattice != self.examples.scene.shape)

    @property
    def batch(self) -> int:
        return int(np.clip(round(_BATCH_CELLS / self.cells), *_BATCH_LIMITS))

    @property
    def work(self) -> int:
        """The cost of one run in one step, as the multiplications of one convolution."""
        return self.cells * (3**self.axes * _WIDTH**2 + _CELL_WORK)

    def untrained(self) -> Corrector:
        scene, layers = self.examples.scene, {}
        channels, context = scene.channels + scene.fixed.shape[-1], self.examples.context.shape[1]
        sizes = (channels, context, _WIDTH, len(scene.spectrum))
        for name, shape in layer_shapes(scene.shape, *sizes):
            factor = _FIRST_SIZES.get(name.rpartition(".")[2], 1)
            weights, biases = dense_layers((math.prod(shape[1:]), shape[0]), 1, self.rng)
            own = (weights[0].T.reshape(shape), biases.ravel() * (name != "head"))
            layers[name] = ((factor * own[0]).astype("f4"), (factor * own[1]).astype("f4"))
        return Corrector(scene, layers)

    def trained(
        self, corrector: Corrector, runs: np.ndarray, steps: int, rate: float, seconds: float | None
    ) -> Corrector:
        """After further steps on these runs, each under a random choice of its symmetries."""
        examples, scene, names = self.examples, corrector.scene, list(corrector.layers)
        fixed = on_lattice(scene.fixed[None])[0]

        def tensor(values: np.ndarray) -> Tensor:
            return torch.as_tensor(np.ascontiguousarray(values), device=self.device)

        def loss(parameters: Sequence[Tensor], batch: Tensor) -> Tensor:
            rows, (turned, *_), *corner = batch.tolist()
            window = tuple(slice(c[0], c[0] + n) for c, n in zip(corner, self.crop, strict=True))
            turns = [own for n, own in enumerate(corrector.symmetries) if turned >> n & 1]
            network = UNet(_paired(names, parameters), scene.shape, turns)

            def read(window: Window) -> Tensor:
                return tensor(beside(examples.cells[rows, *window], scene.fixed[window]))

            coarse = tensor(beside(self.coarse[rows], fixed))
            found = network.part(
                network.whole(coarse, tensor(examples.context[rows])), read, window
            )
            found = found * tensor(scene.scale[window] * scene.spectrum)
            errors = found - tensor(examples.targets[rows, *window])
            examples.release()
            return errors.square().mean()[None] * len(scene.spectrum)

        size = min(self.batch, len(runs))
        parameters, history = optimise(
            [array[None] for layer in corrector.layers.values() for array in layer],
            loss,
            Schedule(size, size, steps, rate, "cosine", seconds),
            self._batches(runs, size, np.random.default_rng(self.rng.integers(1 << 62))),
            np.zeros(1),
            self.device,
            capture=False,
            serial=not seconds or size * self.work < _THREADED_WORK,  # threads change the rounding
            checkpoints=self.checkpoints,
            matrices=[2 * n for n, name in enumerate(names) if name not in _BY_ADAM],
        )
        check_finite(parameters, history)
        history = replace(history, epochs=history.epochs * size / len(examples.targets))
        stages = [corrector.history, history] if corrector.history else [history]
        return replace(corrector, layers=_paired(names, parameters), history=History.joined(stages))

    def _batches(
        self, runs: np.ndarray, size: int, rng: np.random.Generator
    ) -> Iterator[Annotated[np.ndarray, "5 batch"]]:
        """Rows of the runs, of a bit for each symmetry, and of the window's corner."""
        shape, crop = np.array(self.examples.scene.shape), np.array(self.crop)
        order = itertools.chain.from_iterable(rng.permutation(runs) for _ in itertools.count())
        while True:
            corner = (rng.integers(shape) - crop // 2).clip(
                0, shape - crop
            )  # edges get their share
            shared = np.repeat([[rng.integers(1 << 8)], *corner[:, None]], size, axis=1)
            yield np.vstack([list(itertools.islice(order, size)), shared])


def _paired(names: list[str], parameters: Sequence[Any]) -> dict[str, tuple[Any, Any]]:
    """The training loop's list, whose arrays have an axis of members, as layers."""
    return {name: (parameters[2 * n][0], parameters[2 * n + 1][0]) for n, name in enumerate(names)}
