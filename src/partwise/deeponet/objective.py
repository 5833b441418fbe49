"""The loss on a batch of runs: at all points (Eq 5), or at sampled ones (Eq 7)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss, pad

from partwise.deeponet.blocks import Table
from partwise.deeponet.sampling import distinct
from partwise.surrogate.branch import Branch
from partwise.surrogate.trunk import Trunk
from partwise.training.operations import TORCH


@dataclass(frozen=True)
class Networks:
    branch: Branch
    trunk: Trunk

    @property
    def parameters(self) -> list[np.ndarray]:
        return [*self.branch.parameters, *self.trunk.layers]

    def holding(self, parameters: Sequence[np.ndarray | Tensor]) -> Networks:
        split = len(parameters) - len(self.trunk.layers)
        trunk = replace(self.trunk, layers=tuple(parameters[split:]))
        return Networks(self.branch.holding(parameters[:split]), trunk)


class Objective:
    """Holds a table on the device. Each member of the stack has runs and points of its own."""

    def __init__(
        self,
        inputs: Sequence[Annotated[np.ndarray, "run *values"]],
        table: Table,
        shares: Annotated[np.ndarray, "stratum"],
        device: torch.device,
        points: int | None = None,
        shared: bool = False,
        share_trunk: bool = True,
    ) -> None:
        """`points` are drawn in each stratum, for each run or `shared` by a batch. None is all."""
        self.inputs = [torch.as_tensor(x, device=device) for x in inputs]
        self.table = [torch.as_tensor(array, device=device) for array in vars(table).values()]
        self.shares = torch.tensor(shares, dtype=torch.float32, device=device)
        slots = len(table.factors) // len(shares)
        self.points = points if points and points < slots else None
        self.starts = torch.arange(len(shares), device=device)[:, None] * slots
        self.shared, self.share_trunk = shared, share_trunk

    def hold(self, table: Table) -> None:
        """Go on with another block, in the same memory, which a CUDA graph reads."""
        for tensor, array in zip(self.table, vars(table).values(), strict=True):
            tensor.copy_(torch.from_numpy(array))

    def trunk_points(self, batch: int) -> int:
        """At how many points each member's trunk is evaluated in a step."""
        size = len(self.table[1])
        drawn = size if self.points is None else self.points * len(self.starts)
        if not self.share_trunk:
            return batch * drawn
        return drawn if self.shared else min(batch * drawn, size)

    def __call__(
        self, networks: Networks, batch: Annotated[Tensor, "member batch"]
    ) -> Annotated[Tensor, "member"]:
        values, _, _, counts = self.table
        real = batch < len(values)  # the others fill up an epoch's last batch
        runs = batch * real
        coefficients = networks.branch.forward(TORCH, [_rows(x, runs) for x in self.inputs])
        if self.points is None:
            points, truth = None, _rows(values, runs)
        else:
            rows = (len(batch), 1 if self.shared else batch.shape[1])
            points = (distinct(counts, self.points, rows) + self.starts).flatten(2)
            truth = values.take(runs[..., None] * values.shape[1] + points)
            counts = counts.clamp(max=self.points)
        predicted = self._predicted(networks.trunk, coefficients, points)
        squares = mse_loss(predicted, truth, reduction="none")
        weights = real / real.sum(dim=1, keepdim=True)
        weights = weights[..., None] * (self.shares / counts.clamp(min=1))
        return (squares.unflatten(2, (len(counts), -1)).sum(dim=3) * weights).sum(dim=(1, 2))

    def _predicted(
        self,
        trunk: Trunk,
        coefficients: Annotated[Tensor, "member batch latent"],
        points: Annotated[Tensor, "member batch point"] | None,
    ) -> Annotated[Tensor, "member batch point"]:
        _, factors, features, _ = self.table
        members, batch, _ = coefficients.shape
        if self.share_trunk and self.trunk_points(batch) == len(factors):
            # Once at every point, and one product, is less work than at each run's own points.
            coefficients, functions = _factored(trunk, coefficients, features[None])
            everywhere = coefficients @ (functions * factors[:, None]).mT
            if points is None:
                return everywhere
            return everywhere.gather(2, points.expand(-1, batch, -1))
        if points is None:
            points = torch.arange(len(factors), device=factors.device).expand(members, 1, -1)
        if not self.share_trunk:
            points = points.expand(-1, batch, -1)
        coefficients, functions = _factored(trunk, coefficients, _rows(features, points.flatten(1)))
        if points.shape[1] == 1:
            return coefficients @ functions.mT * factors.take(points)
        own = functions.unflatten(1, (batch, -1))
        return torch.linalg.vecdot(own, coefficients[:, :, None]) * factors.take(points)


def _factored(trunk: Trunk, coefficients: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
    """Two factors of Eq 4. The trunk's last layer is applied to the runs if that is less work."""
    weights, biases = trunk.layers[-2:]
    if weights.shape[1] > weights.shape[2]:
        return coefficients, trunk.forward(TORCH, features)
    units = pad(trunk.hidden(TORCH, features), (0, 1), value=1)
    return coefficients @ torch.cat([weights, biases], dim=1).mT, units


def _rows(table: Tensor, numbers: Tensor) -> Tensor:
    return table.index_select(0, numbers.flatten()).unflatten(0, numbers.shape)
