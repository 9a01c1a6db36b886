"""What the nonlinear engine supports and costs, how it is checked, and how it leaves a board to ngspice."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.errors import SimulationError
from analogdx.measurement.measurements import Transient
from analogdx.simulation.engines.base import ERROR_SHARE_OF_NOISE, Engine, Method, Pilots
from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.engines.nonlinear import NAME
from analogdx.simulation.engines.registry import REFERENCE, engine_named
from analogdx.simulation.run_decks import alike_in_instance_values, with_instance_values
from analogdx.simulation.runs import Outcome, Runs, Setup, Solver
from analogdx.simulation.workers import Workers

if TYPE_CHECKING:
    from analogdx.simulation.engines.nonlinear.integration import Integrator

# Processor seconds, fitted to benchmarks/nonlinear.py: for each instruction and board, and roughly for each part.
_PER_INSTRUCTION, _PER_PART = 3.5e-10, 2e-5
# Each level halves the tolerances. A level is checked against one that is so many finer.
_LEVELS, _LEVELS_TO_REFERENCE = range(1, 11), 4
# Pilots must do better than the bound, since other draws differ.
_TARGET = 0.3 * ERROR_SHARE_OF_NOISE
_NUMBERS_AT_ONCE, _SECONDS_PER_TASK = 2**22, 2.0


class NonlinearEngine(Engine):
    """The engine that integrates many boards at once, and has ngspice solve any board that it cannot."""

    name = NAME
    summary = "The responses were computed by analogdx's own nonlinear solver, with ngspice for any that it left."
    measurements = (Transient,)
    runs_per_task = 500
    is_fragile = True  # it may call ngspice
    is_automatic = False
    tunes_solver = True
    has_fixed_cost = False
    seconds_to_start = 0.05

    def why_unsupported(self, setup: Setup) -> str:
        """Return the first part, card or setting that the engine does not understand, or an empty string."""
        if reason := super().why_unsupported(setup):
            return reason
        if setup.measurement.keeps_solver_points:
            return "the paper protocol keeps ngspice's own time points"
        if setup.measurement.initial_conditions:
            return "it does not start from initial conditions"
        from analogdx.simulation.engines.nonlinear.integration import Integrator

        try:
            Integrator(setup, ()).schedule(replace(setup, noise=(1.0,)), setup.measurement.as_transient().stop)
        except UnsupportedError as error:
            return str(error)
        return ""

    def estimate_seconds(self, setup: Setup) -> float:
        """Return about how long a run takes, from the number of parts."""
        return _PER_PART * len(setup.deck.elements)

    def trial_seconds(self, setup: Setup, draw: Draws) -> float:
        """Run the draw, and return the processor time that its instructions are worth, or ngspice's if it is left."""
        _, [is_solved], work = _respond(setup, draw)
        if is_solved:
            return _PER_INSTRUCTION * work
        return engine_named(REFERENCE).trial_seconds(_for_reference(setup, draw), draw)

    def prepare(self, setup: Setup, nominal: Draws, workers: Workers) -> None:
        """Load the compiled kernel in this process, so that each worker inherits it."""
        if not _respond(setup, nominal)[1].all():
            engine_named(REFERENCE).prepare(setup, nominal, workers)

    def simulate(self, setup: Setup, draws: Draws, runs: Runs, rows: NDArray[np.intp]) -> dict[int, str]:
        """Simulate these rows together. Those that are left go to ngspice one by one, and are marked as rescued."""
        deadline = time.monotonic() + _SECONDS_PER_TASK
        waveforms, is_solved, _ = _respond(setup, draws.take(rows))
        runs.waveforms[rows[is_solved]], runs.outcomes[rows[is_solved]] = waveforms[is_solved], Outcome.FINE
        for row in rows[~is_solved].tolist():
            own = _for_reference(setup, draws.take([row]))
            if causes := engine_named(REFERENCE).simulate(own, draws, runs, np.array([row])):
                return causes
            runs.rescued[row] = True
            if time.monotonic() > deadline:
                break
        return {}

    def run_pilots(self, pilots: Pilots) -> Method:
        """Return the coarsest level at which the pilots agree with a much finer one.

        The class goes to ngspice if there is no such level, or if most of its pilots cannot be solved.
        """
        setup, low, high = pilots.setup, pilots.limits[:, :1], pilots.limits[:, 1:]
        for level in _LEVELS:
            (rough, is_solved, _), (fine, is_checked, _) = (
                _respond(setup.with_solver(level=each), pilots.draws) for each in (level, level + _LEVELS_TO_REFERENCE)
            )
            if np.mean(is_solved & is_checked) < 0.5:
                break
            errors = np.abs(rough.clip(low, high) - fine.clip(low, high)) / setup.noise_column
            if (error := float(errors[is_solved & is_checked].max())) <= _TARGET:
                return Method(self.name, Solver(level), error)
        return engine_named(REFERENCE).run_pilots(replace(pilots, setup=replace(setup, solver=Solver())))


def _for_reference(setup: Setup, draw: Draws) -> Setup:
    """Return the setup with the solver settings that ngspice needs for this one draw."""
    setup, limits = replace(setup, solver=Solver(safer=setup.solver.safer)), np.array([[-np.inf, np.inf]])
    try:
        return replace(
            setup, solver=engine_named(REFERENCE).run_pilots(Pilots(setup, draw, abs(draw.delays[0]), limits)).solver
        )
    except SimulationError:  # the run itself meets the same failure, and records it
        return setup


def _respond(setup: Setup, draws: Draws) -> tuple[NDArray, NDArray[np.bool_], int]:
    """Return the draws' responses, whether each was solved, and the number of instructions that they took."""
    # numba takes half a second to load, which a circuit that this engine turns down should not pay.
    from analogdx.simulation.engines.nonlinear.solution import respond

    waveforms = np.zeros((len(draws), len(setup.probes), setup.measurement.samples))
    is_solved, work = np.zeros(len(draws), bool), 0
    for integrator, rows in _integrators(setup, draws):
        # Checking the stability takes a dense matrix for each board.
        pieces = -(-len(rows) * (waveforms[0].size + len(integrator.program.unknowns) ** 2) // _NUMBERS_AT_ONCE)
        for piece in np.array_split(rows, min(pieces, len(rows))):
            waveforms[piece], is_solved[piece] = respond(integrator, setup, draws.take(piece))
        work += integrator.work
    return waveforms, is_solved, work


def _integrators(setup: Setup, draws: Draws) -> Iterator[tuple["Integrator", NDArray[np.intp]]]:
    """Yield each group of rows that share a deck, with its program. An unsupported deck is left out."""
    from analogdx.simulation.engines.nonlinear.integration import Integrator

    for rows in alike_in_instance_values(draws, np.arange(len(draws))):
        deck = with_instance_values(setup, draws.changed(rows[0]))
        try:
            yield Integrator(replace(setup, deck=deck), draws.parameters), rows
        except UnsupportedError:
            continue
