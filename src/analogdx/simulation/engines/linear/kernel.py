"""The inner loops of the linear engine, compiled: each draw is hundreds of products of tiny matrices.

The method is scaling and squaring. One L-stable step of a tiny `tick` gives the state's transition matrix Φ, and
squaring gives it for 2, 4, 8 … ticks. That needs no eigenvectors and no choice of independent states, so repeated
poles, capacitor loops and ideal op-amps are no special cases.

Every matrix is kept as a change D = Φ − I, which preserves the slow modes from rounding. Squaring is then D ← 2 D + D²,
and `powers[k]` is the change over 2^k ticks. `matrices` holds the places and the values of the entries of
`equations.Equations.static`, and then those of `rates`. The first `physical` states are the capacitors and inductors.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

# The two-stage diagonally implicit Runge-Kutta method of order 2 is two Euler steps of this share of a tick.
GAMMA = 1 - 0.5**0.5
# So many samples are read from one state, without moving it on.
BLOCK = 32
_DC_SECONDS = 1e12
# A charge that would take longer than the inverse of this, in periods, stays as it was at switch-on.
_SLOWEST_DECAY = 1e-10
_DOUBLINGS_TO_DECAY = 12

compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})


@compiled
def _solve(system: NDArray, size: int) -> None:
    """Solve in place, by Gaussian elimination that skips zeros. `system` is a matrix and then its right-hand sides."""
    width = np.uint64(system.shape[1])  # unsigned indices need no check for wrapping, so their loops vectorise
    for k in range(size):
        best, largest = k, abs(system[k, k])
        for i in range(k + 1, size):
            if abs(system[i, k]) > largest:
                best, largest = i, abs(system[i, k])
        if best != k:
            for j in range(np.uint64(k), width):
                system[k, j], system[best, j] = system[best, j], system[k, j]
        for i in range(k + 1, size):
            if system[i, k] != 0:
                factor = system[i, k] / system[k, k]
                for j in range(np.uint64(k), width):
                    system[i, j] -= factor * system[k, j]
    for k in range(size - 1, -1, -1):
        for i in range(k + 1, size):
            factor = system[k, i]
            if factor != 0:
                for j in range(np.uint64(size), width):
                    system[k, j] -= factor * system[i, j]
        factor = 1 / system[k, k]
        for j in range(np.uint64(size), width):
            system[k, j] *= factor


@compiled
def _add_entries(system: NDArray, places: NDArray, values: NDArray, factor: float, rows: int) -> None:
    """Add `factor` times those entries of a sparse matrix that lie in its first `rows` rows."""
    for index in range(len(places)):
        if places[index, 0] < rows:
            system[places[index, 0], places[index, 1]] += factor * values[index]


@compiled
def _euler_step(
    matrices: tuple, draw: int, seconds: float, probes: NDArray, system: NDArray, change: NDArray, readout: NDArray
) -> None:
    """Fill in two matrices on the state: the `change` that one implicit Euler step makes, and the probes after it."""
    places, values, rate_places, rates = matrices
    size, states = len(system), len(change)
    system[:] = 0
    _add_entries(system, places, values[draw], 1.0, size)
    _add_entries(system, rate_places, rates[draw], -seconds, size)
    for state in range(states):
        system[state, size + state] = 1
    _solve(system, size)
    change[:] = 0
    for j in range(states):
        for index in range(len(rate_places)):
            change[rate_places[index, 0], j] += seconds * rates[draw, index] * system[rate_places[index, 1], size + j]
        for probe in range(len(probes)):
            readout[probe, j] = system[probes[probe], size + j]


@compiled
def euler_steps(matrices: tuple, size: int, states: int, seconds: float, probes: NDArray) -> tuple[NDArray, NDArray]:
    """Return what an implicit Euler step of `seconds` adds to each draw's state, and the probes after that step.

    Both are matrices on the state: draws × states × states, and draws × probes × states.
    """
    draws, system = len(matrices[1]), np.empty((size, size + states))
    changes, readouts = np.empty((draws, states, states)), np.empty((draws, len(probes), states))
    for draw in range(draws):
        _euler_step(matrices, draw, seconds, probes, system, changes[draw], readouts[draw])
    return changes, readouts


@compiled
def _operating_point(matrices: tuple, draw: int, physical: int, system: NDArray, state: NDArray) -> None:
    """Fill in the physical states at DC, by one very long step with the sources held at their levels in `state`."""
    places, values, rate_places, rates = matrices
    size = len(system)
    system[:] = 0
    _add_entries(system, places, values[draw], 1.0, size)
    _add_entries(system, rate_places, rates[draw], -_DC_SECONDS, physical)
    for row in range(len(state)):
        system[row, size] = state[row]
    for row in range(physical):
        largest = np.abs(system[row]).max()
        for column in range(size):
            system[row, column] /= largest
    _solve(system, size)
    for index in range(len(places)):
        if places[index, 0] < physical:
            state[places[index, 0]] += values[draw, index] * system[places[index, 1], size]


@compiled
def _combine(first: NDArray, second: NDArray, result: NDArray, a: float, b: float) -> None:
    """Set `result` to a (first + second) + b first second. With a = b = 1, that is one change followed by the other."""
    np.dot(first, second, result)
    for index in range(result.size):
        result.flat[index] = a * (first.flat[index] + second.flat[index]) + b * result.flat[index]


@compiled
def _advance(powers: NDArray, ticks: float, state: NDArray, spare: NDArray) -> None:
    """Move the state on by `ticks`: first by the fraction of a tick, and then by each power of two in the rest."""
    whole, level = int(ticks), -1
    share = ticks - whole
    while share or whole:
        if share:
            power = np.uint64(max(level, 0))
            for i in range(len(state)):
                total = 0.0
                for j in range(len(state)):
                    total += powers[power, i, j] * state[j]
                spare[i] = total
            for i in range(len(state)):
                state[i] += share * spare[i]
        share, whole, level = float(whole & 1), whole >> 1, level + 1


@compiled
def _march(powers: NDArray, events: tuple, event: int, now: float, until: float, state: NDArray, spare: NDArray) -> int:
    """Move the state on from `now` to `until`, through the sources' corners, and return the index of the next event."""
    times, targets, levels = events
    while event < len(times) and times[event] < until:
        _advance(powers, times[event] - now, state, spare)
        now, state[targets[event]] = times[event], levels[event]
        event += 1
    _advance(powers, until - now, state, spare)
    return event


