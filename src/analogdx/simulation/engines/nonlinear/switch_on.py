"""Transients from switch-on. A run whose estimated error is too large is made again with tighter tolerances."""

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.nonlinear.error_control import Tolerances, error_of, in_noise, noise_of
from analogdx.simulation.engines.nonlinear.integration import (
    Integrator,
    State,
    is_finished,
    usual_passes,
)
from analogdx.simulation.engines.nonlinear.operating_point import come_to_rest, first_state
from analogdx.simulation.engines.nonlinear.stability import coast, find_instability
from analogdx.simulation.runs import Outcome

# From initial conditions, a circuit can move much faster than its sources. The first step is shorter by this factor.
_SUDDEN_START = 1e-4


def measure_from_switch_on(integrator: Integrator, times: NDArray) -> None:
    """Record each board's samples at its own `times` after switch-on."""
    circuit, window, found = integrator.circuit, integrator.measurement.as_transient(), integrator.found
    start, is_found = first_state(integrator)
    rows = integrator.rows[is_found]
    # The schedule must not depend on the other boards' triggers, and none is as much as a window late.
    schedule = circuit.schedule(0.0, 2 * window.stop, window.step, integrator.noise)
    is_at_rest = not (window.initial_conditions or circuit.held.any())
    schedule.first_steps[0] *= 1.0 if is_at_rest else _SUDDEN_START
    earliest = schedule.first_steps[0] if window.initial_conditions else 0.0
    times, stops = np.maximum(times, earliest), np.maximum(times[:, -1], window.step)
    limits, tolerances = _step_limits(integrator, start, rows, is_at_rest), Tolerances(len(times))
    usual, is_first = usual_passes(circuit, schedule, window.stop), True
    while len(rows):
        given = start.take(rows), stops[rows], np.inf, tolerances.looseness[rows]
        more = {"sample_times": times[rows], "step_limits": limits[rows], "injected": np.zeros((len(rows), 0))}
        ends = integrator.run(schedule, rows, *given, **more)
        found.outcomes[rows[~is_finished(ends)]] = Outcome.UNSOLVED
        found.outcomes[rows[has_run_away := integrator.has_run_away(ends)]] = Outcome.UNSTABLE
        rows, ends = rows[is_kept := is_finished(ends) & ~has_run_away], ends.take(is_kept)
        corrections, noise = ends.sample_changes[:, 0], noise_of(integrator.setup, ends.samples)
        # Across a jump, the correction can be nonsense.
        samples = ends.samples + np.where(in_noise(corrections, noise)[:, None, None] < 1, corrections, 0)
        errors = np.fmin(error_of(corrections, noise), tolerances.second_estimate(rows, samples, noise))
        outcomes, is_busy = np.where(is_first, Outcome.FINE, found.outcomes[rows]), ends.passes > usual
        if is_first and (may_oscillate := is_busy | (limits[rows, 1] > 0)).any():
            last = State.after(ends).take(may_oscillate)
            outcomes[may_oscillate] = coast(integrator, rows[may_oscillate], last, window.stop).outcomes
        # Over very many cycles, the phase of an oscillation is beyond any control.
        errors[(outcomes > Outcome.OSCILLATES) | is_busy & (outcomes == Outcome.OSCILLATES)] = np.nan
        integrator.keep(rows, samples, outcomes, errors)
        rows, is_first = rows[tolerances.tighten(rows, errors, samples, integrator.time_used(rows))], False


def _step_limits(integrator: Integrator, start: State, rows: NDArray, is_at_rest: bool) -> NDArray[np.float64]:
    """Return the limits that each board needs if it is unstable at rest, with the sources as at the start or end."""
    circuit, window = integrator.circuit, integrator.measurement.as_transient()
    limits, state = np.zeros((len(integrator.rows), 2)), start.take(rows)
    if is_at_rest:
        limits[rows] = find_instability(integrator, rows, state.unknowns, 0.0, window.step).step_limits
    if not is_at_rest or np.diff(circuit.levels(np.array([0.0, window.stop])), axis=0).any():
        state, is_found = come_to_rest(integrator, rows, state, window.stop)
        later = find_instability(integrator, rows, state.unknowns, window.stop, window.step).step_limits
        # A board that has no operating point cannot come to rest either, but needs no limit.
        later[~is_found] = np.inf, window.step
        limits[rows] = np.where(later[:, 1:] > 0, later, limits[rows])
    return limits
