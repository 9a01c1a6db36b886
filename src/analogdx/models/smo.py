"""The compiled loops of `PairwiseSVM`: sequential minimal optimisation (SMO), and the vote.

SMO works on the signed multipliers a = α·y and the residuals r = y − Ka. Each step raises one multiplier a[i] and
lowers another a[j] by the same amount, which keeps their sum at zero. The two are chosen by the second-order rule
that libsvm uses. Of the rows that may rise, i has the largest residual. Of those that may fall, j gives the largest

    (r[i] − r[j])² / κ,    where r[j] < r[i] and κ = K[i, i] + K[j, j] − 2·K[i, j].

The step is (r[i] − r[j]) / κ, cut short at the bounds on α. SMO stops when no r[i] − r[j] reaches the tolerance.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

_TOLERANCE = 1e-3
_LEAST_CURVATURE = 1e-12
_ROW_BITS = 2**20 - 1
_ROWS_AT_ONCE = 16


@njit(cache=True, error_model="numpy")
def solve_pairs(kernel: NDArray, ends: NDArray, C: float, most_steps: int) -> tuple[NDArray, NDArray]:
    """Solve the SVM of every pair of classes, and return the `alphas` and `offsets` of a `PairwiseSVM`."""
    classes = len(ends) - 1
    alphas, offsets = np.zeros((len(kernel), classes)), np.zeros((classes, classes))
    most_rows = min(2 * (ends[1:] - ends[:-1]).max(), len(kernel))
    block = np.empty((most_rows, most_rows), np.float32)
    work = np.empty((7, most_rows))
    for first in range(classes):
        for second in range(first + 1, classes):
            split = ends[first + 1] - ends[first]
            size = split + ends[second + 1] - ends[second]
            offsets[first, second] = _solve_pair(
                kernel, ends[first], ends[second] - split, split, size, C, most_steps, block, work
            )
            for t in range(split):
                alphas[ends[first] + t, second] = work[0, t]
            for t in range(split, size):
                alphas[ends[second] + t - split, first] = -work[0, t]
    return alphas, offsets


@njit(cache=True, error_model="numpy", fastmath={"contract"})
def _solve_pair(
    kernel: NDArray,
    first_start: int,
    second_shift: int,
    split: int,
    size: int,
    C: float,
    most_steps: int,
    block: NDArray,
    work: NDArray,
) -> float:
    """Solve the SVM of one pair of classes. Leave the signed multipliers in `work[0]`, and return the offset.

    The pair has `size` rows, of which the first `split` are of the first class. Its row t is the kernel's row
    t + `first_start` in the first class, and t + `second_shift` in the second. `block` caches the pair's part of the
    kernel, each row of which is copied when it is first needed.
    """
    signed, residuals, diagonal, is_loaded = work[0], work[1], work[2], work[3]
    may_rise, may_fall, scores, keys = work[4], work[5], work[6], work[6].view(np.int64)

    def kernel_row(t: int) -> int:
        return t + (first_start if t < split else second_shift)

    def load(t: int) -> None:
        if not is_loaded[t]:
            is_loaded[t] = True
            row = kernel_row(t)
            # Unsigned indices spare numba its check for negative ones.
            for u in range(split):
                block[t, u] = kernel[row, np.uint64(u + first_start)]
            for u in range(size - split):
                block[t, np.uint64(u + split)] = kernel[row, np.uint64(u + split + second_shift)]

    def best_score() -> int:
        # Positive floats order as their bits do, and a maximum of integers vectorises. The low bits carry the row.
        key = 0
        for t in range(size):
            key = max(key, keys[t] & ~_ROW_BITS | t)
        return key & _ROW_BITS

    def move(t: int, value: float) -> None:
        signed[t] = value
        may_rise[t] = value < C * (t < split)
        may_fall[t] = value > -C * (t >= split)

    for t in range(size):
        residuals[t] = 1.0 if t < split else -1.0
        diagonal[t] = kernel[kernel_row(t), kernel_row(t)]
        is_loaded[t] = False
        move(t, 0.0)
    highest = lowest = -1.0
    for _ in range(most_steps):
        # The best row to raise is never below the last one lowered, so its score is positive.
        base = lowest - 1
        for t in range(size):
            scores[t] = (residuals[t] - base) * may_rise[t]
        up = best_score()
        highest = residuals[up]
        violations = 0
        load(up)
        for t in range(size):
            slope = (highest - residuals[t]) * may_fall[t]
            scores[t] = slope * abs(slope) / max(diagonal[up] + diagonal[t] - 2 * block[up, t], _LEAST_CURVATURE)
            violations += slope >= _TOLERANCE
        if not violations:
            break
        down = best_score()
        load(down)
        ceiling, floor = C * (up < split), -C * (down >= split)
        curvature = max(diagonal[up] + diagonal[down] - 2 * block[up, down], _LEAST_CURVATURE)
        step = min((highest - residuals[down]) / curvature, ceiling - signed[up], signed[down] - floor)
        move(up, ceiling if step == ceiling - signed[up] else signed[up] + step)
        move(down, floor if step == signed[down] - floor else signed[down] - step)
        for t in range(size):
            residuals[t] -= step * (np.float64(block[up, t]) - block[down, t])
        lowest = residuals[down]
    lowest = np.inf
    for t in range(size):
        lowest = min(lowest, residuals[t]) if may_fall[t] else lowest
    return (highest + lowest) / 2


@njit(cache=True, error_model="numpy")
def vote(kernel: NDArray, ends: NDArray, alphas: NDArray, offsets: NDArray) -> NDArray:
    """Return the class with the most votes for each new row. `kernel` is new rows × training rows."""
    classes = len(ends) - 1
    winners = np.empty(len(kernel), np.intp)
    # The new rows of a batch lie along the last axis, so that the loops over them vectorise.
    columns = np.zeros((kernel.shape[1], _ROWS_AT_ONCE))
    sums = np.empty((classes, classes, _ROWS_AT_ONCE))
    for start in range(0, len(kernel), _ROWS_AT_ONCE):
        count = min(_ROWS_AT_ONCE, len(kernel) - start)
        votes = np.zeros((classes, _ROWS_AT_ONCE), np.int64)
        for row in range(kernel.shape[1]):
            for new in range(count):
                columns[row, new] = kernel[start + new, row]
        for code in range(classes):
            np.dot(alphas[ends[code] : ends[code + 1]].T, columns[ends[code] : ends[code + 1]], sums[code])
        for first in range(classes):
            for second in range(first + 1, classes):
                offset = offsets[first, second]
                for new in range(_ROWS_AT_ONCE):
                    wins = sums[first, second, new] - sums[second, first, new] + offset > 0
                    votes[first, new] += wins
                    votes[second, new] += 1 - wins
        for new in range(count):
            winners[start + new] = votes[:, new].argmax()
    return winners
