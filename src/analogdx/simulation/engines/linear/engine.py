"""The linear engine: the response of thousands of draws, with no time stepping to go wrong."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import Deck
from analogdx.circuit.draws import Draws
from analogdx.circuit.parameters import Amplitude, InstanceParameter, PartValue
from analogdx.measurement.measurements import AcSweep, Transient
from analogdx.simulation.engines.linear import kernel
from analogdx.simulation.engines.linear.equations import Equations, Value, equations_of
from analogdx.simulation.run_decks import with_instance_values
from analogdx.simulation.runs import PHYSICAL_LIMIT, Engine, Outcome, Runs, Setup
from analogdx.simulation.wiring import probe_node

# A sample's step is at least 2 ** 17 ticks, and the sources' shortest edge at least 64.
_STEP_LEVELS = (17, 44)
_TICKS_PER_EDGE = 64
_NUMBERS_AT_ONCE = 2**20


def respond(setup: Setup, draws: Draws) -> tuple[NDArray, NDArray[np.bool_]]:
    """Draws × probes × samples, and which draws are stable. They must share their subcircuits' parameters."""
    deck = with_instance_values(setup, draws.changed(0))
    values = {
        parameter.key: draws.values[:, column]
        for column, parameter in enumerate(draws.parameters)
        if isinstance(parameter, PartValue | Amplitude) and (draws.values[:, column] != parameter.nominal).any()
    }
    with np.errstate(all="ignore"):
        if isinstance(setup.analysis, AcSweep):
            return _sweep(setup, setup.analysis, equations_of(setup, deck, values)[0], len(draws))
        return _transient(setup, setup.analysis, deck, values, draws.delays)


def _arguments(setup: Setup, equations: Equations, count: int) -> tuple[tuple[NDArray, ...], NDArray]:
    probes = np.array([equations.unknown(probe_node(index)) for index in range(len(setup.probes))])
    return (*equations.static.arrays(count), *equations.rates.arrays(count)), probes


def _transient(
    setup: Setup, window: Transient, deck: Deck, values: Mapping[str, Value], delays: NDArray
) -> tuple[NDArray, NDArray]:
    period = window.settle_period or 0.0
    starts = (window.start + delays) % period if period else window.start + delays
    end = starts.max() + window.stop - window.start + period
    equations, sources = equations_of(setup, deck, values, end)
    matrices, probes = _arguments(setup, equations, len(delays))
    needed = math.log2(_TICKS_PER_EDGE * window.step / min(sources.shortest_edge, window.step))
    step_level = min(max(math.ceil(needed), _STEP_LEVELS[0]), _STEP_LEVELS[1])
    tick = window.step / 2**step_level

    def ticks(seconds: Value) -> NDArray:
        """On a binary grid, so that sums and differences are exact."""
        return np.round(np.asarray(seconds, float) / tick * 1024) / 1024

    index = {name: position for position, name in enumerate(equations.states)}
    times, names, levels = zip(*sources.events, strict=True) if sources.events else ((), (), ())
    events = ticks(np.array(times)), np.array([index[name] for name in names], np.int64), np.array(levels, float)
    initial = np.array([*[0.0] * equations.physical_states, *sources.initial.values()])
    # The probes are read one Euler step after the state.
    firsts = ticks(starts - kernel.GAMMA * tick)
    firsts += ticks(period) * (firsts <= 0)
    longest = max(firsts.max(), ticks(period), kernel.BLOCK * 2.0**step_level)
    waveforms = np.empty((len(delays), len(probes), window.samples))
    stable = kernel.transients(
        matrices, equations.size, equations.physical_states, probes, initial, events,
        tick, step_level, int(longest).bit_length(), float(ticks(period)), firsts, waveforms,
    )  # fmt: skip
    if len(doubtful := np.flatnonzero(~stable)):
        some = (matrices[0], matrices[1][doubtful], matrices[2], matrices[3][doubtful])
        changes, _ = kernel.euler_steps(some, equations.size, len(initial), window.step, probes)
        stable[doubtful] = _poles_are_stable(changes, equations.physical_states)
    peaks = np.maximum(waveforms.max(axis=(1, 2)), -waveforms.min(axis=(1, 2)))
    return waveforms, stable & (peaks <= PHYSICAL_LIMIT)


def _sweep(setup: Setup, sweep: AcSweep, equations: Equations, count: int) -> tuple[NDArray, NDArray]:
    """One real solve of the whole circuit leaves a system of only the states for each frequency."""
    matrices, probes = _arguments(setup, equations, count)
    seconds, states = 1 / (2 * math.pi * math.sqrt(sweep.start * sweep.axis[-1])), equations.physical_states
    changes, readouts = kernel.euler_steps(matrices, equations.size, states + 1, seconds, probes)
    stable = _poles_are_stable(changes, states)
    changes[~stable] = 0
    waveforms = np.empty((count, len(probes), sweep.samples), complex)
    for index, s in enumerate(2j * math.pi * sweep.axis * seconds):
        state = np.linalg.solve(
            s / (1 - s) * np.eye(states) - changes[:, :states, :states], changes[:, :states, states:]
        )
        waveforms[:, :, index] = (readouts[:, :, :states] @ state + readouts[:, :, states:])[:, :, 0]
    return waveforms, stable


def _poles_are_stable(changes: NDArray, states: int) -> NDArray[np.bool_]:
    """An Euler step of h maps a pole p to 1 / (1 − p h), and so the left half-plane to a disc."""
    is_finite = np.isfinite(changes).all(axis=(1, 2))
    images = 1 + np.linalg.eigvals(np.nan_to_num(changes[:, :states, :states]))
    # Those at 0 stand for constraints, such as a loop of capacitors, and are no poles.
    return is_finite & ((np.abs(images - 0.5) < 0.5 + 1e-9) | (np.abs(images) < 1e-6)).all(axis=1)


def _groups(setup: Setup, draws: Draws, rows: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
    """Rows that share their subcircuits' parameters, a few megabytes at a time."""
    columns = [column for column, each in enumerate(draws.parameters) if isinstance(each, InstanceParameter)]
    kinds = np.unique(draws.values[rows][:, columns], axis=0, return_inverse=True)[1] if columns else 0 * rows
    numbers = max(4 * len(setup.deck.elements), len(setup.probes) * setup.analysis.samples)
    if isinstance(setup.analysis, AcSweep):
        numbers = max(numbers, sum(part.kind in "cl" for part in setup.deck.elements.values()) ** 2)
    for kind in range(kinds.max() + 1):
        alike = rows[kinds == kind]
        yield from np.array_split(alike, min(math.ceil(len(alike) * numbers / _NUMBERS_AT_ONCE), len(alike)))


def _simulate(setup: Setup, draws: Draws, runs: Runs, rows: NDArray[np.intp]) -> dict[int, str]:
    for group in _groups(setup, draws, rows):
        runs.waveforms[group], stable = respond(setup, draws.take(group))
        runs.outcomes[group] = np.where(stable, Outcome.FINE, Outcome.UNSTABLE)
    return {}


def warm_up(setup: Setup, nominal: Draws) -> None:
    """Load the compiled loops in this process, so that each worker inherits them."""
    respond(setup, nominal)
    if isinstance(setup.analysis, Transient):
        respond(replace(setup, analysis=AcSweep(1.0, 10.0, 1)), nominal)


LINEAR = Engine(_simulate, runs_per_task=2500, is_fragile=False)
