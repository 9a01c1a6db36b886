"""The ngspice engine. It runs any circuit, one board at a time, and is the reference for every other engine."""

import time
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.errors import AnalogdxError, SimulationError
from analogdx.measurement.measurements import Dc
from analogdx.simulation.engines.base import Engine, Method, Pilots
from analogdx.simulation.engines.ngspice import NAME, cost_model
from analogdx.simulation.engines.ngspice.analyses import ANALYSES, analysis_for, samples_of, solve
from analogdx.simulation.engines.ngspice.convergence import converge
from analogdx.simulation.engines.ngspice.solver_output import SolverOutput
from analogdx.simulation.run_decks import deck_of
from analogdx.simulation.runs import Outcome, Runs, Setup, Solver, UnstableError
from analogdx.simulation.workers import Workers

# A task hands back its runs after this long, so that progress shows and an interruption loses little.
_SECONDS_PER_TASK = 2.0
_SECONDS_FOR_OPERATING_POINT = 5.0


class NgspiceEngine(Engine):
    """The engine that writes a deck for each board and has ngspice's shared library solve it."""

    name = NAME
    summary = "Each response was simulated by ngspice."
    measurements = tuple(ANALYSES)
    runs_per_task = 250
    is_fragile = True
    tunes_solver = True
    has_fixed_cost = False
    seconds_to_start = 0.025

    def estimate_seconds(self, setup: Setup) -> float:
        """Return about how much processor time a run takes, if the circuit is no harder to solve than a linear one."""
        return cost_model.seconds_from_size(setup)

    def trial_seconds(self, setup: Setup, draw: Draws) -> float:
        """Run the draw, and return the processor time that the solver points which it needed are worth."""
        before = cost_model.WORK.seconds
        self.simulate(setup, draw, Runs.empty(setup, 1), np.arange(1))
        return cost_model.WORK.seconds - before

    def prepare(self, setup: Setup, nominal: Draws, workers: Workers) -> None:
        """Check that the circuit has an operating point, unless it starts from initial conditions."""
        if not setup.measurement.initial_conditions:
            check_operating_point(setup, workers)

    def simulate(self, setup: Setup, draws: Draws, runs: Runs, rows: NDArray[np.intp]) -> dict[int, str]:
        """Simulate rows in order until one fails or the task's time is up, and return the cause of a failure by row."""
        analysis = analysis_for(setup)
        deadline = time.monotonic() + _SECONDS_PER_TASK
        for row in rows.tolist():
            delay = float(draws.delays[row])
            try:
                deck = deck_of(setup, draws, row)
                output = analysis.solve(setup, deck, abs(delay))
                outcome = analysis.outcome(setup, deck, output)
            except UnstableError:
                runs.outcomes[row] = Outcome.UNSTABLE
            except SimulationError as error:
                runs.outcomes[row] = Outcome.FAILED
                return {row: str(error)}  # ngspice does not recover from some errors
            else:
                if setup.measurement.keeps_solver_points:
                    runs.axis[row], runs.waveforms[row] = _first_solver_points(setup, output)
                else:
                    runs.waveforms[row] = samples_of(setup, output, delay)
                runs.rescued[row] = setup.solver.safer
                runs.outcomes[row] = outcome
            if time.monotonic() > deadline:
                break
        return {}

    def run_pilots(self, pilots: Pilots) -> Method:
        """Return the coarsest step at which the pilots agree with a much finer run, and the error that is left."""
        if not pilots.setup.measurement.is_time_stepped:
            return Method(self.name, pilots.setup.solver, 0.0)
        return Method(self.name, *converge(pilots))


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
