"""The smallest deviation of each part that a pass or fail test detects."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.circuit.parameters import value_of
from analogdx.evaluation.scores import CONFIDENCE, Estimate
from analogdx.simulation.budget import Budget, charges
from analogdx.simulation.simulator import Simulator
from analogdx.testability.boards import drifting_parts, respond_moved
from analogdx.testability.results import DetectionLimit

DETECTED = 0.9
_BUDGET_SHARE, _FEWEST_MOVES, _MOST_MOVES = 0.1, 12, 300
# Of the logarithm of a part's value: from 0.1% to tenfold.
_SMALLEST_MOVE, _LARGEST_MOVE = 1e-3, math.log(10)
_GRID = np.geomspace(_SMALLEST_MOVE, 2 * _LARGEST_MOVE, 600)
# How gradually the alarm sets in, beside the move that it takes; and how often it defies the curve.
_SOFTNESSES, _STRAY = np.geomspace(0.02, 0.35, 8), 0.01


def find_detection_limits(
    simulator: Simulator, sounds: Callable[[NDArray, NDArray], NDArray[np.bool_]], budget: Budget
) -> list[DetectionLimit]:
    """Each part is moved over the whole range, and then about where the alarm sets in. The other parts vary.

    `sounds` takes true responses and their ids.
    """
    testbench = simulator.testbench
    parts = list(dict.fromkeys([*map(value_of, testbench.deck.passives), *drifting_parts(testbench.faults)]))
    if not parts:
        return []
    signs = np.tile([1, -1], len(parts))
    count = budget.seconds * _BUDGET_SHARE / charges(simulator)[0] / (2 * len(signs))
    count = int(np.clip(count, _FEWEST_MOVES, _MOST_MOVES))
    tallies, ranges = np.zeros((2, len(signs), len(_GRID))), np.tile([_SMALLEST_MOVE, _LARGEST_MOVE], (len(signs), 1))
    for stream in ("wide moves", "near moves"):
        places = _GRID.searchsorted(np.geomspace(ranges[:, 0], ranges[:, 1], count, axis=1)).ravel()
        curves = np.repeat(np.arange(len(signs)), count)
        boards = testbench.draw(HEALTHY, len(curves), simulator.seed, stream)
        moved, logs = [parts[curve // 2] for curve in curves], signs[curves] * _GRID[places]
        traces, measured = respond_moved(simulator, boards, moved, logs, "smallest deviations")
        budget.charge(simulator, [len(boards)])
        alarms = sounds(traces[measured], boards.ids[measured]).astype(np.intp)
        np.add.at(tallies, (alarms, curves[measured], places[measured]), 1)
        moves = _onsets(*tallies)
        ranges = (np.minimum(moves[:, :1], _LARGEST_MOVE) * [0.6, 1.5]).clip(_SMALLEST_MOVE, _LARGEST_MOVE)
    found = [
        Estimate(*np.abs(np.expm1(sign * each)).tolist()) if each[0] <= _LARGEST_MOVE else None
        for sign, each in zip(signs, moves, strict=True)
    ]
    return [DetectionLimit(part.name, *found[2 * index : 2 * index + 2]) for index, part in enumerate(parts)]


def _onsets(silences: NDArray, alarms: NDArray) -> NDArray[np.float64]:
    """For each curve: the move that is `DETECTED`, and its interval, from the likelihood of a probit on a grid."""
    likelihoods = []
    for softness in _SOFTNESSES:
        chances = _STRAY + (1 - 2 * _STRAY) * ndtr((_GRID[:, None] / _GRID - 1) / softness + ndtri(DETECTED))
        likelihoods.append(alarms @ np.log(chances) + silences @ np.log1p(-chances))
    weights = np.exp(likelihoods - np.max(likelihoods, axis=(0, 2), keepdims=True)).sum(axis=0).cumsum(axis=1)
    shares = np.array([0.5, (1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return np.array([_GRID[each.searchsorted(shares * each[-1])] for each in weights])
