"""The compiled loops of `PairwiseSVM`: sequential minimal optimisation, and the vote."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

_TOLERANCE = 1e-3
_FLATTEST = 1e-12
_ROW_BITS = 2**20 - 1
_VOTERS = 16


@njit(cache=True, error_model="numpy")
def solve_pairs(kernel: NDArray, ends: NDArray, C: float, most_steps: int) -> tuple[NDArray, NDArray]:
    classes, most = len(ends) - 1, 2 * (ends[1:] - ends[:-1]).max()
    alphas, offsets = np.zeros((len(kernel), classes)), np.zeros((classes, classes))
    most = min(most, len(kernel))
    block, work = np.empty((most, most), np.float32), np.empty((7, most))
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
    our_start: int,
    their_shift: int,
    split: int,
    size: int,
    C: float,
    most_steps: int,
    block: NDArray,
    work: NDArray,
) -> float:
    """Sequential minimal optimisation. Leaves the multipliers times their labels in `work[0]`; returns the offset."""
    signed, gaps, diagonal, is_loaded = work[0], work[1], work[2], work[3]
    may_rise, may_fall, scores, keys = work[4], work[5], work[6], work[6].view(np.int64)

    def place(t: int) -> int:
        return t + (our_start if t < split else their_shift)

    def load(t: int) -> None:
        if not is_loaded[t]:
            is_loaded[t], row = True, place(t)
            for u in range(split):
                block[t, u] = kernel[row, np.uint64(u + our_start)]
            for u in range(size - split):
                block[t, np.uint64(u + split)] = kernel[row, np.uint64(u + split + their_shift)]

    def best_score() -> int:
        # Positive floats order as their bits do, and a maximum of integers vectorises. The low bits carry the row.
        key = 0
        for t in range(size):
            key = max(key, keys[t] & ~_ROW_BITS | t)
        return key & _ROW_BITS

    def move(t: int, value: float) -> None:
        signed[t], may_rise[t], may_fall[t] = value, value < C * (t < split), value > -C * (t >= split)

    # A gap is a row's label less its decision value.
    for t in range(size):
        gaps[t], diagonal[t], is_loaded[t] = 1.0 if t < split else -1.0, kernel[place(t), place(t)], False
        move(t, 0.0)
    highest = lowest = -1.0
    for _ in range(most_steps):
        # The best row to raise is never below the last one lowered, so its score is positive.
        base = lowest - 1
        for t in range(size):
            scores[t] = (gaps[t] - base) * may_rise[t]
        up = best_score()
        highest, unsolved = gaps[up], 0
        load(up)
        for t in range(size):
            slope = (highest - gaps[t]) * may_fall[t]
            scores[t] = slope * abs(slope) / max(diagonal[up] + diagonal[t] - 2 * block[up, t], _FLATTEST)
            unsolved += slope >= _TOLERANCE
        if not unsolved:
            break
        down = best_score()
        load(down)
        ceiling, floor = C * (up < split), -C * (down >= split)
        curvature = max(diagonal[up] + diagonal[down] - 2 * block[up, down], _FLATTEST)
        step = min((highest - gaps[down]) / curvature, ceiling - signed[up], signed[down] - floor)
        move(up, ceiling if step == ceiling - signed[up] else signed[up] + step)
        move(down, floor if step == signed[down] - floor else signed[down] - step)
        for t in range(size):
            gaps[t] -= step * (np.float64(block[up, t]) - block[down, t])
        lowest = gaps[down]
    lowest = np.inf
    for t in range(size):
        lowest = min(lowest, gaps[t]) if may_fall[t] else lowest
    return (highest + lowest) / 2


@njit(cache=True, error_model="numpy")
def vote(kernel: NDArray, ends: NDArray, alphas: NDArray, offsets: NDArray) -> NDArray:
    classes, winners = len(ends) - 1, np.empty(len(kernel), np.intp)
    likeness, pulls = np.zeros((kernel.shape[1], _VOTERS)), np.empty((classes, classes, _VOTERS))
    for start in range(0, len(kernel), _VOTERS):
        count, votes = min(_VOTERS, len(kernel) - start), np.zeros((classes, _VOTERS), np.int64)
        for row in range(kernel.shape[1]):
            for new in range(count):
                likeness[row, new] = kernel[start + new, row]
        for code in range(classes):
            np.dot(alphas[ends[code] : ends[code + 1]].T, likeness[ends[code] : ends[code + 1]], pulls[code])
        for first in range(classes):
            for second in range(first + 1, classes):
                offset = offsets[first, second]
                for new in range(_VOTERS):
                    wins = pulls[first, second, new] - pulls[second, first, new] + offset > 0
                    votes[first, new] += wins
                    votes[second, new] += 1 - wins
        for new in range(count):
            winners[start + new] = votes[:, new].argmax()
    return winners
