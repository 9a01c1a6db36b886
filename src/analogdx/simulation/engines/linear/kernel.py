"""The inner loops of the linear engine, compiled: each draw is hundreds of products of tiny matrices.

The method is scaling and squaring. One L-stable step of a tiny `tick` gives the state's transition matrix Φ, and
squaring gives it for 2, 4, 8 … ticks. That needs no eigenvectors and no choice of independent states, so repeated
poles, capacitor loops and ideal op-amps are no special cases.

Every matrix is kept as a change D = Φ − I, which preserves the slow modes from rounding. Squaring is then D ← 2 D + D²,
and `powers[k]` is the change over 2^k ticks. `matrices` holds the places and the values of the entries of
`equations.Equations.static`, and then those of `rates`. The first `physical` states are the capacitors and inductors.

A large circuit's matrices are sparse, and each has a pattern of `tiles`. A small circuit's patterns are empty. A
`table` holds the powers and their patterns.
"""

import math

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.linear import tiles
from analogdx.simulation.engines.linear.tiles import TILE, compiled

# The two-stage diagonally implicit Runge-Kutta method of order 2 is two Euler steps of this share of a tick.
GAMMA = 1 - 0.5**0.5
# So many samples are read from one state, without moving it on.
BLOCK = 32
_DC_SECONDS = 1e12
# A charge that would take longer than the inverse of this, in periods, stays as it was at switch-on.
_SLOWEST_DECAY = 1e-10
_DOUBLINGS_TO_DECAY = 12
# An entry is dropped if, over the whole run, it would move a state by less than this share of another.
_NEGLIGIBLE = 1e-16


@compiled
def _first_entry(matrix: NDArray, row: int, start: int, end: int) -> int:
    """Return the first column from `start` in which a row is not zero, or `end` if there is none before that."""
    for column in range(start, end):
        if matrix[np.uint64(row), np.uint64(column)] != 0:
            return column
    return end


@compiled
def _solve(system: NDArray, size: int) -> None:
    """Solve in place, by Gaussian elimination that skips zeros. `system` is a matrix and then its right-hand sides."""
    width = np.uint64(system.shape[1])  # unsigned indices need no check for wrapping, so their loops vectorise
    # Reading down a column of a large matrix is slow, so each row's first column that is not zero is kept.
    leads = np.empty(size, np.int64)
    for i in range(size):
        leads[i] = _first_entry(system, i, 0, size)
    for k in range(size):
        best, largest, end = k, abs(system[k, k]), k
        for i in range(k + 1, size):
            if leads[i] == k:
                end = i + 1
                if abs(system[i, k]) > largest:
                    best, largest = i, abs(system[i, k])
        if best != k:
            leads[best] = leads[k]
            for j in range(np.uint64(k), width):
                system[k, j], system[best, j] = system[best, j], system[k, j]
        for i in range(k + 1, end):
            if leads[i] == k:
                factor = system[i, k] / system[k, k]
                for j in range(np.uint64(k), width):
                    system[i, j] -= factor * system[k, j]
                leads[i] = _first_entry(system, i, k + 1, size)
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
    size, states = len(system), system.shape[1] - len(system)
    system[:] = 0
    _add_entries(system, places, values[draw], 1.0, size)
    _add_entries(system, rate_places, rates[draw], -seconds, size)
    for state in range(states):
        system[state, size + state] = 1
    _solve(system, size)
    change[:] = 0
    for index in range(len(rate_places)):
        row, unknown, rate = rate_places[index, 0], rate_places[index, 1], seconds * rates[draw, index]
        for j in range(states):
            change[row, j] += rate * system[unknown, size + j]
    for probe in range(len(probes)):
        for j in range(states):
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
def _follow(first: tuple, second: tuple, result: tuple, least: float) -> None:
    """Set `result` to one change followed by the other. Each is a matrix with its pattern."""
    if result[1].size:
        tiles.follow(first, second, result, least)
    else:
        _combine(first[0], second[0], result[0], 1.0, 1.0)


@compiled
def _advance(table: tuple, ticks: float, state: NDArray, spare: NDArray) -> None:
    """Move the state on by `ticks`: first by the fraction of a tick, and then by each power of two in the rest."""
    (powers, patterns), whole, level = table, int(ticks), -1
    share = ticks - whole
    while share or whole:
        if share:
            power = np.uint64(max(level, 0))
            if patterns.size:
                tiles.multiply(powers[power], patterns[power], state, spare)
            else:
                for i in range(len(state)):
                    total = 0.0
                    for j in range(len(state)):
                        total += powers[power, i, j] * state[j]
                    spare[i] = total
            for i in range(len(state)):
                state[i] += share * spare[i]
        share, whole, level = float(whole & 1), whole >> 1, level + 1


