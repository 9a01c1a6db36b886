"""The steady oscillation of a circuit whose sources do not repeat.

A board coasts until its oscillation is nearly steady, and the first probe's edges give a rough period. Shooting then
finds the cycle and its period. The trigger is placed by sampling that cycle, and then the stretch about the edge again.
"""

import numpy as np
from numpy.typing import NDArray

from analogdx.measurement.edge_trigger import (
    LEAST_SWING,
    cycle_starts,
    midway_crossings,
    noise_or_share,
    rising_crossings,
)
from analogdx.measurement.measurements import FreeRunning
from analogdx.simulation.engines.nonlinear.integration import Integrator, Rows, State, is_finished, usual_passes
from analogdx.simulation.engines.nonlinear.operating_point import first_state
from analogdx.simulation.engines.nonlinear.shooting import Shooting
from analogdx.simulation.engines.nonlinear.stability import coast
from analogdx.simulation.engines.nonlinear.workspace import Ends, Schedule
from analogdx.simulation.runs import Outcome

# Before each attempt, a board runs on for so many times as long as it last coasted, which ends it away from an edge.
_ATTEMPTS = (1.13, 4.13, 32.13)
_SAMPLES_OF_STRETCH, _SAMPLES_OF_CYCLE, _SAMPLES_OF_EDGE = 1024, 256, 256
_MOST_PASSES = 50_000
_COARSE, _FINE = 4.0, 0.03


def measure_free_running(integrator: Integrator, window: FreeRunning, times: NDArray) -> None:
    """Record each board's samples at its own `times` after the trigger."""
    circuit, found = integrator.circuit, integrator.found
    state, is_found = first_state(integrator)
    rows, time = integrator.rows[is_found], window.switch_on_time + window.step
    schedule = circuit.schedule(0.0, time, window.step, integrator.noise)
    ends = integrator.run(schedule, rows, state.take(rows), time, usual_passes(circuit, schedule, time), _COARSE)
    rows, ends = rows[is_finished(ends)], ends.take(is_finished(ends))
    coasted, durations = coast(integrator, rows, State.after(ends), time), np.zeros(len(times))
    state.put(rows, coasted.state)
    durations[rows] = coasted.durations
    found.outcomes[rows[coasted.outcomes == Outcome.UNSTABLE]] = Outcome.UNSTABLE
    resting = rows[coasted.outcomes == Outcome.FINE]
    integrator.keep(resting, state.unknowns[resting][:, None, circuit.probes], Outcome.FINE)

    rows, schedule = rows[coasted.outcomes == Outcome.OSCILLATES], circuit.held_at(time, window.step, integrator.noise)
    phases = np.tile(np.arange(1, _SAMPLES_OF_CYCLE + 1) / _SAMPLES_OF_CYCLE, (len(times), 1))
    shooting = Shooting(integrator, schedule, np.zeros(len(times)), phases, _FINE)
    for length in _ATTEMPTS:
        if not len(rows):
            break
        stops = length * durations[rows]
        # Only the end of a long run is looked at.
        moments = stops[:, None] - np.outer(min(length, 4.0) * durations[rows], np.linspace(1, 0, _SAMPLES_OF_STRETCH))
        ends = integrator.sample(schedule, rows, state.take(rows), moments, stops, looseness=_COARSE)
        state.put(rows, State.after(ends))
        for row, each, trace in zip(rows, moments, ends.samples[:, :, 0], strict=True):
            starts = _triggers(each, trace, integrator.noise[0])
            shooting.periods[row] = starts[-1] - starts[-2] if len(starts) > 1 else 0.0
        timed = rows[is_finished(ends) & (shooting.periods[rows] > 0)]
        _sample_cycles(integrator, schedule, shooting, shooting.shoot(timed, state.take(timed), _MOST_PASSES), times)
        rows = rows[is_finished(ends) & (found.outcomes[rows] == Outcome.UNSOLVED)]


def _triggers(times: NDArray, trace: NDArray, noise: float) -> NDArray[np.float64]:
    """Return the times at which a trace triggers. There are none if it swings too little."""
    noise = float(noise_or_share(noise, np.abs(trace).max()))
    if not np.ptp(trace) > LEAST_SWING * noise:
        return np.zeros(0)
    return cycle_starts(midway_crossings(times, trace, noise), times[0], 2 * (times[1] - times[0]))


def _sample_cycles(integrator: Integrator, schedule: Schedule, shooting: Shooting, rows: Rows, times: NDArray) -> None:
    """Find the trigger in each of these boards' cycles, and record the samples from there."""
    # Three cycles give the trigger's hold-off a whole one to look back on.
    grid = np.arange(1, 3 * _SAMPLES_OF_CYCLE + 1) / _SAMPLES_OF_CYCLE
    starts = [_triggers(grid, np.tile(trace, 3), integrator.noise[0]) for trace in shooting.samples[rows, :, 0]]
    rows, triggers = (
        rows[np.array([len(each) > 0 for each in starts], bool)],
        np.array([each[-1] for each in starts if len(each)]),
    )
    periods, looseness = shooting.periods[rows], shooting.tolerances.looseness[rows]

    def sampled(phases: NDArray) -> Ends:
        moments = np.maximum(phases % 1.0, 1e-12) * periods[:, None]
        return integrator.sample(schedule, rows, shooting.state.take(rows), moments, periods, looseness=looseness)

    about = triggers[:, None] + np.linspace(-2, 2, _SAMPLES_OF_EDGE) / _SAMPLES_OF_CYCLE
    zoomed = sampled(about)
    # The steps catch a spike that the samples miss, and the samples catch the top of a smooth peak.
    seen = np.column_stack([zoomed.extremes[:, :, integrator.circuit.probes[0]], shooting.samples[rows, :, 0]])
    for index, level in enumerate((seen.min(axis=1) + seen.max(axis=1)) / 2):
        crossings = rising_crossings(about[index], zoomed.samples[index, :, 0], level, 0.0)
        triggers[index] = crossings[0] if len(crossings) else triggers[index]
    ends = sampled(triggers[:, None] + times[rows] / periods[:, None])
    is_solved = is_finished(zoomed) & is_finished(ends)
    integrator.keep(rows[is_solved], ends.samples[is_solved], Outcome.FINE, shooting.errors[rows[is_solved]])
