"""The ngspice engine: the reference, and the only one for nonlinear circuits."""

import time
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import Deck
from analogdx.circuit.draws import Draws
from analogdx.errors import AnalogdxError, SimulationError
from analogdx.measurement.measurements import AcSweep
from analogdx.simulation.engines.ngspice import stability
from analogdx.simulation.engines.ngspice.steady_state import settle
from analogdx.simulation.run_decks import deck_of
from analogdx.simulation.runs import Engine, Outcome, Runs, Setup, UnstableError
from analogdx.simulation.solver_output import SolverOutput, run_transient, solve, sweep_text

# So that progress shows, and an interruption loses little.
_SECONDS_PER_TASK = 2.0


def respond(setup: Setup, deck: Deck, jitter: float) -> SolverOutput:
    """The response, for a trigger up to `jitter` early or late."""
    analysis = setup.analysis
    if isinstance(analysis, AcSweep):
        return solve(setup, sweep_text(setup, deck), analysis.axis[-1])
    if analysis.settle_period:
        return settle(setup, deck, jitter)
    return run_transient(setup, deck, analysis.end(jitter))


def judge(setup: Setup, deck: Deck, trace: SolverOutput) -> Outcome:
    """Raises UnstableError where the trace is no measurement."""
    if isinstance(setup.analysis, AcSweep):
        stability.check_operating_point_holds(setup, deck)
    elif not setup.analysis.settle_period:
        return stability.watch(setup, deck, trace)
    return trace.outcome


def sample(setup: Setup, trace: SolverOutput, delay: float) -> NDArray:
    """Probes × samples on the analysis's own axis."""
    return trace.at(setup.analysis.axis + (0.0 if isinstance(setup.analysis, AcSweep) else trace.lead + delay))


def _keep_solver_points(setup: Setup, trace: SolverOutput, runs: Runs, row: int) -> None:
    window = setup.analysis
    kept = np.flatnonzero(trace.points >= window.start)[: window.samples]
    if len(kept) < window.samples:
        raise AnalogdxError(f"the paper protocol needs {window.samples} solver points, and got {len(kept)}")
    runs.axis[row], runs.waveforms[row] = trace.points[kept], trace.probes[:, kept]


def _simulate(setup: Setup, draws: Draws, runs: Runs, rows: NDArray[np.intp]) -> dict[int, str]:
    causes, deadline = {}, time.monotonic() + _SECONDS_PER_TASK
    for row in rows.tolist():
        try:
            deck, delay = deck_of(setup, draws, row), float(draws.delays[row])
            trace = respond(setup, deck, abs(delay))
            trace = replace(trace, outcome=judge(setup, deck, trace))
        except UnstableError:
            runs.outcomes[row] = Outcome.UNSTABLE
        except SimulationError as error:
            runs.outcomes[row], causes[row] = Outcome.FAILED, str(error)
            break  # ngspice does not recover from some errors
        else:
            if runs.axis.size:
                _keep_solver_points(setup, trace, runs, row)
            else:
                runs.waveforms[row] = sample(setup, trace, delay)
            runs.rescued[row], runs.outcomes[row] = setup.solver.safer, trace.outcome
        if time.monotonic() > deadline:
            break
    return causes


NGSPICE = Engine(_simulate, runs_per_task=250, is_fragile=True)
