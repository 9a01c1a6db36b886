"""Whether a board stays where it is, and what becomes of one that does not.

An implicit formula damps whatever is much faster than its steps, even if the circuit would make it grow. So an
instability cannot be seen in a waveform, and is looked for in the poles. A pole λ is an eigenvalue μ = 1 / (1 − λh) of
the charges' retention through a backward Euler step h, and it is stable if |μ − ½| ≤ ½.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analogdx.measurement.edge_trigger import LEAST_SWING, noise_or_share
from analogdx.simulation.engines.nonlinear.cost_model import stability_seconds
from analogdx.simulation.engines.nonlinear.integration import Integrator, Rows, State, is_finished
from analogdx.simulation.engines.nonlinear.workspace import Ending
from analogdx.simulation.runs import Outcome

# Within this share of the limit of stability, or of a retention of zero, an eigenvalue may be only rounding.
_MARGIN = 1e-6
_NUMBERS_IN_CACHE = 2**14
# A growing pole λ is followed in steps of this over |λ|, until it has grown by e to this power, or for so many steps.
_STEP_A_RADIAN, _GROWTH, _MOST_STEPS = 0.25, 10.0, 2000
# The disturbance moves no capacitor by more volts than this, and no inductor by more amperes.
_DISTURBANCE = 0.05
# A board coasts for these numbers of passes in turn, and for at most so many windows each time.
_ROUNDS, _MOST_WINDOWS = (300, 600, 1200, 2400, 4800, 9600, 19200), 1e6
# An oscillation is fast if its steps are less than this share of the time between two samples.
_FAST = 0.02
# An oscillation is steady once its extremes move by less than this share of its swing from one round to the next.
_STEADY, _LOOSENESS = 0.05, 4.0


class Instability(NamedTuple):
    """The fastest growing mode of some boards. Each array has a row for each board, which is zero if that is stable."""

    step_limits: NDArray[np.float64]
    """The longest step that lets the mode grow, and for how long that is needed."""
    charges: NDArray[np.float64]
    """A small disturbance of the storages that excites the mode."""

    @property
    def exists(self) -> NDArray[np.bool_]:
        """Whether each board is unstable."""
        return self.step_limits[:, 1] > 0


def find_instability(integrator: Integrator, rows: Rows, unknowns: NDArray, time: float, step: float) -> Instability:
    """Return the instability about these unknowns, with the sources as at `time`. `step` is a typical time."""
    linear = integrator.linearise(rows, unknowns, time, step)
    found = Instability(np.zeros((len(rows), 2)), np.zeros_like(linear.capacitances))
    integrator.found.seconds[rows] += stability_seconds(integrator.circuit.storages)
    may_grow = has_growing_powers((2 * linear.retention - np.eye(integrator.circuit.storages)) * (1 - _MARGIN), 23)
    for index in np.flatnonzero(may_grow & np.isfinite(linear.retention).all(axis=(1, 2))):
        kept, modes = np.linalg.eig(linear.retention[index].T)
        is_growing = (np.abs(kept - 0.5) > 0.5 + _MARGIN * np.abs(kept)) & (np.abs(kept) > _MARGIN)
        if is_growing.any():
            poles = np.where(is_growing, (1 - 1 / kept) / step, 0)
            pole, mode = poles[poles.real.argmax()], modes[:, poles.real.argmax()]
            longest = _STEP_A_RADIAN / abs(pole)
            found.step_limits[index] = longest, min(_GROWTH / pole.real, _MOST_STEPS * longest)
            volts = np.where(linear.capacitances[index] > 0, mode / linear.capacitances[index], 0)
            found.charges[index] = (mode * (_DISTURBANCE / volts[np.abs(volts).argmax()])).real
    return found


def has_growing_powers(matrices: NDArray, squarings: int) -> NDArray[np.bool_]:
    """Return whether each matrix has an eigenvalue outside the unit circle, in far less time than finding them all.

    If it has none, the trace of no power of it exceeds its size. The power that is tried is 2 to the `squarings`.
    """
    traces, at_once = np.zeros(len(matrices)), _NUMBERS_IN_CACHE // (matrices.shape[1] ** 2 + 1) + 1
    for first in range(0, len(matrices), at_once):
        powers = matrices[first : first + at_once]
        for count in range(squarings):
            powers = powers @ powers
            if not count % 3:
                powers += 1e-35  # subnormal numbers are slow
        traces[first : first + at_once] = np.trace(powers, axis1=1, axis2=2)
    return ~(np.abs(traces) < 1e4)


class Coast(NamedTuple):
    """What became of boards that were left to themselves. Each array has a row for each of them."""

    outcomes: NDArray[np.uint8]
    """`FINE` for a board whose probes come to rest, and otherwise `OSCILLATES`, `UNSTABLE` or `UNSOLVED`."""
    state: State
    durations: NDArray[np.float64]
    """For a board that oscillates, a time that holds a few of its cycles. It is 0 for one at rest."""
    is_fast: NDArray[np.bool_]
    """Whether a board's oscillation is far faster than the samples."""


