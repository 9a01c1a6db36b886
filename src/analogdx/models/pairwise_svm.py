"""One-against-one support vector machines on a kernel matrix, for the hundreds of fits that a search makes.

For each pair of classes, with labels y = ±1, the multipliers α solve the dual problem

    maximise Σ α[i] − ½ Σ α[i] α[j] y[i] y[j] K[i, j],    subject to 0 ≤ α ≤ C and Σ α[i] y[i] = 0.

A new row x has the decision value Σ α[i] y[i] K(x, x[i]) + b. Each pair casts one vote by the sign of that value,
and the first class with the most votes wins.

This is libsvm's problem, solved to libsvm's tolerance. It exists for speed alone, and `benchmarks/svm.py` compares it
with libsvm on the same precomputed kernel.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

# Without a limit, two classes that overlap can take minutes at a C so large that no search would choose it.
MOST_ITERATIONS = 100_000
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class PairwiseSVM:
    """The fitted SVMs of all pairs of classes, on training rows that are sorted by class."""

    ends: NDArray[np.int64]
    """The boundaries of the classes: class c has the rows from `ends[c]` up to `ends[c + 1]`."""
    alphas: NDArray[np.float64]
    """A matrix of rows × classes, with each row's multiplier α in its SVM against each other class."""
    offsets: NDArray[np.float64]
    """A matrix of classes × classes, whose upper triangle has the offset b of each pair."""

    @classmethod
    def fit(cls, kernel: NDArray[np.float32], ends: NDArray[np.int64], C: float) -> Self:
        """Return the SVMs for the kernel matrix of the training rows, whose classes are bounded by `ends`."""
        from analogdx.models.smo import solve_pairs  # numba takes half a second to load

        if not C > 0:
            raise ValueError(f"C must be positive, not {C}")
        return cls(ends, *solve_pairs(kernel, ends, float(C), MOST_ITERATIONS))

    def predict(self, kernel: NDArray[np.float32]) -> NDArray[np.intp]:
        """Return the class number that wins the vote for each new row. `kernel` is new rows × training rows."""
        from analogdx.models.smo import vote

        return vote(kernel, self.ends, self.alphas, self.offsets)

    def pair_margins(self, kernel: NDArray[np.float32]) -> NDArray[np.float64]:
        """Return new rows × pairs of decision values, each positive for the first class of its pair.

        `kernel` is new rows × training rows. The pairs come in libsvm's order: (0, 1), (0, 2), …, (1, 2), ….
        """
        sums = np.stack([kernel[:, start:stop] @ self.alphas[start:stop] for start, stop in pairwise(self.ends)], 1)
        first, second = np.triu_indices(len(self.offsets), 1)
        return sums[:, first, second] - sums[:, second, first] + self.offsets[first, second]

    def pair_products(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return α[i] α[j] y[i] y[j] for every two of these sorted training rows, summed over the pairs of classes."""
        alphas = self.alphas[rows]
        bounds = np.searchsorted(rows, self.ends)
        codes = np.searchsorted(self.ends, rows, side="right") - 1
        # Rows of different classes meet in one pair, with opposite signs. Rows of one class meet in all its pairs.
        against = np.ascontiguousarray(-alphas.T)
        products = alphas.take(codes, axis=1)
        for code, own in enumerate(map(slice, bounds, bounds[1:])):
            products[own] *= against[code]
            products[own, own] = alphas[own] @ alphas[own].T
        return products


def class_scores(pair_margins: NDArray, winners: NDArray, n_classes: int) -> NDArray[np.float64]:
    """Return a decision function, in scikit-learn's shape, from the decision values of all pairs of classes.

    `pair_margins` is as `PairwiseSVM.pair_margins` returns it, and `winners` has each row's predicted class.
    With two classes the result is the one decision value, positive for the second class. Otherwise a class scores its
    votes, plus its summed decision values squeezed into (−1/3, 1/3). The predicted class gets one more vote, so that
    it has the highest score even where the vote was tied.
    """
    if n_classes == 2:
        return -pair_margins[:, 0]
    first, second = np.triu_indices(n_classes, 1)
    scores = np.empty((len(winners), n_classes))
    for code in range(n_classes):
        margins = np.hstack([pair_margins[:, first == code], -pair_margins[:, second == code]])
        total = margins.sum(axis=1)
        scores[:, code] = np.sum(margins > 0, axis=1) + (winners == code) + total / (3 * (np.abs(total) + 1))
    return scores


def sort_by_class(codes: NDArray) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """Return the order that sorts rows by their class numbers, and the `ends` of the classes in that order."""
    return np.argsort(codes, kind="stable"), np.append(0, np.cumsum(np.bincount(codes)))


def squared_distances(rows: NDArray, columns: NDArray) -> NDArray[np.float32]:
    """Return the squared Euclidean distance from each of `rows` to each of `columns`.

    One matrix product in double precision gives |x|² − 2x·x' + |x'|². The result is stored in single precision, as
    libsvm stores its kernel.
    """
    ones = np.ones(max(len(rows), len(columns)))
    left = np.column_stack([-2 * rows, np.square(rows).sum(axis=1), ones[: len(rows)]])
    right = np.column_stack([columns, ones[: len(columns)], np.square(columns).sum(axis=1)])
    distances = np.empty((len(rows), len(columns)), np.float32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        distances[start : start + _ROWS_AT_ONCE] = left[start : start + _ROWS_AT_ONCE] @ right.T
    return distances


def rbf(distances: NDArray[np.float32], gamma: float, out: NDArray[np.float32]) -> NDArray[np.float32]:
    """Write the Gaussian kernel exp(−gamma · distances) into `out` and return it. The distances are squared ones."""
    # The exponent has a floor because subnormal results are very slow to compute.
    return np.exp(np.maximum(np.multiply(distances, np.float32(-gamma), out=out), -60, out=out), out=out)
