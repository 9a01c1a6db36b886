"""The classes that a measurement cannot tell apart."""

import numpy as np
from numpy.typing import NDArray

from analogdx.evaluation.scores import wilson_bounds
from analogdx.inference.verdicts import Verdicts

# Between two classes: halfway from guessing to certainty.
TOLD_APART = 0.75


def find_groups(verdicts: Verdicts) -> NDArray[np.intp]:
    """For each class, the first class of its group. Those that hide among healthy boards have 0.

    Two classes are merged only if their accuracy is below the limit beyond chance, and a group only takes a
    class that is so with every member. A chain of near neighbours would merge classes that can be told apart.
    """
    counts = np.maximum(verdicts.counts, 1)
    distances = np.nan_to_num(wilson_bounds(verdicts.pairwise(), 4 / (1 / counts + 1 / counts[:, None]))[1], nan=1.0)
    hidden = distances[0] < TOLD_APART
    hidden[0] = True
    groups = np.where(hidden, 0, np.arange(len(hidden)))
    distances[hidden] = distances[:, hidden] = 1.0
    np.fill_diagonal(distances, 1.0)
    while distances.min() < TOLD_APART:
        kept, merged = sorted(divmod(int(distances.argmin()), len(distances)))
        groups[groups == merged] = kept
        distances[kept] = distances[:, kept] = np.maximum(distances[kept], distances[merged])
        distances[merged] = distances[:, merged] = 1.0
    return groups


def members(groups: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Of each group that has more than one."""
    return [np.flatnonzero(groups == first) for first in np.flatnonzero(np.bincount(groups) > 1)]