@compiled
def _has_decayed(change: NDArray, physical: int) -> bool:
    """Return whether the transition matrix has a norm below 1, which proves that every pole is stable."""
    total = 0.0
    for i in range(physical):
        for j in range(physical):
            total += (change[i, j] + (i == j)) ** 2
    return total < 0.5


@compiled
def _settle(powers: NDArray, events: tuple, period: float, physical: int, state: NDArray, spare: NDArray) -> None:
    """Replace the state with the periodic steady state, which a period leaves as it is. That is one linear solve."""
    after, change, product = state.copy(), (period - int(period)) * powers[0], np.empty_like(powers[0])
    _march(powers, events, 0, 0.0, period, after, spare)
    for level in range(len(powers)):
        if int(period) >> level & 1:
            _combine(change, powers[level], product, 1.0, 1.0)
            change, product = product, change
    system = np.empty((physical, physical + 1))
    for i in range(physical):
        for j in range(physical):
            system[i, j] = _SLOWEST_DECAY * (i == j) - change[i, j]
        system[i, physical] = after[i] - state[i]
    _solve(system, physical)
    for i in range(physical):
        state[i] += system[i, physical]


@compiled
def transients(
    matrices: tuple,
    size: int,
    physical: int,
    probes: NDArray,
    initial: NDArray,
    events: tuple,
    tick: float,
    step_level: int,
    levels: int,
    period: float,
    firsts: NDArray,
    waveforms: NDArray,
) -> NDArray:
    """Fill in draws × probes × samples, and return which draws are known to be stable.

    Times are in ticks: a sample every 2 ** `step_level` from each draw's `firsts`, and a `period` of 0 for switch-on.
    """
    states, samples, step = len(initial), waveforms.shape[2], 2.0**step_level
    system, dc_system = np.empty((size, size + states)), np.empty((size, size + 1))
    powers, euler = np.empty((levels + _DOUBLINGS_TO_DECAY, states, states)), np.empty((states, states))
    readouts, spare = np.empty((BLOCK * len(probes), states)), np.empty(states)
    by_state, block = np.empty((states, len(readouts))), np.empty(len(readouts))
    stable, is_biased = np.zeros(len(firsts), np.bool_), np.abs(initial).max() > 0
    for draw in range(len(firsts)):
        _euler_step(matrices, draw, GAMMA * tick, probes, system, euler, readouts)
        _combine(euler, euler, powers[0], 0.5 / GAMMA, 1 / GAMMA - 1)
        for level in range(1, len(powers)):
            half = powers[level - 1]
            _combine(half, half, powers[level], 1.0, 1.0)
            if level + 1 >= levels and _has_decayed(powers[level], physical):
                stable[draw] = True
                break
        # The probes of a block of samples, straight from the state at its start.
        rows, level = len(probes), step_level
        while rows < len(readouts):
            np.dot(readouts[:rows], powers[level], readouts[rows : 2 * rows])
            for i in range(rows):
                for j in range(states):
                    readouts[rows + i, j] += readouts[i, j]
            rows, level = 2 * rows, level + 1
        for row in range(len(block)):
            for j in range(states):
                by_state[j, row] = readouts[row, j]

        state = initial.copy()
        if is_biased:
            _operating_point(matrices, draw, physical, dc_system, state)
        if period:
            _settle(powers, events, period, physical, state, spare)
        sample, event, now = 0, 0, 0.0
        while sample < samples:
            time, count = firsts[draw] + sample * step, 1
            if time > 0:
                event, now = _march(powers, events, event, now, time, state, spare), time
                room = (events[0][event] - time) / step if event < len(events[0]) else BLOCK
                count = min(int(min(room, BLOCK - 1)) + 1, samples - sample)
            block[:] = 0
            for j in range(states):
                for row in range(len(block)):
                    block[row] += by_state[j, row] * state[j]
            for probe in range(len(probes)):
                for k in range(count):
                    waveforms[draw, probe, sample + k] = block[k * len(probes) + probe]
            sample += count
    return stable
