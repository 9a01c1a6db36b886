"""The shooting method, with exact sensitivities.

With z the charges and fluxes that outlast a period, and P(z) what a period makes of them, Newton's method seeks
P(z) = z:

    u = (I − M)⁻¹ (P(z) − z),    z ← z + θ u.

The kernel integrates the monodromy matrix M = ∂P/∂z along with the circuit. The damping θ is 1 unless a step made
things worse. For a free-running circuit the period is unknown too. It takes the place of the storage that moves most,
whose value is kept and so fixes the phase.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.base import ERROR_SHARE_OF_NOISE
from analogdx.simulation.engines.nonlinear.error_control import Tolerances, error_of, in_noise, noise_of
from analogdx.simulation.engines.nonlinear.integration import Integrator, Rows, State, is_finished
from analogdx.simulation.engines.nonlinear.stability import has_growing_powers
from analogdx.simulation.engines.nonlinear.workspace import Ending, Ends, Schedule
from analogdx.simulation.runs import SLOWEST_DECAY

_MOST_PERIODS, _MOST_FAILURES, _LEAST_DAMPING = 40, 2, 0.02
# A step may change the period by this share.
_LARGEST_DELAY = 0.2
# A storage is slow if its time constant exceeds this share of the period, as seen in Euler steps of so many periods.
_SLOW, _STEPS_SEEN = 0.01, (0.25, 1e4)
# The last Newton step is added to the samples, and may move them by this share of the noise.
_LAST_STEP = 0.15
# It may move a node by this share of its swing, and so many volts more. Both grow tenfold after many periods.
_SHARE_OF_SWING, _LEAST_VOLTS, _PATIENCE = 0.01, 2e-3, (8, 20)
# The factor on the tolerances for the first period, whose samples are not used.
_COARSE = 16.0
# The slow storages are looked for before these periods.
_LOOKS = (0, 4, 12)
# A driven cycle is unstable if M has an eigenvalue beyond this.
_LARGEST_MULTIPLIER = 1.001


class Shooting:
    """The search for the periodic state of an integrator's boards. Every array has a row for each of them.

    `phases` are where each board is sampled, as rising shares of its period. If the schedule holds the sources, the
    boards run freely, and `periods` holds first guesses.
    """

    def __init__(
        self, integrator: Integrator, schedule: Schedule, periods: NDArray, phases: NDArray, looseness: float = 1.0
    ) -> None:
        circuit, count = integrator.circuit, len(integrator.rows)
        self.integrator, self.schedule, self.is_free = integrator, schedule, not schedule.time_rate
        self.periods, self.phases = periods, phases
        self.state = State.zeros(circuit, count)
        """The end of the last period that was taken. The next starts from here, plus the damped steps below."""
        self.tolerances, self.errors = Tolerances(count, looseness), np.full(count, np.nan)
        self.samples = np.zeros((*phases.shape, len(circuit.probes)))
        """Samples × probes of each cycle that was found."""
        self.is_busy = np.zeros(count, bool)
        """Whether a board's last period ran out of passes, as it does if the board rings or oscillates."""
        self._charge_steps, self._unknown_steps = np.zeros_like(self.state.charges), np.zeros_like(self.state.unknowns)
        self._period_steps, self._damping, self._sizes, self._last_steps = np.zeros((4, count))
        self._is_slow, self._weights = np.zeros((count, circuit.storages), bool), np.zeros((count, circuit.storages))
        # Each board has slow storages of its own, and the rest of its row is −1.
        self._slow, self._inverses = np.zeros((count, 0), np.intp), np.zeros((count, 0, 0))
        self._is_period = np.zeros((count, 0), bool)
        """For a free cycle, the slow storage whose place among the unknowns the period takes."""

    def shoot(self, rows: Rows, start: State, passes: float) -> Rows:
        """Search from this state, and return the rows whose cycle was found. A period may take so many `passes`."""
        self.state.put(rows, start)
        self._charge_steps[rows] = self._unknown_steps[rows] = self._period_steps[rows] = self._damping[rows] = 0.0
        found, failures = [rows[:0]], np.zeros(len(self.periods), int)
        for number in range(_MOST_PERIODS):
            if not len(rows):
                break
            if number in _LOOKS:
                self._find_slow(rows)
            is_coarse = not (number or self.is_free)
            began, ends = self._run_period(rows, passes, is_coarse)
            drift = ends.charges - began.charges + (0.0 if self.is_free else ends.charge_changes[:, 0])
            mismatch = _of_slow(drift, self._slow[rows])
            is_solved = is_finished(ends) & np.isfinite(ends.charge_changes).all(axis=(1, 2))
            # This is the natural monotonicity test: with the old M, the next step must be shorter than the last.
            is_better = self._size(rows, self._newton_step(rows, mismatch)[0]) <= self._sizes[rows]
            can_be_damped = self._damping[rows] >= _LEAST_DAMPING
            is_taken = is_solved & (is_better | ~can_be_damped)
            failures[rows] += ~is_solved
            self.is_busy[rows] = ends.endings == Ending.OUT_OF_PASSES
            retried = rows[~is_taken & can_be_damped & (failures[rows] <= _MOST_FAILURES)]
            self._damping[retried] /= 3
            rows, *period = _where(is_taken, rows, began, ends, mismatch)
            patience, is_done = np.interp(number, _PATIENCE, (1, 10)), np.zeros(len(rows), bool)
            is_near = (self._take_period(rows, *period) < patience) & (not is_coarse)
            if is_near.any():
                is_done[is_near] = self._take_samples(*_where(is_near, rows, *period)) < _LAST_STEP * patience
                monodromy = _monodromy(period[1], self._slow[rows])[is_done] / _LARGEST_MULTIPLIER
                # A free cycle is stable, since the search begins only once the board has reached it by itself.
                found.append(rows[is_done][self.is_free | ~has_growing_powers(monodromy, 14)])
            rows = np.union1d(rows[~is_done], retried)
        return np.sort(np.concatenate(found))

    def _find_slow(self, rows: Rows) -> None:
        """Add to z the storages that are slow in the present state.

        The shorter step shows those that ring or decay slowly. The longer gives the open-circuit time constant, and so
        also shows a small capacitor that spills into a large one.
        """
        time, unknowns = self.schedule.time_origin, self.state.unknowns[rows]
        for step in _STEPS_SEEN:
            linear = self.integrator.linearise(rows, unknowns, time, step * self.periods[rows])
            self._is_slow[rows] |= step * np.abs(np.diagonal(linear.retention, axis1=1, axis2=2)) > _SLOW
        self._weights[rows] = np.where(linear.capacitances > 0, linear.capacitances**-0.5, 0.0)
        width = self._is_slow.sum(axis=1).max()
        order = np.argsort(~self._is_slow, axis=1, kind="stable")[:, :width]
        self._slow = np.where(np.take_along_axis(self._is_slow, order, axis=1), order, -1)
        self._inverses, self._sizes[rows] = np.zeros((len(order), width, width)), np.inf
        self._is_period = np.zeros(self._slow.shape, bool)

    def _run_period(self, rows: Rows, passes: float, is_coarse: bool) -> tuple[State, Ends]:
        """Simulate a period after the damped step, and return its start and its end."""
        damping, state = self._damping[rows, None], self.state.take(rows)
        state.charges[:] += damping * self._charge_steps[rows]
        periods = self.periods[rows] + damping[:, 0] * self._period_steps[rows]
        looseness, times = (
            (_COARSE, None) if is_coarse else (self.tolerances.looseness[rows], self.phases[rows] * periods[:, None])
        )
        # A junction's voltage must not be extrapolated, so of all the unknowns only the probes take the step.
        unknowns, probes = state.unknowns + damping * self._unknown_steps[rows], self.integrator.circuit.probes
        state.unknowns[:, probes] = unknowns[:, probes]
        # No error is estimated for the first steps, so they are kept well below those that the last period ended with.
        limits = np.outer(self._last_steps[rows], (0.1, 0.5))
        more = {"sample_times": times, "injected": self._slow[rows], "step_limits": limits}
        ends = self.integrator.run(
            self.schedule, rows, state, periods, passes / np.minimum(looseness, 1.0) ** 0.3, looseness, **more
        )
        return state._replace(unknowns=unknowns), ends

    def _size(self, rows: Rows, steps: NDArray) -> NDArray[np.float64]:
        """Return the root of the largest energy that a Newton step moves in any storage."""
        return np.abs(steps * _of_slow(self._weights[rows], self._slow[rows])).max(axis=1, initial=0.0)

    def _take_period(self, rows: Rows, began: State, ends: Ends, mismatch: NDArray) -> NDArray[np.float64]:
        """Work out the next Newton step. Return how far the nodes would move, as a share of what counts as near."""
        slow = self._slow[rows]
        matrix = (1 + SLOWEST_DECAY) * np.eye(slow.shape[1]) - _monodromy(ends, slow)
        if self.is_free and slow.size:
            flows = _of_slow(ends.flows, slow)
            fastest = np.abs(flows * _of_slow(self._weights[rows], slow)).argmax(axis=1)
            self._is_period[rows] = np.arange(slow.shape[1]) == fastest[:, None]
            matrix = np.where(self._is_period[rows, None], -flows[:, :, None], matrix)
        self._inverses[rows] = _inverses(matrix, (slow >= 0).sum(axis=1))
        steps, delays = self._newton_step(rows, mismatch)
        # The first sensitivity, which corrects the formula's error, is added whole to a driven circuit.
        weights = np.column_stack([np.full(len(rows), not self.is_free), steps])
        self._charge_steps[rows] = _combination(weights, ends.charge_changes) + ends.flows * delays[:, None]
        self._unknown_steps[rows] = _combination(weights, ends.unknown_changes)
        self.periods[rows], self._period_steps[rows], self._last_steps[rows] = ends.times, delays, ends.steps
        self._damping[rows] = np.minimum(_LARGEST_DELAY * ends.times / np.abs(delays), 1.0)
        self.state.put(rows, state := State.after(ends))
        moves = np.abs(ends.unknowns + self._unknown_steps[rows] - began.unknowns)
        shares = moves / (_SHARE_OF_SWING * state.spans + _LEAST_VOLTS)
        distances = shares[:, self.integrator.circuit.nodes].max(axis=1)
        # Near the cycle, a step is as much the formula's own scatter as anything else.
        self._sizes[rows] = np.where(distances < 1, np.inf, self._size(rows, steps))
        return distances

    def _newton_step(self, rows: Rows, mismatch: NDArray) -> tuple[NDArray, NDArray]:
        """Return the changes of z and of the period that undo a mismatch, by the latest M."""
        solved, is_period = _combination(mismatch, self._inverses[rows].mT), self._is_period[rows]
        return solved * ~is_period, (solved * is_period).sum(axis=1)

    def _take_samples(self, rows: Rows, began: State, ends: Ends, mismatch: NDArray) -> NDArray[np.float64]:
        """Record the corrected samples of boards that are near their cycle, and return the size of the last step.

        That is infinite for a board whose error is too large, and whose tolerances are therefore tightened.
        """
        changes, noise = ends.sample_changes, noise_of(self.integrator.setup, ends.samples)
        steps, delays = self._newton_step(rows, mismatch)
        error_steps, error_delays = self._newton_step(rows, _of_slow(ends.charge_changes[:, 0], self._slow[rows]))
        last_step = _combination(steps, changes[:, 1:])
        self.samples[rows] = samples = ends.samples + (last_step + changes[:, 0])
        errors = self._in_noise(
            changes[:, 0] + _combination(error_steps, changes[:, 1:]), error_delays / ends.times, noise
        )
        if not self.is_free:
            errors = np.fmin(errors, self.tolerances.second_estimate(rows, samples, noise))
        self.errors[rows] = errors
        is_rough = self.tolerances.tighten(rows, errors, samples, self.integrator.time_used(rows))
        # The probes must also end where they began, which shows any slow charge that is not among z.
        moves = (ends.unknowns + self._unknown_steps[rows] - began.unknowns)[:, None, self.integrator.circuit.probes]
        left = np.maximum(
            self._in_noise(last_step, delays / ends.times, noise), in_noise(moves, noise) * (not self.is_free)
        )
        return np.where(is_rough, np.inf, left)

    def _in_noise(self, changes: NDArray, delays: NDArray, noise: NDArray) -> NDArray[np.float64]:
        """Return the size of a change in the samples, and of a relative one in the period, as a share of the noise."""
        if not self.is_free:
            return error_of(changes, noise)
        # The median passes over edges, where the error is one of timing. The tolerance of that counts as the bound.
        in_level = in_noise(np.median(np.abs(changes), axis=1, keepdims=True), noise)
        return np.maximum(
            in_level, np.abs(delays) * ERROR_SHARE_OF_NOISE / self.integrator.measurement.timing_tolerance
        )


