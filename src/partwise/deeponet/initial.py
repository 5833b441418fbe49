"""The shapes of the branch and the trunk, and their first parameters."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from partwise.deeponet.encoding import is_image
from partwise.deeponet.objective import Networks
from partwise.deeponet.recipe import Recipe, Request
from partwise.surrogate.branch import Branch, Stem
from partwise.surrogate.trunk import Trunk
from partwise.training.layers import KERNEL
from partwise.training.schedule import dense_layers

_FILTERS = (40, 60, 100)  # Table 2


def initial_networks(
    encoded: Sequence[np.ndarray],
    from_kles: bool,
    trunk_features: int,
    request: Request,
    recipe: Recipe,
    repeats: int,
    rng: np.random.Generator,
) -> Networks:
    """Networks for these encoded inputs of the training runs. Scalars share a stem."""
    network, training, width, latent = (
        request.network,
        request.training,
        recipe.width,
        recipe.latent,
    )

    def layers(*sizes: int) -> tuple[np.ndarray, ...]:
        return tuple(dense_layers(sizes, repeats, rng))

    scalars = [n for n, values in enumerate(encoded) if values[0].size == 1]
    sources = [[n] for n in range(len(encoded)) if n not in scalars] + [scalars] * bool(scalars)
    multiplied = network.merge == "product" and len(sources) > 1
    hidden, stems = [width] * recipe.depth, []
    for source in sources:
        shape, size = encoded[source[0]].shape[1:], sum(encoded[n][0].size for n in source)
        linear = (np.zeros((repeats, size, latent)),) if training.linear else ()
        convolutions: tuple[np.ndarray, ...] = ()
        if is_image(shape) and network.branch != "dense":
            for channels, filters in itertools.pairwise((1, *_FILTERS)):
                convolutions += layers(channels * KERNEL**2, filters)
                shape = tuple((side - KERNEL + 1) // 2 for side in shape)
            size = math.prod(shape) * _FILTERS[-1]
        # Coefficients keep their modes' variances. The first weights suit an average of 1.
        scales = {str(n): 1 / _spread(encoded[n]) if from_kles else 1.0 for n in source}
        own = layers(size, *hidden, latent) if multiplied else layers(size, width)
        stems.append(Stem(scales, convolutions, own, linear))
    head = () if multiplied else layers(*hidden, latent)

    blocks = recipe.residual_blocks
    trunk = layers(trunk_features, *([width] * (1 + 2 * blocks) if blocks else hidden), latent)
    return Networks(
        Branch(tuple(stems), head, training.activation, {}),
        Trunk(trunk, training.activation, bool(blocks)),
    )


def _spread(values: np.ndarray) -> float:
    return math.sqrt(values.var(axis=0).mean()) or 1.0
