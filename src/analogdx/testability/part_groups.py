"""Ambiguity groups of parts: those whose effects cannot be told apart, whatever the listed sizes of their faults.

The less sensitive part of a pair is moved by a factor of 1.5 each way, and the other is fitted to imitate it by the
Gauss-Newton method. What is left over is measured as a Mahalanobis distance, against the noise and the tolerances
together. The two are alike if that is small. Every step is simulated, so the circuit need not be linear.

The tolerances' covariance is that of boards with the part moved. Where the time does not allow simulating those, it is
that of healthy boards.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.faults.fault import HEALTHY, Fault
from analogdx.circuit.parameters import Parameter
from analogdx.diagnosis.run_counts import healthy_run_seconds, samples_of
from analogdx.inference.ambiguity_groups import TOLD_APART, cluster, members
from analogdx.measurement.adc import Channel
from analogdx.simulation.recording import as_real
from analogdx.simulation.simulator import Responses, Simulator
from analogdx.testability.moved_parts import drifting_parts, simulate_moved
from analogdx.testability.schedule import Schedule

PART_GROUPS = "part groups"
# A move is the logarithm of a part's value over its nominal one.
_MOVE, _STEP, _LARGEST_MOVE, _NEWTON_STEPS = math.log(1.5), 0.05, math.log(30), 4
# Two Gaussian classes that are this many standard deviations apart are told apart just often enough.
_APART = 2 * NormalDist().inv_cdf(TOLD_APART)
# What is left over must also be small beside the fault itself, or a part with little effect would join any other.
_MOST_LEFT = 0.25
# To save simulations, a pair is tried only if its two sensitivities have at least this correlation.
_LEAST_CORRELATION = 0.85
# A try is one move of one pair. Until the sensitivities are known, each part is expected to bring so many.
_RUNS_A_TRY, _TRIES_A_PART, _MOST_HEALTHY = 1 + 2 * _NEWTON_STEPS, 3, 200


def part_groups_seconds(simulator: Simulator) -> tuple[float, float]:
    """Return the least and the largest cost that `find_part_groups` is expected to have."""
    parts = len(drifting_parts(simulator.testbench.faults))
    least = parts * (2 * healthy_run_seconds(simulator) + _TRIES_A_PART * _try_seconds(simulator))
    return least, least + parts * _covariance_seconds(simulator)


def _try_seconds(simulator: Simulator) -> float:
    return _RUNS_A_TRY * healthy_run_seconds(simulator) + _whitening_seconds(simulator)


def _whitening_seconds(simulator: Simulator) -> float:
    """Return the cost of the array work of one try."""
    return _NEWTON_STEPS * (3e-5 + 1e-9 * _MOST_HEALTHY * samples_of(simulator))


def _covariance_seconds(simulator: Simulator) -> float:
    boards = _boards_for_covariance(simulator)
    return boards * healthy_run_seconds(simulator) + _svd_seconds(simulator, boards)


def _svd_seconds(simulator: Simulator, boards: int) -> float:
    return 1e-3 + 1e-9 * boards * samples_of(simulator) * min(boards, samples_of(simulator))


def _boards_for_covariance(simulator: Simulator) -> int:
    return max(3 * len(simulator.testbench.population.variations), 24)


def find_part_groups(
    simulator: Simulator, channels: Sequence[Channel], responses: Responses, fault_groups: NDArray, schedule: Schedule
) -> list[list[str]]:
    """Return the groups among the parts of the fault list. `responses` must include healthy boards.

    If the schedule cannot pay for all the pairs that must be tried, the analysis is left out and no group is returned.
    """
    faults, imitation = simulator.testbench.faults, _Imitation(simulator, channels, schedule)
    healthy = as_real(responses.waveforms[np.flatnonzero(responses.classes == 0)[:_MOST_HEALTHY]])
    if (drifting := imitation.alike_pairs(drifting_parts(faults), healthy, schedule.start(PART_GROUPS))) is None:
        return []
    pairs = [*drifting, *_pairs_that_break_alike(faults, fault_groups)]
    if not (names := sorted({name for pair in pairs for name in pair})):
        return []
    alike = set(map(frozenset, pairs))
    is_told_apart = np.array([[{one, other} not in alike for one in names] for other in names], float)
    return [[names[index] for index in group] for group in members(cluster(is_told_apart))]


def _pairs_that_break_alike(faults: Sequence[Fault], fault_groups: NDArray[np.intp]) -> list[tuple[str, str]]:
    """Return the pairs of parts that only open, short or leak, and whose visible faults are in the same groups."""
    drifting, groups_of = {part.name for part in drifting_parts(faults)}, dict[str, set[int]]()
    for fault, group in zip(faults, fault_groups.tolist(), strict=True):
        is_of_one_part = len(fault.changes) == 1 and fault.changes[0].is_of_part
        if is_of_one_part and group and fault.changes[0].target not in drifting:
            groups_of.setdefault(fault.changes[0].target, set()).add(group)
    return [(one, other) for one, other in combinations(groups_of, 2) if groups_of[one] == groups_of[other]]


def _whitener(rows: NDArray) -> Callable[[NDArray], NDArray]:
    """Return the map (I + Σ)^(−1/2), where Σ is the covariance of these rows in units of noise."""
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) < 2:
        return np.asarray
    _, deviations, axes = np.linalg.svd((rows - rows.mean(axis=0)) / math.sqrt(len(rows) - 1), full_matrices=False)
    return lambda changes: changes - (changes @ axes.T * (1 - 1 / np.hypot(1, deviations))) @ axes


@dataclass(frozen=True)
class _Imitation:
    simulator: Simulator
    channels: Sequence[Channel]
    schedule: Schedule

    def alike_pairs(self, parts: list[Parameter], healthy: NDArray, seconds: float) -> list[tuple[str, str]] | None:
        """Return the pairs in which one part imitates the other in every direction that shows, or None if left out."""
        if len(parts) < 2:
            return []
        rows = self._nominal([*parts, *parts, parts[0]], np.repeat([_STEP, -_STEP, 0], [len(parts), len(parts), 1]))
        whiten = _whitener(self._in_units_of_noise(healthy, np.ones(len(healthy), bool)))
        sensitivities = whiten(np.nan_to_num(rows[: len(parts)] - rows[len(parts) : -1]) / (2 * _STEP))
        products, norms = sensitivities @ sensitivities.T, np.linalg.norm(sensitivities, axis=1)
        tries = [
            (weak, strong, move)
            for weak, strong in combinations(np.argsort(norms, kind="stable").tolist(), 2)
            if norms[weak] * _MOVE > _APART / 2
            and abs(products[weak, strong]) > _LEAST_CORRELATION * norms[weak] * norms[strong]
            for move in (_MOVE, -_MOVE)
        ]
        if not tries:
            return []
        if (least := len(tries) * _try_seconds(self.simulator)) > self.schedule.slack("part_groups"):
            self.schedule.leave_out("part_groups", least)
            return None
        self.simulator.budget.spend(len(tries) * _whitening_seconds(self.simulator))
        targets = self._nominal([parts[weak] for weak, _, _ in tries], np.array([move for _, _, move in tries]))
        whitener_at, moved = cache(self._whitener_with_part_moved), {(weak, move) for weak, _, move in tries}
        has_time = least + len(moved) * _covariance_seconds(self.simulator) <= seconds
        whiteners = [whitener_at(parts[weak], move) if has_time else whiten for weak, _, move in tries]
        guesses = np.array([move * products[weak, strong] / norms[strong] ** 2 for weak, strong, move in tries])
        misfits = self._least_misfits([parts[strong] for _, strong, _ in tries], guesses, targets, whiteners)
        effects, is_imitated = np.linalg.norm(whiten(targets - rows[-1]), axis=1), dict[tuple[str, str], bool]()
        for (weak, strong, _), effect, misfit in zip(tries, effects, misfits, strict=True):
            if effect > _APART:  # a move that hides or gives no measurement says nothing of the pair
                pair, limit = (parts[weak].name, parts[strong].name), _MOST_LEFT * min(effect, norms[weak] * _MOVE)
                is_imitated[pair] = is_imitated.get(pair, True) and misfit < min(_APART, limit)
        return [pair for pair in is_imitated if is_imitated[pair]]

    def _least_misfits(self, parts: list[Parameter], moves: NDArray, targets: NDArray, whiteners: list) -> NDArray:
        """Return how near each part comes to its target, starting from `moves`."""
        misfits = np.full(len(parts), np.inf)
        for _ in range(_NEWTON_STEPS):
            here, beside = np.split(self._nominal([*parts, *parts], np.concatenate([moves, moves + _STEP / 2])), 2)
            for index, whiten in enumerate(whiteners):
                residual, slope = whiten(np.array([targets[index], beside[index]]) - here[index])
                if np.isfinite(residual + slope).all() and slope.any():
                    steps = np.clip(residual @ slope / (slope @ slope), -20, 20)
                    # The straight line is trusted for one small step only.
                    misfits[index] = min(misfits[index], np.linalg.norm(residual - np.clip(steps, -1, 1) * slope))
                    moves[index] = np.clip(moves[index] + steps * _STEP / 2, -_LARGEST_MOVE, _LARGEST_MOVE)
        return misfits

    def _nominal(self, parts: Sequence[Parameter], moves: NDArray) -> NDArray[np.float64]:
        """Return a row for each part, moved alone on the nominal board. It is NaN without a measurement."""
        boards = self.simulator.testbench.population.typical(HEALTHY).take([0] * len(parts))
        return self._in_units_of_noise(*simulate_moved(self.simulator, boards, parts, moves))

    def _whitener_with_part_moved(self, part: Parameter, move: float) -> Callable[[NDArray], NDArray]:
        count = _boards_for_covariance(self.simulator)
        self.simulator.budget.spend(_svd_seconds(self.simulator, count))
        boards = self.simulator.testbench.draw(HEALTHY, count, self.simulator.seed, "imitation")
        waveforms, measured = simulate_moved(self.simulator, boards, [part] * count, np.full(count, move))
        for index, channel in enumerate(self.channels):
            waveforms[:, index] = channel.amplify(waveforms[:, index], boards.ids)
        return _whitener(self._in_units_of_noise(waveforms, measured))

    def _in_units_of_noise(self, waveforms: NDArray, measured: NDArray) -> NDArray[np.float64]:
        seen = [waveforms[:, at].clip(*each.widest) / each.scatter for at, each in enumerate(self.channels)]
        return np.where(measured[:, None], np.hstack(seen), np.nan)