def _where(is_chosen: NDArray, rows: Rows, began: State, ends: Ends, mismatch: NDArray) -> tuple[Any, ...]:
    """Return the part of a period's results that belongs to some of its boards."""
    if is_chosen.all():
        return rows, began, ends, mismatch
    return rows[is_chosen], began.take(is_chosen), ends.take(is_chosen), mismatch[is_chosen]


def _monodromy(ends: Ends, slow: NDArray) -> NDArray[np.float64]:
    """Return M for each board."""
    return _of_slow(ends.charge_changes[:, 1:], slow[:, None]).mT


def _of_slow(values: NDArray, slow: NDArray) -> NDArray[np.float64]:
    """Return the values of the slow storages along the last axis, and zero where a board has no more of those."""
    return np.where(slow >= 0, np.take_along_axis(values, slow, axis=-1), 0.0)


def _combination(weights: NDArray, terms: NDArray) -> NDArray:
    """Return each board's weighted sum along the second axis. Zeros at the end of that do not change its rounding."""
    total = np.zeros((len(terms), *terms.shape[2:]), terms.dtype)
    for index, weight in enumerate(weights.T):
        total += (terms[:, index].T * weight).T
    return total


def _inverses(matrices: NDArray, sizes: NDArray) -> NDArray[np.float64]:
    """Return the inverse of the top left of each matrix, which has a size of its own."""
    inverses = np.zeros_like(matrices)
    for size in np.unique(sizes):
        inverses[sizes == size, :size, :size] = np.linalg.inv(matrices[sizes == size, :size, :size])
    return inverses
