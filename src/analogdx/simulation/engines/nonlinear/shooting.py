"""The periodic steady state, by the shooting method with exact sensitivities.

With z the charges and fluxes that outlast a period P of the stimulus, Newton's method seeks P(z) = z:

    u = (I − M)⁻¹ (P(z) − z),    z ← P(z) + θ M u.

The kernel integrates the monodromy matrix M = ∂P/∂z along with the circuit. The damping θ is 1 unless a step made
things worse, and at 0 the board simply runs on for a period.
"""

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.nonlinear.integration import Integrator
from analogdx.simulation.engines.nonlinear.kernel import Boards
from analogdx.simulation.runs import Setup

_MOST_PERIODS, _MOST_FAILURES, _LEAST_DAMPING = 40, 2, 0.02
# A storage is slow if it keeps this share of an added charge through a backward Euler step of a quarter period.
_SLOW = 0.01
# A charge that would take longer than the inverse of this, in periods, stays as it was at switch-on.
_SLOWEST_DECAY = 1e-7
# A Newton step is too small to take if it moves no probe by this share of its noise, early on and later.
_CLOSE_ENOUGH = (0.03, 0.1)


class _Shooting:
    """The search for each board's steady state. Every array has a row for each board."""

    def __init__(self, integrator: Integrator, setup: Setup, values: NDArray) -> None:
        self.integrator, self.values, self.noise = integrator, values, np.array(setup.noise)
        layout, period, count = integrator.layout, setup.measurement.settle_period or 0.0, len(values)
        self.slow = _slow_storages(integrator, period)
        injections = layout.incidence[layout.charged_rows][:, self.slow].T.copy()
        self.schedule = integrator.schedule(setup, period)._replace(injections=injections)
        self.last = integrator.operating_points(values)
        """The end of the last period that was taken. At first it is the operating point."""
        self.stored = layout.unpack(self.last.exports).stored[:, self.slow]
        """P(z) of that period."""
        # These are what the Newton step u adds to q, to z and to the probes.
        self.charge_steps, self.stored_steps = 0 * self.last.charges, 0 * self.stored
        self.probe_steps = np.zeros((count, len(self.noise)))
        self.damping, self.sizes = np.ones((count, 1)), np.full(count, np.inf)
        self.weighted_inverses = np.zeros((count, len(self.slow), len(self.slow)))
        """(I − M)⁻¹, with each row times that storage's largest effect on a probe, in units of noise."""

    def run_period(self, rows: NDArray, phases: NDArray) -> tuple[Boards, NDArray[np.float64]]:
        """Simulate a period after the damped step. Return its end, and the mismatch P(z) − z."""
        damping, last = self.damping[rows], _take(self.last, rows)
        charges = last.charges + damping * self.charge_steps[rows]
        end = self.integrator.run(self.schedule, self.values[rows], last.unknowns, charges, last.extremes, phases)
        stored = self.integrator.layout.unpack(end.exports).stored[:, self.slow]
        return end, stored - self.stored[rows] - damping * self.stored_steps[rows]

    def size_of_step(self, rows: NDArray, mismatch: NDArray) -> NDArray[np.float64]:
        """Return how far the Newton step for this mismatch would move the probes, in units of noise."""
        return np.abs(np.matvec(self.weighted_inverses[rows], mismatch)).sum(axis=1)

    def take_period(self, rows: NDArray, end: Boards, mismatch: NDArray) -> tuple[NDArray, NDArray]:
        """Work out the next Newton step from this period. Return how far it is from the steady state, and M."""
        probes, linear = self.schedule.probes, self.integrator.layout.unpack(end.exports)
        monodromy = linear.gradients[:, self.slow] @ end.unknown_changes.mT
        inverses = np.linalg.inv((1 + _SLOWEST_DECAY) * np.eye(len(self.slow)) - monodromy)
        self.weighted_inverses[rows] = (end.probe_changes / self.noise).max(axis=2, keepdims=True) * inverses
        self.sizes[rows], steps = self.size_of_step(rows, mismatch), np.matvec(inverses, mismatch)
        # The probes must also end where they began, which shows any slow charge that is not among z.
        began = self.last.unknowns[rows][:, probes] + self.damping[rows] * self.probe_steps[rows]
        drift = np.abs((end.unknowns[:, probes] - began) / self.noise).max(axis=1)

        for name in ("unknowns", "charges", "extremes"):
            getattr(self.last, name)[rows] = getattr(end, name)
        self.stored[rows], self.damping[rows] = linear.stored[:, self.slow], 1
        self.stored_steps[rows] = np.matvec(monodromy, steps)
        self.charge_steps[rows] = np.vecmat(steps, end.charge_changes)
        self.probe_steps[rows] = np.vecmat(steps, end.unknown_changes[:, :, probes])
        return np.maximum(self.sizes[rows], drift), monodromy


def settle(integrator: Integrator, setup: Setup, values: NDArray, times: NDArray) -> tuple[NDArray, NDArray[np.bool_]]:
    """Return boards × probes × samples of the steady state at each board's `times`, and whether each board has one."""
    window, shooting = setup.measurement.as_transient(), _Shooting(integrator, setup, values)
    phases = times % (window.settle_period or 0.0)
    order = np.argsort(phases, axis=1, kind="stable")
    phases = np.take_along_axis(phases, order, axis=1)
    samples = np.zeros((len(values), len(setup.probes), window.samples))
    is_settled, failures = np.zeros(len(values), bool), np.zeros(len(values), int)
    rows = np.flatnonzero(shooting.last.passes >= 0)
    for periods in range(_MOST_PERIODS):
        if not len(rows):
            break
        end, mismatch = shooting.run_period(rows, phases[rows])
        is_solved = (end.passes >= 0) & np.isfinite(end.unknown_changes).all(axis=(1, 2))
        is_better = shooting.size_of_step(rows, mismatch) <= np.maximum(shooting.sizes[rows], 1)
        can_be_damped = (shooting.damping[rows, 0] >= _LEAST_DAMPING) & (periods > 0)
        is_taken = is_solved & (is_better | ~can_be_damped)
        failures[rows] += ~is_solved
        retried = rows[~is_taken & can_be_damped & (failures[rows] <= _MOST_FAILURES)]
        shooting.damping[retried] /= 3

        rows, end = rows[is_taken], _take(end, is_taken)
        distances, monodromy = shooting.take_period(rows, end, mismatch[is_taken])
        # The integration's own error differs a little from period to period, so the limit eases with time.
        is_done = (distances < np.interp(periods, (4, 12), _CLOSE_ENOUGH)) & (periods > 0)
        is_attracting = (np.abs(np.linalg.eigvals(monodromy[is_done])) < 1.001).all(axis=1)
        is_settled[rows[is_done]] = is_attracting & integrator.is_stable(_take(end, is_done), window.step)
        samples[rows[is_done]] = end.samples[is_done]
        rows = np.union1d(rows[~is_done], retried)
    return np.take_along_axis(samples, order.argsort(axis=1)[:, None], axis=2), is_settled


def _take(boards: Boards, rows: NDArray) -> Boards:
    return Boards._make(each[rows] for each in boards)


def _slow_storages(integrator: Integrator, period: float) -> NDArray[np.intp]:
    """Return the storages that make up z. They are chosen on the deck's own board, so that all boards have the same."""
    typical = integrator.operating_points(integrator.typical_values)
    if typical.passes[0] < 0:
        return np.arange(integrator.layout.incidence.shape[1])
    return np.flatnonzero(np.abs(np.diagonal(integrator.retention(typical.exports, period / 4)[0])) > _SLOW)