@compiled
def _march(table: tuple, events: tuple, event: int, now: float, until: float, state: NDArray, spare: NDArray) -> int:
    """Move the state on from `now` to `until`, through the sources' corners, and return the index of the next event."""
    times, targets, levels = events
    while event < len(times) and times[event] < until:
        _advance(table, times[event] - now, state, spare)
        now, state[targets[event]] = times[event], levels[event]
        event += 1
    _advance(table, until - now, state, spare)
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
def _settle(table: tuple, events: tuple, period: float, physical: int, state: NDArray, spare: NDArray) -> None:
    """Replace the state with the periodic steady state, which a period leaves as it is. That is one linear solve."""
    (powers, patterns), after, top = table, state.copy(), math.frexp(period)[1] - 1
    _march(table, events, 0, 0.0, period, after, spare)
    # The longest time comes first, since what has decayed by then leaves few entries.
    so_far, product = (powers[top].copy(), patterns[top].copy()), (np.zeros_like(powers[0]), np.zeros_like(patterns[0]))
    for level in range(top - 1, -2, -1):
        if share := float(int(period) >> level & 1) if level >= 0 else period - int(period):
            factor = (powers[level], patterns[level]) if level >= 0 else (share * powers[0], patterns[0])
            _follow(so_far, factor, product, _NEGLIGIBLE)
            so_far, product = product, so_far
    system = np.empty((physical, physical + 1))
    for i in range(physical):
        for j in range(physical):
            system[i, j] = _SLOWEST_DECAY * (i == j) - so_far[0][i, j]
        system[i, physical] = after[i] - state[i]
    _solve(system, physical)
    for i in range(physical):
        state[i] += system[i, physical]


@compiled
def transients(
    matrices: tuple,
    size: int,
    physical: int,
    is_sparse: bool,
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
    states += is_sparse * (-states % TILE)  # the further states stay at zero
    powers, euler = np.zeros((levels + _DOUBLINGS_TO_DECAY, states, states)), np.empty((states, states))
    readouts, spare = np.zeros((BLOCK * len(probes), states)), np.empty(states)
    by_state, block = np.empty((states, len(readouts))), np.empty(len(readouts))
    stable, is_biased = np.zeros(len(firsts), np.bool_), np.abs(initial).max() > 0
    patterns = np.zeros((len(powers), is_sparse * states // TILE, is_sparse * states // TILE), np.bool_)
    table, euler_pattern = (powers, patterns), patterns[0].copy()
    for draw in range(len(firsts)):
        _euler_step(matrices, draw, GAMMA * tick, probes, system, euler, readouts)
        if is_sparse:
            # This is the same combination, with the Euler step scaled so that the sum and the product weigh alike.
            scale = (1 / GAMMA - 1) / (0.5 / GAMMA)
            euler *= scale
            tiles.prune(euler, euler_pattern, _NEGLIGIBLE / 2.0**levels)
            tiles.follow((euler, euler_pattern), (euler, euler_pattern), (powers[0], patterns[0]), 0.0)
            powers[0] *= 0.5 / GAMMA / scale
        else:
            _combine(euler, euler, powers[0], 0.5 / GAMMA, 1 / GAMMA - 1)
        for level in range(1, len(powers)):
            if is_sparse:
                half, least = (powers[level - 1], patterns[level - 1]), _NEGLIGIBLE / 2.0 ** max(levels - level, 0)
                tiles.follow(half, half, (powers[level], patterns[level]), least)
            else:
                _combine(powers[level - 1], powers[level - 1], powers[level], 1.0, 1.0)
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

        state = np.zeros(states)
        state[: len(initial)] = initial
        if is_biased:
            _operating_point(matrices, draw, physical, dc_system, state[: len(initial)])
        if period:
            _settle(table, events, period, physical, state, spare)
        sample, event, now = 0, 0, 0.0
        while sample < samples:
            time, count = firsts[draw] + sample * step, 1
            if time > 0:
                event, now = _march(table, events, event, now, time, state, spare), time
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
