"""The parts whose effects on the probes cannot be told apart, whatever the listed sizes of their faults.

One part is moved by half its value, and the other is set to imitate it as well as it can. If what is left
drowns in noise and tolerances, the two are a group. All of it is simulated, so nothing need be linear.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.faults.fault import HEALTHY, Fault
from analogdx.circuit.parameters import Parameter
from analogdx.inference.ambiguity_groups import TOLD_APART
from analogdx.measurement.adc import Channel
from analogdx.simulation.simulator import Simulator
from analogdx.testability.boards import drifting_parts, respond_moved

_MOVE, _NUDGE, _FARTHEST = math.log(1.5), 0.05, math.log(30)
# In standard deviations: two Gaussian classes this far apart are told apart just so often.
_APART = 2 * NormalDist().inv_cdf(TOLD_APART)
# What is left must also be small beside the fault itself, or a faint part would join any other.
_MOST_LEFT = 0.25
_WORTH_A_TRY, _NEWTON_STEPS = 0.85, 4


@dataclass(frozen=True)
class _Scatter:
    """Measures a change against the noise and the tolerances together."""

    axes: NDArray[np.float64]
    shrinks: NDArray[np.float64]

    @classmethod
    def of(cls, rows: NDArray) -> "_Scatter":
        rows = rows[np.isfinite(rows).all(axis=1)]
        if len(rows) < 2:
            return cls(np.zeros((0, rows.shape[1])), np.zeros(0))
        _, sizes, axes = np.linalg.svd((rows - rows.mean(axis=0)) / math.sqrt(len(rows) - 1), full_matrices=False)
        return cls(axes, 1 - 1 / np.sqrt(1 + sizes**2))

    def whiten(self, changes: NDArray) -> NDArray[np.float64]:
        return changes - (changes @ self.axes.T * self.shrinks) @ self.axes


@dataclass(frozen=True)
class _Bench:
    simulator: Simulator
    channels: Sequence[Channel]

    def nominal(self, parts: Sequence[Parameter], logs: NDArray) -> NDArray[np.float64]:
        """A row of samples in units of noise for each part, moved alone. NaN where that gives no measurement."""
        boards = self.simulator.testbench.population.typical(HEALTHY).take([0] * len(parts))
        return self.rows(*respond_moved(self.simulator, boards, parts, logs))

    def scatters(self, parts: Sequence[Parameter], logs: NDArray) -> list[_Scatter]:
        """Of boards on which each part is moved in turn."""
        testbench = self.simulator.testbench
        count = max(3 * len(testbench.population.variations), 24)
        boards = testbench.draw(HEALTHY, count, self.simulator.seed, "imitation").take(list(range(count)) * len(parts))
        moved = [part for part in parts for _ in range(count)]
        traces, measured = respond_moved(self.simulator, boards, moved, np.repeat(logs, count))
        for index, channel in enumerate(self.channels):
            traces[:, index] = channel.amplify(traces[:, index], boards.ids)
        return [_Scatter.of(rows) for rows in np.split(self.rows(traces, measured), len(parts))]

    def rows(self, traces: NDArray, measured: NDArray) -> NDArray[np.float64]:
        seen = [traces[:, index].clip(each.low, each.high) / each.scatter for index, each in enumerate(self.channels)]
        return np.where(measured[:, None], np.hstack(seen), np.nan)


def find_part_groups(
    simulator: Simulator, channels: Sequence[Channel], healthy: NDArray, fault_groups: NDArray[np.intp]
) -> list[list[str]]:
    """Of the parts in the fault list. `healthy` holds some healthy boards' runs × probes × samples."""
    faults = simulator.testbench.faults
    pairs = _imitating_pairs(_Bench(simulator, channels), drifting_parts(faults), healthy)
    alike = {frozenset(pair) for pair in (*pairs, *_pairs_of_like_breaks(faults, fault_groups))}
    groups: list[list[str]] = []
    for name in sorted({name for pair in alike for name in pair}):
        fitting = (group for group in groups if all(frozenset((name, other)) in alike for other in group))
        if (group := next(fitting, None)) is None:
            groups.append([name])
        else:
            group.append(name)
    return [group for group in groups if len(group) > 1]


