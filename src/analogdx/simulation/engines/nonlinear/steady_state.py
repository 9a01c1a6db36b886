"""The steady state of a circuit whose sources repeat.

Shooting starts from the operating point. A board for which that fails runs on by itself, and shooting is tried again
from where it gets to. A board that oscillates has no periodic state, and is measured as it runs.
"""

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.nonlinear.error_control import in_noise, noise_of
from analogdx.simulation.engines.nonlinear.integration import (
    Integrator,
    Rows,
    State,
    is_finished,
    unsorted,
    usual_passes,
)
from analogdx.simulation.engines.nonlinear.operating_point import first_state
from analogdx.simulation.engines.nonlinear.shooting import Shooting
from analogdx.simulation.engines.nonlinear.stability import coast, find_instability
from analogdx.simulation.engines.nonlinear.workspace import Ending
from analogdx.simulation.runs import Outcome

# A board runs on for so many periods before each further attempt.
_ROUNDS = (8, 64, 512)
# A board oscillates if a node changes by this share of its swing in a period, and by about as much a round later.
_WANDERS = 0.02
# The factors on the tolerances while a board runs on, and while it oscillates slowly or fast.
_COARSE, _SLOW, _FAST = 16.0, 0.3, 8.0
# A fast oscillation is given this share of a period to build up. So many phases show whether two periods are alike.
_LEAD_IN, _PHASES_COMPARED = 0.1, 64


def measure_settled(integrator: Integrator, times: NDArray) -> None:
    """Record each board's samples at its own `times` in the steady state."""
    _Settling(integrator, times).settle()


