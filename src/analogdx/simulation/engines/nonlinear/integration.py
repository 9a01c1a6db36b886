"""The boards of one class on their way through the kernel, with the work that each has taken and may still take."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analogdx.simulation.engines.nonlinear import cost_model
from analogdx.simulation.engines.nonlinear.circuit import Circuit
from analogdx.simulation.engines.nonlinear.interpreter import Linearisation, linearise
from analogdx.simulation.engines.nonlinear.kernel import integrate
from analogdx.simulation.engines.nonlinear.workspace import Ending, Ends, Schedule, Starts
from analogdx.simulation.runs import PHYSICAL_LIMIT, Outcome, Setup

Rows = NDArray[np.intp]


class State(NamedTuple):
    """The state of some boards. Each array has a row for each of them."""

    unknowns: NDArray[np.float64]
    charges: NDArray[np.float64]
    spans: NDArray[np.float64]
    """The range that each unknown is known to cover, which scales its tolerance."""

    @classmethod
    def zeros(cls, circuit: Circuit, count: int) -> "State":
        """Return room for the state of so many boards."""
        return cls._make(np.zeros((count, size)) for size in (circuit.size, circuit.storages, circuit.size))

    @classmethod
    def after(cls, ends: Ends) -> "State":
        """Return the state in which runs have ended."""
        return cls(ends.unknowns, ends.charges, np.ptp(ends.extremes, axis=1))

    def take(self, rows: NDArray) -> "State":
        """Return a copy of these rows."""
        return State._make(each[rows] for each in self)

    def put(self, rows: NDArray, other: "State") -> None:
        """Overwrite these rows."""
        for own, new in zip(self, other, strict=True):
            own[rows] = new


@dataclass(frozen=True)
class Solutions:
    """What became of some draws. Each array has a row for each draw."""

    waveforms: NDArray
    """Draws × probes × samples."""
    outcomes: NDArray[np.uint8]
    """The `Outcome` of each draw. It is `UNSOLVED` for one that is left to ngspice."""
    errors: NDArray[np.float64]
    """The estimated error of each response, as a share of the noise. It is NaN where there is no estimate."""
    seconds: NDArray[np.float64]
    """The processor time that each draw's work is worth, while all lanes are busy."""

    @classmethod
    def unsolved(cls, setup: Setup, count: int) -> "Solutions":
        """Return the solutions of so many draws before any work is done."""
        measurement = setup.measurement
        shape, kind = (count, len(setup.probes), measurement.samples), complex if measurement.is_small_signal else float
        outcomes = np.full(count, Outcome.UNSOLVED, np.uint8)
        return cls(np.zeros(shape, kind), outcomes, np.full(count, np.nan), np.zeros(count))


class Integrator:
    """Runs the boards with these `values`, and holds their solutions. Its methods take the `rows` to work on."""

    def __init__(self, circuit: Circuit, setup: Setup, values: NDArray) -> None:
        self.circuit, self.values, self.noise = circuit, np.asarray(values, float), np.array(setup.noise, float)
        self.measurement, self.setup = setup.measurement, setup
        self.rows = np.arange(len(values))
        self.found = Solutions.unsolved(setup, len(values))

    def for_values(self, values: NDArray) -> "Integrator":
        """Return an integrator for other boards. They may take any time."""
        return Integrator(self.circuit, replace(self.setup, timeout=np.inf), values)

    def run(
        self,
        schedule: Schedule,
        rows: Rows,
        state: State,
        stops: NDArray | float,
        most_passes: NDArray | float,
        looseness: NDArray | float = 1.0,
        *,
        sample_times: NDArray | None = None,
        injected: NDArray | None = None,
        step_limits: NDArray | None = None,
    ) -> Ends:
        """Integrate from `state`, which has only these rows. `Starts` explains the other arguments.

        If `injected` is given, even with no columns, the error is estimated as the first sensitivity.
        """
        program, count, none = self.circuit.program, len(rows), np.zeros((len(rows), 0), np.intp)
        changes = none if injected is None else np.column_stack([np.full(count, -1), injected])
        times = none if sample_times is None else sample_times
        # A board is charged for its own sensitivities only, so that its limit does not depend on the others.
        own = (changes >= 0).sum(axis=1) + bool(changes.shape[1])
        per_pass = cost_model.pass_seconds(program, own)
        passes = np.minimum(most_passes, (self.setup.timeout - self.found.seconds[rows]) / per_pass)
        limits = np.zeros((count, 2)) if step_limits is None else step_limits
        given = (self.values[rows], *state, np.full(count, stops), np.full(count, looseness), limits, passes, times)
        arrays = [np.ascontiguousarray(each, float) for each in given]
        ends = integrate(program, schedule, Starts._make([*arrays, np.ascontiguousarray(changes, np.intp)]))
        results = cost_model.results_seconds(program, own, times.shape[1], len(self.noise))
        self.found.seconds[rows] += per_pass * ends.passes + results
        return ends

    def sample(
        self, schedule: Schedule, rows: Rows, state: State, times: NDArray, stops: NDArray | float, **more: Any
    ) -> Ends:
        """Run for as long as a board may, and sample it at `times` in any order. No error is estimated."""
        order = np.argsort(times, axis=1, kind="stable")
        ends = self.run(schedule, rows, state, stops, np.inf, sample_times=np.sort(times, axis=1), **more)
        return ends._replace(samples=unsorted(ends.samples, order))

    def linearise(
        self, rows: Rows, unknowns: NDArray, time: float, step: NDArray | float, frequencies: NDArray | None = None
    ) -> Linearisation:
        """Linearise about these unknowns, with the sources as at `time`. `step` is that of the retention."""
        program, count = self.circuit.program, len(rows)
        levels = self.circuit.levels(np.array([time])).repeat(count, axis=0)
        given = np.column_stack([self.values[rows], unknowns, levels, np.full(count, time)])
        self.found.seconds[rows] += cost_model.linearising_seconds(
            program, 0 if frequencies is None else len(frequencies)
        )
        return linearise(program, given, np.full(count, step), frequencies)

    def time_used(self, rows: Rows) -> NDArray[np.float64]:
        """Return the share of its time that each board has spent."""
        return self.found.seconds[rows] / self.setup.timeout

    def has_run_away(self, ends: Ends) -> NDArray[np.bool_]:
        """Return whether a probe has gone beyond anything that a real board could give."""
        return np.abs(ends.extremes[:, :, self.circuit.probes]).max(axis=(1, 2)) > PHYSICAL_LIMIT

    def keep(self, rows: Rows, samples: NDArray, outcome: NDArray | Outcome, errors: NDArray | float = np.nan) -> None:
        """Record boards × samples × probes as the solutions of these rows."""
        self.found.waveforms[rows], self.found.outcomes[rows], self.found.errors[rows] = samples.mT, outcome, errors


def unsorted(samples: NDArray, order: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return boards × samples × probes in the order that they had before each board's were put in this `order`."""
    result = np.empty_like(samples)
    result[np.arange(len(order))[:, None], order] = samples
    return result


def is_finished(ends: Ends) -> NDArray[np.bool_]:
    """Return whether each run reached its stop."""
    return ends.endings == Ending.FINISHED


def usual_passes(circuit: Circuit, schedule: Schedule, stop: float) -> float:
    """Return a generous number of passes for a run of this length, unless the board oscillates by itself."""
    return 5000 + 1000 * (len(schedule.corners) + stop / circuit.cycle) + 10 * stop / schedule.longest_step
