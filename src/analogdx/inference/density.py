"""The interface of an estimate of each class's probability density, and what such estimates share."""

from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from analogdx.inference.projection import ProjectedRuns


class Density(Protocol):
    """An estimate of how each class's readings are distributed, made from simulated runs."""

    @classmethod
    def fit(cls, runs: ProjectedRuns) -> Self:
        """Estimate the density of every class that has runs, with the instrument's noise included."""

    def log_densities(self, readings: NDArray, class_count: int) -> NDArray[np.float64]:
        """Return readings × classes of log density, less a common constant. A class without runs gets −∞."""


def shortlist(scores: NDArray, margin: float, most: int) -> NDArray[np.bool_]:
    """Mark the columns of each row that deserve an exact score: the `most` best, if within `margin` of the best."""
    ranked = np.sort(scores, axis=1)
    return scores >= np.maximum(ranked[:, -1] - margin, ranked[:, -min(most, scores.shape[1])])[:, None]


def log_sum_by_class(scores: NDArray, classes: NDArray[np.intp], class_count: int) -> NDArray[np.float64]:
    """Return rows × classes of log Σ exp(score) over each class's columns. `classes` labels the columns, in order."""
    present, starts, sizes = np.unique(classes, return_index=True, return_counts=True)
    largest = np.maximum.reduceat(scores, starts, axis=1)
    sums = np.full((len(scores), class_count), -np.inf)
    sums[:, present] = largest + np.log(np.add.reduceat(np.exp(scores - largest.repeat(sizes, axis=1)), starts, axis=1))
    return sums
