"""What the nonlinear engine supports and costs, how it is checked, and how it leaves a board to ngspice."""

import time
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.errors import SimulationError
from analogdx.measurement.measurements import Transient
from analogdx.simulation.engines.base import ERROR_SHARE_OF_NOISE, Engine, Method, Pilots
from analogdx.simulation.engines.nonlinear import NAME
from analogdx.simulation.engines.registry import REFERENCE, engine_named
from analogdx.simulation.runs import Outcome, Runs, Setup, Solver
from analogdx.simulation.workers import Workers

# Each level halves the tolerances. A level is checked against one that is so many finer.
_LEVELS, _LEVELS_TO_REFERENCE = range(1, 11), 4
# Pilots must do better than the bound, since other draws differ.
_TARGET = 0.3 * ERROR_SHARE_OF_NOISE
_SECONDS_PER_TASK = 2.0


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
        from analogdx.simulation.engines.nonlinear.solution import why_unsupported

        return why_unsupported(setup)

    def estimate_seconds(self, setup: Setup) -> float:
        """Return about how long a run takes, from the size of the circuit."""
        from analogdx.simulation.engines.nonlinear.solution import estimate_seconds

        return estimate_seconds(setup)

    def trial_seconds(self, setup: Setup, draw: Draws) -> float:
        """Run the draw, and return the processor time that its instructions are worth, or ngspice's if it is left."""
        _, [is_solved], seconds = _respond(setup, draw)
        if is_solved:
            return seconds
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


def _respond(setup: Setup, draws: Draws) -> tuple[NDArray, NDArray[np.bool_], float]:
    # numba takes half a second to load, which a circuit that this engine turns down should not pay.
    from analogdx.simulation.engines.nonlinear.solution import solve

    found = solve(setup, draws)
    return found.waveforms, found.outcomes != Outcome.UNSOLVED, float(found.seconds.sum())