def _imitating_pairs(bench: _Bench, parts: list[Parameter], healthy: NDArray) -> list[tuple[str, str]]:
    if len(parts) < 2:
        return []
    rows = bench.nominal([*parts, *parts, parts[0]], np.repeat([_NUDGE, -_NUDGE, 0], [len(parts), len(parts), 1]))
    usual = _Scatter.of(bench.rows(healthy, np.ones(len(healthy), bool)))
    slopes = usual.whiten(np.nan_to_num(rows[: len(parts)] - rows[len(parts) : -1]) / (2 * _NUDGE))
    products = slopes @ slopes.T
    sizes = np.sqrt(np.diag(products))
    # The weaker part is the one that moves, since the stronger can always follow it.
    tries = [
        (weak, strong, move)
        for weak, strong in combinations(np.argsort(sizes, kind="stable").tolist(), 2)
        if sizes[weak] * _MOVE > _APART / 2 and abs(products[weak, strong]) > _WORTH_A_TRY * sizes[weak] * sizes[strong]
        for move in (_MOVE, -_MOVE)
    ]
    if not tries:
        return []
    moves = list(dict.fromkeys((weak, move) for weak, _, move in tries))
    moved = [parts[weak] for weak, _ in moves], np.array([move for _, move in moves])
    places = [moves.index((weak, move)) for weak, _, move in tries]
    targets, scatters = bench.nominal(*moved)[places], list(map(bench.scatters(*moved).__getitem__, places))

    first_guesses = np.array([move * products[weak, strong] / sizes[strong] ** 2 for weak, strong, move in tries])
    left = _least_misfits(bench, [parts[strong] for _, strong, _ in tries], first_guesses, targets, scatters)
    effects = np.linalg.norm(usual.whiten(targets - rows[-1]), axis=1)
    verdicts: dict[tuple[str, str], list[bool]] = {}
    for (weak, strong, _), effect, misfit in zip(tries, effects, left, strict=True):
        if effect > _APART:  # else it hides or gives no measurement, and says nothing of the pair
            limit = min(_APART, _MOST_LEFT * min(effect, sizes[weak] * _MOVE))
            verdicts.setdefault((parts[weak].name, parts[strong].name), []).append(misfit < limit)
    return [pair for pair, found in verdicts.items() if all(found)]


def _least_misfits(
    bench: _Bench, parts: list[Parameter], logs: NDArray, targets: NDArray, scatters: list[_Scatter]
) -> NDArray[np.float64]:
    """How near each part comes to its target, by the Gauss-Newton method."""
    misfits = np.full(len(parts), np.inf)
    for _ in range(_NEWTON_STEPS):
        here, beside = np.split(bench.nominal([*parts, *parts], np.concatenate([logs, logs + _NUDGE / 2])), 2)
        for index, scatter in enumerate(scatters):
            gap, slope = scatter.whiten(np.array([targets[index], beside[index]]) - here[index])
            if np.isfinite(gap + slope).all() and slope.any():
                share = np.clip(gap @ slope / (slope @ slope), -20, 20)
                # The straight line holds only for the last, small step.
                misfits[index] = min(misfits[index], np.linalg.norm(gap - np.clip(share, -1, 1) * slope))
                logs[index] = np.clip(logs[index] + share * _NUDGE / 2, -_FARTHEST, _FARTHEST)
    return misfits


def _pairs_of_like_breaks(faults: Sequence[Fault], fault_groups: NDArray[np.intp]) -> list[tuple[str, str]]:
    """Among parts that only open, short or leak: those whose visible faults all fall in the same groups."""
    drifting, groups_of = {part.name for part in drifting_parts(faults)}, dict[str, set[int]]()
    for fault, group in zip(faults, fault_groups.tolist(), strict=True):
        if len(fault.changes) == 1 and group and fault.changes[0].target not in drifting:
            groups_of.setdefault(fault.changes[0].target, set()).add(group)
    return [(one, other) for one, other in combinations(groups_of, 2) if groups_of[one] == groups_of[other]]
