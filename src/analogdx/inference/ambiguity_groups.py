"""Ambiguity groups: sets of classes, or of parts, that a measurement cannot tell apart.

Groups are formed by complete-linkage clustering, so every two members of a group are alike. A chain of near neighbours
would otherwise join classes that can be told apart.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from analogdx.evaluation.scores import wilson_bounds
from analogdx.inference.held_out import HeldOutScores

TOLD_APART = 0.75
"""The accuracy between two classes from which they count as told apart. It is halfway from guessing to certainty."""
ENOUGH_RUNS = 32
"""With fewer runs of a class, two classes that are alike often fail to be significantly so, and are counted apart."""


def cluster(accuracies: NDArray) -> NDArray[np.intp]:
    """Return the first member of each item's group, given the accuracy with which each two are told apart."""
    labels = fcluster(linkage(squareform(accuracies, checks=False), "complete"), TOLD_APART, "distance")
    return (labels[:, None] == labels).argmax(axis=1)


def find_groups(held_out: HeldOutScores) -> NDArray[np.intp]:
    """Return the first class of each class's group. A fault that cannot be told from healthy is in group 0.

    Two classes are alike only if the upper end of their accuracy's interval is low, so a few runs merge nothing.
    """
    counts = np.maximum(held_out.counts, 1)
    _, upper = wilson_bounds(held_out.pairwise_accuracy(), 4 / (1 / counts + 1 / counts[:, None]))
    accuracies = np.nan_to_num(upper, nan=1.0)
    is_hidden = accuracies[0] < TOLD_APART
    is_hidden[0] = True
    accuracies[is_hidden] = accuracies[:, is_hidden] = 1.0
    return np.where(is_hidden, 0, cluster(accuracies))


def members(groups: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Return the members of each group that has more than one."""
    return [np.flatnonzero(groups == first) for first in np.flatnonzero(np.bincount(groups) > 1)]