def coast(integrator: Integrator, rows: Rows, state: State, time: float) -> Coast:
    """Hold the sources as they are at `time`, and let the boards run until they are steady.

    The steps of a board that comes to rest grow without limit, so it reaches a very late stop within a few passes. If
    it is unstable there, it is disturbed. The formula is of second order, as that cannot ring by itself.
    """
    circuit, window, count = integrator.circuit, integrator.measurement.as_transient(), len(rows)
    schedule = circuit.held_at(time, window.step, np.full_like(integrator.noise, np.inf))._replace(order=2)
    found = Coast(
        np.full(count, Outcome.UNSOLVED, np.uint8), state.take(np.arange(count)), np.zeros(count), np.zeros(count, bool)
    )
    before, limits = np.full((count, 2, len(circuit.nodes)), np.nan), np.zeros((count, 2))

    def disturb(these: Rows) -> NDArray[np.bool_]:
        instability = find_instability(integrator, rows[these], found.state.unknowns[these], time, window.step)
        found.state.charges[these] += instability.charges
        found.state.spans[these], limits[these] = 0.0, instability.step_limits
        return instability.exists

    disturb(left := np.arange(count))
    for passes in _ROUNDS:
        start, stop = found.state.take(left), _MOST_WINDOWS * window.stop
        ends = integrator.run(schedule, rows[left], start, stop, passes, _LOOSENESS, step_limits=limits[left])
        found.state.put(left, State.after(ends))
        extremes, probes = ends.extremes[:, :, circuit.nodes], ends.extremes[:, :, circuit.probes]
        swings, sizes = np.ptp(extremes, axis=1).max(axis=1), np.abs(probes).max(axis=1)
        is_steady = np.abs(extremes - before[left]).max(axis=(1, 2)) < _STEADY * swings
        moves = (np.ptp(probes, axis=1) > LEAST_SWING * noise_or_share(integrator.noise, sizes)).any(axis=1)
        is_at_rest = is_finished(ends)
        found.durations[left], before[left] = np.where(is_at_rest, 0.0, ends.times), extremes
        found.is_fast[left] = ends.times < _FAST * window.step * ends.passes
        if is_at_rest.any():
            # A board that returns to rest from two disturbances alike is too nearly stable to tell.
            moves &= ~is_at_rest
            is_at_rest[is_at_rest] = ~disturb(left[is_at_rest])
        # A fast oscillation that no probe shows by the last round is too weak to come to anything.
        is_steady |= (passes == _ROUNDS[-1]) & (found.is_fast[left] | is_finished(ends)) & ~moves
        cases = [integrator.has_run_away(ends), is_steady & moves, is_steady | is_at_rest]
        found.outcomes[left] = np.select(cases, [Outcome.UNSTABLE, Outcome.OSCILLATES, Outcome.FINE], Outcome.UNSOLVED)
        if not len(left := left[(found.outcomes[left] == Outcome.UNSOLVED) & (ends.endings != Ending.STUCK)]):
            break
    return found
