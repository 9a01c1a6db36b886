"""How ngspice makes each type of measurement: its `.op`, `.tran` and `.ac` analyses.

Every function and method here that calls ngspice belongs in a worker.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import Deck
from analogdx.errors import SimulationError
from analogdx.measurement.measurements import AcSweep, Dc, FreeRunning, Measurement, Transient
from analogdx.simulation.engines.ngspice import free_running, solver_output, stability
from analogdx.simulation.engines.ngspice.solver_output import SolverOutput
from analogdx.simulation.engines.ngspice.steady_state import settle
from analogdx.simulation.runs import PHYSICAL_LIMIT, Outcome, Setup, UnstableError

_TIMES_IN_TOLERANCE = 9


class Analysis(ABC):
    """ngspice's way of making one measurement.

    In each method, `deck` is the deck of one run, and `jitter` is how early or late its trigger can be, in seconds.
    """

    @abstractmethod
    def text(self, setup: Setup, deck: Deck, jitter: float) -> str:
        """Return the run as input for ngspice, without simulating it. A transient then begins at switch-on."""

    @abstractmethod
    def solve(self, setup: Setup, deck: Deck, jitter: float) -> SolverOutput:
        """Simulate the run, or raise a `SimulationError` if ngspice cannot finish it."""

    @abstractmethod
    def outcome(self, setup: Setup, deck: Deck, output: SolverOutput) -> Outcome:
        """Return how the run ended, or raise an `UnstableError` if no real board would give its output."""


@dataclass(frozen=True)
class _OperatingPointAnalysis(Analysis):
    dc: Dc

    def text(self, setup: Setup, deck: Deck, jitter: float) -> str:
        return solver_output.operating_point_text(setup, deck)

    def solve(self, setup: Setup, deck: Deck, jitter: float) -> SolverOutput:
        return solver_output.run_operating_point(setup, deck)

    def outcome(self, setup: Setup, deck: Deck, output: SolverOutput) -> Outcome:
        # A DC measurement has no time scale on which to test whether the circuit stays at its operating point.
        if not np.isfinite(output.probes).all():
            raise SimulationError("its operating point is not finite")
        if np.abs(output.probes).max() > PHYSICAL_LIMIT:
            raise UnstableError
        return Outcome.FINE


@dataclass(frozen=True)
class _TransientAnalysis(Analysis):
    window: Transient

    def text(self, setup: Setup, deck: Deck, jitter: float) -> str:
        return solver_output.transient_text(setup, deck, self.window.end(jitter))

    def solve(self, setup: Setup, deck: Deck, jitter: float) -> SolverOutput:
        if self.window.settle_period:
            return settle(setup, deck, jitter)
        return solver_output.run_transient(setup, deck, self.window.end(jitter))

    def outcome(self, setup: Setup, deck: Deck, output: SolverOutput) -> Outcome:
        # The search for the steady state has already seen what becomes of the circuit.
        return output.outcome if self.window.settle_period else stability.transient_outcome(setup, deck, output)


@dataclass(frozen=True)
class _FreeRunningAnalysis(Analysis):
    window: FreeRunning

    def text(self, setup: Setup, deck: Deck, jitter: float) -> str:
        stop = self.window.switch_on_time + self.window.end(jitter)
        return solver_output.transient_text(setup, free_running.disturbed(deck, self.window), stop)

    def solve(self, setup: Setup, deck: Deck, jitter: float) -> SolverOutput:
        return free_running.run_freely(setup, deck, self.window, jitter)

    def outcome(self, setup: Setup, deck: Deck, output: SolverOutput) -> Outcome:
        return output.outcome


@dataclass(frozen=True)
class _SweepAnalysis(Analysis):
    sweep: AcSweep

    def text(self, setup: Setup, deck: Deck, jitter: float) -> str:
        return solver_output.sweep_text(setup, deck, self.sweep)

    def solve(self, setup: Setup, deck: Deck, jitter: float) -> SolverOutput:
        return solver_output.run_sweep(setup, deck, self.sweep)

    def outcome(self, setup: Setup, deck: Deck, output: SolverOutput) -> Outcome:
        stability.check_operating_point_holds(setup, deck, self.sweep)
        return Outcome.FINE


ANALYSES: dict[type[Measurement], Callable[[Any], Analysis]] = {
    Dc: _OperatingPointAnalysis,
    Transient: _TransientAnalysis,
    FreeRunning: _FreeRunningAnalysis,
    AcSweep: _SweepAnalysis,
}
"""The analysis for each type of measurement."""


def analysis_for(setup: Setup) -> Analysis:
    """Return the analysis that makes the setup's measurement."""
    return ANALYSES[type(setup.measurement)](setup.measurement)


def solve(setup: Setup, deck: Deck, jitter: float) -> SolverOutput:
    """Simulate one run's deck for the setup's measurement, with a trigger up to `jitter` seconds early or late."""
    return analysis_for(setup).solve(setup, deck, jitter)


def samples_of(setup: Setup, output: SolverOutput, delay: float) -> NDArray:
    """Return probes × samples of an output, on the measurement's axis, for a trigger that is `delay` seconds late."""
    return output.at(setup.measurement.sample_points(output.time_zero + delay))


def nearest_samples(setup: Setup, output: SolverOutput, delay: float, others: NDArray) -> NDArray:
    """Return the output's probes × samples, each as near to `others` as the measurement's timing tolerance lets it be.

    A sample may take any value that the output has within that share of its time after the trigger.
    """
    measurement = setup.measurement
    if not measurement.timing_tolerance:
        return samples_of(setup, output, delay)
    times, slack = measurement.sample_points(output.time_zero + delay), measurement.timing_tolerance * measurement.axis
    around = [output.at(times + share * slack) for share in np.linspace(-1, 1, _TIMES_IN_TOLERANCE)]
    return others.clip(np.min(around, axis=0), np.max(around, axis=0))
