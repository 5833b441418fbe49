"""One KLE over parts that each have their own SVD: the steps of Eq 8, or the fields of Eq 21.

The Gram matrix of the whole is the sum of the parts', so their scores, side by side, have the
same SVD as the data. The data is not needed again.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from partwise.kle.spectrum import principal_axes


def joint_kle(
    scores: Sequence[Annotated[np.ndarray, "run part_mode"]],
    duals: Sequence[Annotated[np.ndarray, "train part_mode"]],
    most: int,
) -> tuple[Annotated[np.ndarray, "run mode"], Annotated[np.ndarray, "part train mode"]]:
    """The runs' scores in the joint modes, and each part's share of those modes as duals."""
    whole = np.concatenate(scores, axis=1)
    axes = principal_axes(whole[: len(duals[0])], most)
    shares = np.split(axes, np.cumsum([part.shape[1] for part in scores])[:-1])
    return whole @ axes, np.array([part @ share for part, share in zip(duals, shares, strict=True)])