class _Settling:
    """The work on one integrator's boards. `state` holds the start of a period that each has reached by itself."""

    def __init__(self, integrator: Integrator, times: NDArray) -> None:
        self.integrator, self.window = integrator, integrator.measurement.as_transient()
        self.period, self.outcomes = self.window.settle_period or 0.0, integrator.found.outcomes
        # The first steps of a period are the least exact, so it starts between two samples.
        self.start = -self.window.step / 2 % self.period
        self.times = times + self.window.step / 2
        self.schedule = integrator.circuit.schedule(self.start, self.period, self.window.step, integrator.noise)
        self.passes = usual_passes(integrator.circuit, self.schedule, self.period)
        phases = 1.0 - (1e-12 - self.times / self.period) % 1.0
        self.order = np.argsort(phases, axis=1, kind="stable")
        self.phases = np.take_along_axis(phases, self.order, axis=1)
        self.state, self.is_started = first_state(integrator)
        self.oscillates, self.is_fast, self.is_hidden = np.zeros((3, len(times)), bool)
        """Whether each board's probes oscillate while its sources rest, whether that is far faster than the samples,
        and whether it has an oscillation that no probe shows."""
        self.is_busy = np.zeros(len(times), bool)
        """Whether a period of each board has needed far more steps than usual."""

    def settle(self) -> None:
        rows, before = self.integrator.rows[self.is_started], np.zeros(len(self.times))
        self._shoot(self._stable(rows, self.state, 0.0), self.passes)
        rows = self._unsolved(rows)
        for periods in _ROUNDS:
            if not len(rows):
                return
            rows, changes = self._run_on(rows, periods)
            wanders = (changes > _WANDERS) & (changes > 0.5 * before[rows]) & (changes < 2 * before[rows])
            before[rows] = changes
            locked = self._measure_as_they_run(rows[wanders | self.oscillates[rows] & (periods > _ROUNDS[0])])
            self._shoot(np.union1d(rows[~wanders & ~self.oscillates[rows]], locked), self.passes)
            rows = self._unsolved(rows)

    def _unsolved(self, rows: Rows) -> Rows:
        return rows[self.outcomes[rows] == Outcome.UNSOLVED]

    def _stable(self, rows: Rows, state: State, time: float) -> Rows:
        """Return the rows whose probes would come to rest from this state, with the sources held as at `time`."""
        tried = rows[~self.is_hidden[rows]]
        unstable = tried[find_instability(self.integrator, tried, state.unknowns[tried], time, self.window.step).exists]
        if not len(unstable):
            return rows
        outcomes, ends, durations, is_fast = coast(self.integrator, unstable, state.take(unstable), time)
        self.outcomes[unstable[outcomes == Outcome.UNSTABLE]] = Outcome.UNSTABLE
        self.oscillates[unstable] = outcomes == Outcome.OSCILLATES
        self.is_fast[unstable] = self.oscillates[unstable] & is_fast
        # A board that latches goes on from its new state. An oscillation that no probe shows is left to be damped.
        is_taken = (outcomes != Outcome.FINE) | (durations == 0)
        self.is_hidden[unstable] = ~is_taken
        self.state.put(unstable[is_taken], ends.take(is_taken))
        return np.setdiff1d(rows, unstable[outcomes != Outcome.FINE])

    def _shoot(self, rows: Rows, passes: float) -> None:
        """Record the boards that have a stable periodic state near their present one."""
        if not len(rows):
            return
        shooting = Shooting(self.integrator, self.schedule, np.full(len(self.times), self.period), self.phases)
        rows = shooting.shoot(rows, self.state.take(rows), passes)
        self.is_busy |= shooting.is_busy
        rows = self._stable(rows, shooting.state, self.start)
        self.integrator.keep(
            rows, unsorted(shooting.samples[rows], self.order[rows]), Outcome.FINE, shooting.errors[rows]
        )

    def _run_on(self, rows: Rows, periods: int) -> tuple[Rows, NDArray[np.float64]]:
        """Run for so many periods. Return the rows that got through, and the largest change that a late period made.

        A board that needs far more steps than usual oscillates fast, and is measured at once.
        """
        changes, nodes, is_fast = np.zeros(len(self.times)), self.integrator.circuit.nodes, self.is_fast | self.is_busy
        rows, fast, looseness = rows[~is_fast[rows]], [rows[is_fast[rows]]], np.where(self.oscillates, _SLOW, _COARSE)
        for number in range(periods):
            if not len(rows):
                break
            start = self.state.take(rows)
            ends = self.integrator.run(self.schedule, rows, start, self.period, self.passes, looseness[rows])
            self.outcomes[rows[has_run_away := self.integrator.has_run_away(ends)]] = Outcome.UNSTABLE
            fast.append(rows[(ends.endings == Ending.OUT_OF_PASSES) & ~has_run_away])
            is_kept = is_finished(ends) & ~has_run_away
            rows, start, end = rows[is_kept], start.take(is_kept), State.after(ends).take(is_kept)
            self.state.put(rows, end)
            if 2 * number >= periods:
                shares = np.abs(end.unknowns - start.unknowns)[:, nodes] / (end.spans[:, nodes] + 0.1)
                changes[rows] = np.maximum(changes[rows], shares.max(axis=1))
        self._measure_fast_oscillation(np.concatenate(fast))
        return rows, changes[rows]

    def _measure_fast_oscillation(self, rows: Rows) -> None:
        """Settle the slow storages with steps so long that they damp the oscillation, and then set it free."""
        if not len(rows):
            return
        damping = self.schedule._replace(shortest_step=self.schedule.small_step / 2, order=2)
        shooting = Shooting(
            self.integrator, damping, np.full(len(self.times), self.period), self.phases[:, :0], _COARSE
        )
        rows = shooting.shoot(rows, self.state.take(rows), self.passes)
        state = shooting.state.take(rows)
        instability = find_instability(self.integrator, rows, state.unknowns, self.start, self.window.step)
        self.state.put(rows, state._replace(charges=state.charges + instability.charges))
        self._shoot(self._measure_as_they_run(rows, instability.step_limits), np.inf)

    def _measure_as_they_run(self, rows: Rows, step_limits: NDArray | None = None) -> Rows:
        """Record a window of each board that does not repeat with the sources, and return the rows that may repeat.

        With `step_limits`, the oscillation is fast and has yet to build up. The samples that would fall in that lead-in
        are taken whole periods later, where only its phase is another.
        """
        if not len(rows):
            return rows
        integrator, period, times = self.integrator, self.period, self.times[rows]
        lead_in, further = (0.0, 1) if step_limits is None else (_LEAD_IN * period, 0)
        length = period * (max(np.ceil(self.window.samples * self.window.step / period - 1e-9), 2) + further)
        compared = np.tile(np.arange(2 * _PHASES_COMPARED) * (period / _PHASES_COMPARED), (len(rows), 1))
        moments = np.column_stack([times - times[:, :1] // period * period, compared])
        moments = lead_in + (moments - lead_in) % length
        schedule = integrator.circuit.schedule(self.start, lead_in + length, self.window.step, integrator.noise)
        more = {"looseness": _SLOW if step_limits is None else _FAST, "step_limits": step_limits}
        ends = integrator.sample(schedule, rows, self.state.take(rows), moments, lead_in + length, **more)
        samples, first, second = np.split(ends.samples, [times.shape[1], -_PHASES_COMPARED], axis=1)
        changes = np.quantile(np.abs(second - first), 0.95, axis=1, keepdims=True)
        repeats = in_noise(changes, noise_of(integrator.setup, first)) < 1
        is_kept = is_finished(ends) & (self.oscillates[rows] | ~repeats)
        integrator.keep(rows[is_kept], samples[is_kept], Outcome.OSCILLATES)
        return rows[is_finished(ends) & repeats & ~self.is_fast[rows]]
