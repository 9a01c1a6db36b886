"""The ngspice engine. It runs any circuit, one board at a time, and is the reference for every other engine."""

import math
import time
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import Deck
from analogdx.circuit.draws import Draws
from analogdx.errors import AnalogdxError, SimulationError
from analogdx.measurement.measurements import Dc
from analogdx.simulation.engines.base import Engine, Method, Pilots
from analogdx.simulation.engines.ngspice import NAME, cost_model
from analogdx.simulation.engines.ngspice.analyses import ANALYSES, analysis_for, samples_of, solve
from analogdx.simulation.engines.ngspice.convergence import converge, solve_by_refinement
from analogdx.simulation.engines.ngspice.solver_output import SolverOutput
from analogdx.simulation.run_decks import deck_of
from analogdx.simulation.runs import Outcome, Runs, Setup, Solver, UnstableError
from analogdx.simulation.workers import Workers

# A task hands back its runs after this long, so that progress shows and an interruption loses little.
_SECONDS_PER_TASK = 2.0
_SECONDS_FOR_OPERATING_POINT, _SECONDS_TO_START = 5.0, 0.025


class NgspiceEngine(Engine):
    """The engine that writes a deck for each board and has ngspice's shared library solve it."""

    name = NAME
    summary = "Each response was simulated by ngspice."
    measurements = tuple(ANALYSES)
    runs_per_task = 250
    is_fragile = True
    tunes_solver = True
    has_fixed_cost = False

    def estimate_seconds(self, setup: Setup) -> float:
        """Return about how much processor time a run takes, if the circuit is no harder to solve than a linear one."""
        return cost_model.seconds_from_size(setup)

    def seconds_to_start(self, setup: Setup) -> float:
        """Return about how long it takes to start a worker."""
        return _SECONDS_TO_START

    def prepare(self, setup: Setup, nominal: Draws, workers: Workers) -> None:
        """Check that the circuit has an operating point, unless it starts from initial conditions."""
        if not setup.measurement.initial_conditions:
            check_operating_point(setup, workers)

    def simulate(self, setup: Setup, draws: Draws, runs: Runs, rows: NDArray[np.intp]) -> dict[int, str]:
        """Simulate rows in order until one fails or the task's time is up, and return the cause of a failure by row."""
        deadline = time.monotonic() + _SECONDS_PER_TASK
        for row in rows.tolist():
            causes = {}
            with cost_model.WORK.within(setup.allowance) as seconds:
                try:
                    outcome = self._make_run(setup, draws, runs, row)
                except UnstableError:
                    outcome = Outcome.UNSTABLE
                except SimulationError as error:
                    outcome, causes = Outcome.FAILED, {row: str(error)}
            runs.seconds[row] += seconds()
            runs.ngspice_seconds[row] += seconds()
            runs.outcomes[row] = outcome
            # ngspice does not recover from some errors.
            if causes or time.monotonic() > deadline:
                return causes
        return {}

    def _make_run(self, setup: Setup, draws: Draws, runs: Runs, row: int) -> Outcome:
        """Fill in one row's response, and return its outcome."""
        delay = float(draws.delays[row])
        output, outcome, runs.errors[row] = self._solve(setup, deck_of(setup, draws, row), delay)
        if setup.measurement.keeps_solver_points:
            runs.axis[row], runs.waveforms[row] = _first_solver_points(setup, output)
        else:
            runs.waveforms[row] = samples_of(setup, output, delay)
        runs.rescued[row] = setup.solver.safer
        return outcome

    def _solve(self, setup: Setup, deck: Deck, delay: float) -> tuple[SolverOutput, Outcome, float]:
        """Return a run's output, its outcome, and its estimated error or NaN."""
        output = solve(setup, deck, abs(delay))
        return output, analysis_for(setup).outcome(setup, deck, output), math.nan

    def run_pilots(self, pilots: Pilots) -> Method:
        """Return the coarsest step at which the pilots agree with a much finer run, and the error that is left."""
        if not pilots.setup.measurement.is_time_stepped:
            return Method(self.name, pilots.setup.solver, 0.0)
        return Method(self.name, *converge(pilots))


class RefiningEngine(NgspiceEngine):
    """ngspice as it makes the runs that another engine leaves. They have had no pilots, so each finds its own step."""

    runs_per_task = 4

    def _solve(self, setup: Setup, deck: Deck, delay: float) -> tuple[SolverOutput, Outcome, float]:
        return solve_by_refinement(setup, deck, delay)


def check_operating_point(setup: Setup, workers: Workers) -> None:
    """Raise a `SimulationError` unless a DC measurement of the setup's circuit converges, if need be on safer options.

    A transient of a circuit that has no operating point would only hang or fail, without saying why.
    """
    dc = replace(setup, measurement=Dc(), timeout=min(setup.timeout, _SECONDS_FOR_OPERATING_POINT))
    causes = []
    for safer in (False, True):
        try:
            workers.call(solve, replace(dc, solver=Solver(safer=safer)), dc.deck, 0.0)
            return
        except SimulationError as error:
            causes.append(str(error))
    raise SimulationError(f"the operating point does not converge: {causes[0]}")


def _first_solver_points(setup: Setup, output: SolverOutput) -> tuple[NDArray, NDArray]:
    """Return the times and the probes of as many solver points as the window has samples, from its start on."""
    window = setup.measurement.as_transient()
    kept = np.flatnonzero(output.points >= window.start)[: window.samples]
    if len(kept) < window.samples:
        raise AnalogdxError(f"the paper protocol needs {window.samples} solver points, and got {len(kept)}")
    return output.points[kept], output.probes[:, kept]
