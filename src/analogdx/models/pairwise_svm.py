"""One-against-one SVMs on a kernel matrix, for the hundreds of fits that a search makes.

It solves libsvm's problem to libsvm's tolerance (Fan, Chen and Lin, 2005), several times faster: it reads the
kernel in place, and costs little for each pair of classes, of which a hundred classes have five thousand.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

# Two classes that overlap can take minutes, at a penalty that no search would keep.
MOST_ITERATIONS = 100_000
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class PairwiseSVM:
    """Its training rows are sorted by class, and class c has those from `ends[c]` to `ends[c + 1]`."""

    ends: NDArray[np.int64]
    alphas: NDArray[np.float64]
    """Rows × classes: each row's multiplier against each other class."""
    offsets: NDArray[np.float64]

    @classmethod
    def fit(cls, kernel: NDArray[np.float32], ends: NDArray[np.int64], C: float) -> Self:
        from analogdx.models.smo import solve_pairs  # numba takes half a second to load

        if not C > 0:
            raise ValueError(f"C must be positive, not {C}")
        return cls(ends, *solve_pairs(kernel, ends, float(C), MOST_ITERATIONS))

    def predict(self, kernel: NDArray[np.float32]) -> NDArray[np.intp]:
        """From new rows × training rows."""
        from analogdx.models.smo import vote

        return vote(kernel, self.ends, self.alphas, self.offsets)

    def pair_products(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """For every two of these rows, the product of their signed multipliers, summed over the pairs of classes."""
        alphas, bounds = self.alphas[rows], np.searchsorted(rows, self.ends)
        codes, against = np.searchsorted(self.ends, rows, side="right") - 1, np.ascontiguousarray(-alphas.T)
        products = alphas.take(codes, axis=1)
        for code, own in enumerate(map(slice, bounds, bounds[1:])):
            products[own] *= against[code]
            products[own, own] = alphas[own] @ alphas[own].T
        return products


def sort_by_class(codes: NDArray) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """The order of the rows, and the `ends` of the classes in it."""
    return np.argsort(codes, kind="stable"), np.append(0, np.cumsum(np.bincount(codes)))


def squared_distances(rows: NDArray, columns: NDArray) -> NDArray[np.float32]:
    """In single precision, like libsvm's own store of the kernel. Only the product is taken in double."""
    ones = np.ones(max(len(rows), len(columns)))
    left = np.column_stack([-2 * rows, np.square(rows).sum(axis=1), ones[: len(rows)]])
    right = np.column_stack([columns, ones[: len(columns)], np.square(columns).sum(axis=1)])
    distances = np.empty((len(rows), len(columns)), np.float32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        distances[start : start + _ROWS_AT_ONCE] = left[start : start + _ROWS_AT_ONCE] @ right.T
    return distances


def rbf(distances: NDArray[np.float32], gamma: float, out: NDArray[np.float32]) -> NDArray[np.float32]:
    # Beyond the floor, exp would crawl through subnormal numbers.
    return np.exp(np.maximum(np.multiply(distances, np.float32(-gamma), out=out), -60, out=out), out=out)
