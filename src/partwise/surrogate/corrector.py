"""The corrector: a convolutional network that adds what the map and the modes miss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from partwise.data.field import Field
from partwise.data.tiles import (
    Place,
    Window,
    at_points,
    everything,
    is_window,
    overlap,
    shape_of,
    size_of,
    tiles,
    within,
)
from partwise.storage import stored
from partwise.surrogate.basis import ModalBasis
from partwise.surrogate.scene import Scene, mapped_in_time_modes
from partwise.training.history import History

_CORRECTED_VALUES = 1 << 24  # of the runs that are corrected together
_PASSED_CELLS = 1 << 17  # through the network at once
_VIEWS = 4  # mirrored or turned, whose answers are averaged


@stored
@dataclass(frozen=True)
class Corrections:
    """What to add to some runs' predictions."""

    box: Window
    temporal: Annotated[np.ndarray, "step time_mode"]
    fields: Annotated[np.ndarray, "run *box time_mode"]

    def __getitem__(self, runs: slice | np.ndarray) -> Corrections:
        return replace(self, fields=self.fields[runs])

    def around(self, window: Window) -> Corrections:
        """Only those in a window, in one piece of memory."""
        inside = overlap(window, self.box)
        return replace(self, box=inside, fields=np.array(self.fields[:, *within(inside, self.box)]))

    def at(self, step: int, window: Place) -> Annotated[np.ndarray, "run cell"]:
        size = np.abs(self.temporal[step]).max() or 1.0  # float32 may not hold the data's units
        factors = (self.temporal[step] / size).astype(np.float32)
        if not is_window(window):
            return size * (at_points(self.fields, self.box, window, 1) @ factors).astype(float)
        found = np.zeros((len(self.fields), *shape_of(window)))
        if size_of(inside := overlap(window, self.box)):
            fields = self.fields[:, *within(inside, self.box)]
            own = fields.reshape(-1, len(factors)) @ factors
            found[:, *within(inside, window)] = own.reshape(fields.shape[:-1])
            found *= size
        return found.reshape(len(found), -1)


@stored
@dataclass(frozen=True)
class Corrector:
    scene: Scene
    layers: dict[str, tuple[np.ndarray, np.ndarray]]
    symmetries: tuple[tuple[int, ...], ...] = ()
    """Of the scene's axes: each one to mirror, and each two to swap."""
    map_weight: float = 1.0
    weight: float = 1.0
    """In the box, the prediction is the mean, plus the map's and the network's times these."""
    history: History | None = None

    @property
    def runs_at_once(self) -> int:
        return max(1, _CORRECTED_VALUES // (size_of(self.scene.box) * len(self.scene.spectrum)))

    def __call__(
        self,
        inputs: dict[str, Field],
        runs: np.ndarray,
        context: Annotated[np.ndarray, "run feature"],
        basis: ModalBasis,
        coefficients: Annotated[np.ndarray, "run latent"],
        quick: bool = False,
    ) -> Corrections:
        """`quick` takes one view, for a few percent more error."""
        scene = self.scene
        fields = mapped_in_time_modes(basis, coefficients, scene.temporal / scene.unit, scene.box)
        cells = [scene.cells(inputs, *own) for own in zip(runs, fields, strict=True)]
        for mapped, own in zip(fields, cells, strict=True):
            mapped -= scene.first_guess(own)
        fields *= self.map_weight - 1
        self.add_answers(fields, cells, context, [()] * quick)
        fields = fields.reshape(len(runs), *shape_of(scene.box), -1)
        return Corrections(scene.box, scene.temporal * scene.unit, fields)

    def add_answers(
        self,
        fields: Annotated[np.ndarray, "run z y x time_mode"],
        cells: Sequence[Annotated[np.ndarray, "z y x channel"]],
        context: np.ndarray,
        views: Sequence[Sequence[tuple[int, ...]]] = (),
    ) -> None:
        """Add the network's outputs, averaged over these sequences of symmetries or the usual."""
        import torch  # not at the top: only a model with a corrector needs it

        from partwise.surrogate.unet import UNet, lattice_of, on_lattice

        scene, shape = self.scene, self.scene.shape
        layers = {name: (torch.tensor(w), torch.tensor(b)) for name, (w, b) in self.layers.items()}
        views = views or self._views(_VIEWS if lattice_of(shape) == shape else 1)
        factors, fixed = scene.spectrum * self.weight / len(views), on_lattice(scene.fixed[None])[0]
        count = max(1, _PASSED_CELLS // 4 // math.prod(shape))
        for start in range(0, len(fields), count):
            runs = slice(start, start + count)
            own = np.stack(cells[runs])

            def read(window: Window, own: np.ndarray = own) -> torch.Tensor:
                return torch.from_numpy(beside(own[:, *window], scene.fixed[window]))

            coarse = torch.from_numpy(beside(on_lattice(own), fixed))
            for turns in views:
                network = UNet(layers, shape, turns)
                whole = network.whole(coarse, torch.tensor(context[runs]))
                for window in tiles(everything(shape), _PASSED_CELLS, (32, 32, 32)):
                    found = network.part(whole, read, window).numpy()
                    fields[runs, *window] += found * (scene.scale[window] * factors)

    def _views(self, count: int) -> list[tuple[tuple[int, ...], ...]]:
        """Each symmetry is in half of them."""
        views = (
            tuple(s for n, s in enumerate(self.symmetries) if (view & (n % 3 + 1)).bit_count() % 2)
            for view in range(count)
        )
        return list(dict.fromkeys(views))


def beside(own: Annotated[np.ndarray, "run z y x channel"], fixed: np.ndarray) -> np.ndarray:
    """The network's inputs: the runs' own channels, and then those that all share."""
    return np.concatenate([own, np.broadcast_to(fixed, (len(own), *fixed.shape))], axis=-1)
