"""The operating point, the state that a run starts from, and the measurements that are made at rest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.nonlinear.error_control import in_noise
from analogdx.simulation.engines.nonlinear.integration import Integrator, Rows, State, is_finished
from analogdx.simulation.engines.nonlinear.stability import find_instability
from analogdx.simulation.runs import PHYSICAL_LIMIT, Outcome


class _Attempt(NamedTuple):
    """One pseudo-transient run. With a long first step, it begins as plain Newton's method."""

    first_step: float
    capacitance: float
    looseness: float
    passes: int


# A large capacitance can make a feedback loop oscillate, and a small one is slow to tame a steep curve. Loose
# tolerances allow for the rounding errors of very high gains.
_ATTEMPTS = (
    _Attempt(1e-9, 1e-12, 0.1, 300),
    _Attempt(1e-12, 1e-14, 1.0, 1000),
    _Attempt(1e-9, 1e-10, 40.0, 500),
    _Attempt(1e3, 1e-12, 40.0, 500),
    _Attempt(1e-12, 1e-14, 40.0, 2000),
)
_ATTEMPTS_NEARBY = (_Attempt(1e6, 1e-12, 0.1, 100),)
# Pseudo-time ends when no capacitor matters any more.
_FOREVER = 1e13
_HOLDING_SIEMENS = 1e9


def come_to_rest(
    integrator: Integrator,
    rows: Rows,
    start: State,
    time: float = 0.0,
    holding: float = 0.0,
    attempts: Sequence[_Attempt] = _ATTEMPTS,
) -> tuple[State, NDArray[np.bool_]]:
    """Return the operating point with the sources as at `time`, and whether each board's was found from `start`."""
    schedule = integrator.circuit.held_at(time, 1e-6, np.full_like(integrator.noise, np.inf))
    state, is_found = start.take(np.arange(len(rows))), np.zeros(len(rows), bool)
    for first_step, capacitance, looseness, passes in attempts:
        if not len(left := np.flatnonzero(~is_found)):
            break
        attempt = schedule._replace(
            order=0, holding=holding, pseudo_capacitance=capacitance, first_steps=np.array([first_step])
        )
        ends = integrator.run(attempt, rows[left], state.take(left), _FOREVER, passes, looseness)
        state.unknowns[left], state.charges[left], is_found[left] = ends.unknowns, ends.charges, is_finished(ends)
    return state, is_found & (np.abs(state.unknowns[:, integrator.circuit.probes]).max(axis=1) < PHYSICAL_LIMIT)


def _state_at(integrator: Integrator, rows: Rows, unknowns: NDArray) -> State:
    """Return the state with these unknowns, in which a part with its own initial condition has that."""
    unknowns = np.tile(unknowns, (len(rows), 1))
    charges = integrator.linearise(rows, unknowns, 0.0, 1.0).initial_charges
    return State(unknowns, charges, np.zeros_like(unknowns))


def first_state(integrator: Integrator) -> tuple[State, NDArray[np.bool_]]:
    """Return every board's state at switch-on, and whether it was found.

    That is the netlist's initial conditions if the measurement asks for them. Otherwise it is the operating point,
    which before a transient has its nodes held at the voltages of any `.ic` cards.
    """
    circuit, measurement, count = integrator.circuit, integrator.measurement, len(integrator.rows)
    if measurement.initial_conditions:
        return _state_at(integrator, integrator.rows, circuit.held), np.ones(count, bool)
    holding = _HOLDING_SIEMENS * measurement.is_time_stepped
    if circuit.typical_state is None:
        alone = integrator.for_values(circuit.typical_values)
        typical, is_found = come_to_rest(
            alone, alone.rows, _state_at(alone, alone.rows, circuit.guesses), holding=holding
        )
        circuit.typical_state = typical if is_found[0] else ()
    # Most boards lie close to the typical one, from where Newton's method needs few iterations.
    state, is_found = State.zeros(circuit, count), np.zeros(count, bool)
    if circuit.typical_state:
        start = State._make(each.repeat(count, axis=0) for each in circuit.typical_state)
        state, is_found = come_to_rest(integrator, integrator.rows, start, 0.0, holding, _ATTEMPTS_NEARBY)
    if len(left := integrator.rows[~is_found]):
        cold, is_found[left] = come_to_rest(
            integrator, left, _state_at(integrator, left, circuit.guesses), 0.0, holding
        )
        state.put(left, cold)
    return state, is_found


def measure_dc(integrator: Integrator) -> None:
    """Record the probes at the operating point. As in ngspice, it is not asked whether a board would stay there."""
    state, is_found = first_state(integrator)
    integrator.keep(
        integrator.rows[is_found], state.unknowns[is_found][:, None, integrator.circuit.probes], Outcome.FINE
    )


def measure_sweep(integrator: Integrator) -> None:
    """Record the small-signal response about the operating point. A board that would leave that is unstable."""
    state, is_found = first_state(integrator)
    rows, unknowns, frequencies = integrator.rows[is_found], state.unknowns[is_found], integrator.measurement.axis
    time_scale = 1 / (2 * np.pi * np.sqrt(frequencies[0] * frequencies[-1]))
    responses, rounding = np.moveaxis(integrator.linearise(rows, unknowns, 0.0, time_scale, frequencies).phasors, 3, 0)
    is_unstable = find_instability(integrator, rows, unknowns, 0.0, time_scale).exists
    # With one order of pivots for all frequencies, rounding can be large. ngspice then has to choose its own.
    is_exact = (np.abs(rounding) <= 1e-3 * np.abs(responses).max(axis=1, keepdims=True)).all(axis=(1, 2))
    outcomes = np.select([is_unstable, is_exact], [Outcome.UNSTABLE, Outcome.FINE], Outcome.UNSOLVED)
    integrator.keep(rows, responses, outcomes, in_noise(rounding, integrator.noise))
