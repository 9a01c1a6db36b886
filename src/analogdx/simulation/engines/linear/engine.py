"""What the linear engine supports and costs. `solution` does its arithmetic."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.measurement.measurements import AcSweep, Transient
from analogdx.simulation.engines.base import Engine
from analogdx.simulation.engines.linear import NAME
from analogdx.simulation.engines.linear.equations import Equations, equations_of
from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.run_decks import alike_in_instance_values
from analogdx.simulation.runs import Outcome, Runs, Setup
from analogdx.simulation.workers import Workers

# Processor seconds, fitted to benchmarks/ladder.py. A transient costs as much as so many frequencies of a sweep.
_PER_STATE_CUBED, _PER_UNKNOWN_SQUARED = 1.3e-9, 3e-9
_FREQUENCIES_PER_TRANSIENT = 15
_SPARSE_PER_STATE_CUBED, _SPARSE_PER_STATE_SQUARED = 2.5e-10, 5e-8
_PER_SAMPLE, _PER_CLASS, _PER_PART_TO_START = 5e-8, 5e-4, 2e-5
_NUMBERS_AT_ONCE = 2**20


class LinearEngine(Engine):
    """The engine that solves a linear circuit's nodal equations for thousands of draws at once."""

    name = NAME
    summary = "The circuit is linear, so its responses were computed directly."
    measurements = (Transient, AcSweep)
    runs_per_task = 2500

    def why_unsupported(self, setup: Setup) -> str:
        """Return the first part, card or setting that the engine does not understand, or an empty string."""
        if reason := super().why_unsupported(setup):
            return reason
        if setup.measurement.keeps_solver_points:
            return "the paper protocol keeps ngspice's own time points"
        if setup.measurement.initial_conditions:
            return "it does not start from initial conditions"
        try:
            _nominal_equations(setup)
        except UnsupportedError as error:
            return str(error)
        return ""

    def estimate_seconds(self, setup: Setup) -> float:
        """Return about how long a run takes, which grows with the cube of the number of states."""
        equations, measurement = _nominal_equations(setup), setup.measurement
        states = len(equations.states)
        solving = _PER_STATE_CUBED * states**3
        if measurement.is_small_signal:
            solving *= measurement.samples / _FREQUENCIES_PER_TRANSIENT
        else:
            solving = min(solving, _SPARSE_PER_STATE_CUBED * states**3 + _SPARSE_PER_STATE_SQUARED * states**2)
        return (
            solving + _PER_UNKNOWN_SQUARED * equations.size**2 + _PER_SAMPLE * len(setup.probes) * measurement.samples
        )

    def seconds_to_start(self, setup: Setup) -> float:
        """Return about how long it takes to write down a class's equations."""
        return _PER_CLASS + _PER_PART_TO_START * len(setup.deck.elements)

    def describe_size(self, setup: Setup) -> str:
        """Return the number of capacitors and inductors, in words."""
        return f"{_nominal_equations(setup).physical_states} capacitors and inductors"

    def prepare(self, setup: Setup, nominal: Draws, workers: Workers) -> None:
        """Load the compiled loops in this process, so that each worker inherits them."""
        _respond(setup, nominal)
        if not setup.measurement.is_small_signal:
            # A transient needs a sweep's loops as well, for any draw that may be unstable.
            _respond(replace(setup, measurement=AcSweep(1.0, 10.0, 1)), nominal)

    def simulate(self, setup: Setup, draws: Draws, runs: Runs, rows: NDArray[np.intp]) -> dict[int, str]:
        """Simulate all these rows. A draw may be unstable, but none can fail."""
        for group in _groups(setup, draws, rows):
            runs.waveforms[group], is_stable = _respond(setup, draws.take(group))
            runs.outcomes[group] = np.where(is_stable, Outcome.FINE, Outcome.UNSTABLE)
        return {}


def _nominal_equations(setup: Setup) -> Equations:
    return equations_of(setup, setup.deck, {})[0]


def _respond(setup: Setup, draws: Draws) -> tuple[NDArray, NDArray[np.bool_]]:
    # numba takes half a second to load, which a circuit that this engine turns down should not pay.
    from analogdx.simulation.engines.linear.solution import respond

    return respond(setup, draws)


def _groups(setup: Setup, draws: Draws, rows: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
    """Yield groups of rows that share their subcircuits' parameters, and whose arrays take a few megabytes."""
    numbers_per_run = max(4 * len(setup.deck.elements), len(setup.probes) * setup.measurement.samples)
    if setup.measurement.is_small_signal:
        states = sum(part.kind in "cl" for part in setup.deck.elements.values())
        numbers_per_run = max(numbers_per_run, states**2)
    for alike in alike_in_instance_values(draws, rows):
        yield from np.array_split(alike, min(math.ceil(len(alike) * numbers_per_run / _NUMBERS_AT_ONCE), len(alike)))
