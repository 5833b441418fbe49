"""All that a training has changed so far, as plain arrays for a checkpoint."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class State:
    """Tensors and arrays are restored in place, since a CUDA graph holds their addresses."""

    tensors: Sequence[Tensor]
    carried: Sequence[np.ndarray]
    seconds: list[float] = field(default_factory=list)
    losses: dict[str, list[np.ndarray]] = field(default_factory=dict)

    @property
    def diverged(self) -> bool:
        return bool(self.losses) and not np.isfinite(self.losses["training"][-1]).any()

    def record(self, seconds: float, losses: Mapping[str, np.ndarray]) -> None:
        self.seconds.append(seconds)
        for name, values in losses.items():
            self.losses.setdefault(name, []).append(values)

    def arrays(self) -> dict[str, np.ndarray]:
        generator = (torch.cuda if self.tensors[0].is_cuda else torch).get_rng_state()
        return {
            "generator": generator.numpy(),
            "seconds": np.array(self.seconds),
            **{f"tensor-{n}": tensor.cpu().numpy() for n, tensor in enumerate(self.tensors)},
            **{f"carried-{n}": array for n, array in enumerate(self.carried)},
            **{f"loss-{name}": np.array(own) for name, own in self.losses.items()},
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        generator = torch.tensor(arrays["generator"])
        (torch.cuda if self.tensors[0].is_cuda else torch).set_rng_state(generator)
        self.seconds[:] = arrays["seconds"]
        for n, tensor in enumerate(self.tensors):
            tensor.copy_(torch.from_numpy(arrays[f"tensor-{n}"]))
        for n, array in enumerate(self.carried):
            array[...] = arrays[f"carried-{n}"]
        for name, own in arrays.items():
            if name.startswith("loss-"):
                self.losses[name.removeprefix("loss-")] = list(own)
