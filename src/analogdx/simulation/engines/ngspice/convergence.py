"""Finding how finely ngspice must solve a class for the instrument not to notice its error."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import Deck
from analogdx.circuit.draws import Draws
from analogdx.errors import SimulationError
from analogdx.measurement.measurements import AcSweep
from analogdx.simulation.engines.ngspice.engine import judge, respond, sample
from analogdx.simulation.engines.ngspice.steady_state import find_slow_parts
from analogdx.simulation.run_decks import deck_of
from analogdx.simulation.runs import Outcome, Setup, Solver
from analogdx.simulation.solver_output import SolverOutput

ERROR_SHARE_OF_NOISE = 0.2
MAX_LEVEL = 12
# Pilots must do better than the promise: the reference has an error too, and other draws differ.
_TARGET = 0.6 * ERROR_SHARE_OF_NOISE
_LEVELS_TO_REFERENCE = 3
_TRIGGER_POSITIONS = 21
# Solver points times parts in one run: some seconds of work.
_MOST_WORK = 5e6
# Solver points for each sample, at ngspice's default step.
_BUSY = 10


@dataclass(frozen=True)
class Convergence:
    solver: Solver
    error: float | None
    """The pilots' largest error as a share of the noise, or None where it could not be measured."""


def converge(setup: Setup, pilots: Draws, jitter: float, limits: NDArray[np.float64]) -> Convergence:
    """The least work that serves every pilot that ngspice can finish.

    The search starts at the setup's own level, so that most classes share the nominal circuit's.
    Errors beyond `limits`, probes × 2, are off the instrument's screen.
    """
    if isinstance(setup.analysis, AcSweep):
        return Convergence(setup.solver, 0.0)
    found, settles = [], setup.analysis.settle_period
    for row in range(len(pilots)):
        with suppress(SimulationError):  # the campaign meets the same failure, and records it
            deck = deck_of(setup, pilots, row)
            if settles:
                slow_parts = find_slow_parts(replace(setup, solver=Solver(0, setup.solver.slow_parts)), deck)
                setup = replace(setup, solver=replace(setup.solver, slow_parts=slow_parts))
            rough = respond(replace(setup, solver=replace(setup.solver, level=0, density=0.0)), deck, jitter)
            density = max(rough.density(setup.analysis), setup.solver.density)
            setup = replace(setup, solver=replace(setup.solver, density=density))
            found.append(_refine(setup, deck, rough, jitter, limits))
            setup = _at_level(setup, max(level for level, _ in found))
    errors = [error for _, error in found if error is not None]
    return Convergence(setup.solver, max(errors) if errors and len(errors) == len(found) else None)


def _at_level(setup: Setup, level: int) -> Setup:
    return replace(setup, solver=replace(setup.solver, level=level))


def _refine(setup: Setup, deck: Deck, rough: SolverOutput, jitter: float, limits: NDArray) -> tuple[int, float | None]:
    @cache
    def trace_at(level: int) -> SolverOutput:
        return respond(_at_level(setup, level), deck, jitter) if level else rough

    def samples_of(trace: SolverOutput) -> NDArray:
        found = [sample(setup, trace, delay) for delay in np.linspace(-jitter, jitter, _TRIGGER_POSITIONS)]
        return np.clip(found, limits[:, :1], limits[:, 1:]) / setup.noise_column

    is_busy = rough.density(setup.analysis) > _BUSY
    # No step pins down the phase of an oscillation that runs free of the trigger, or far above the sample rate.
    if rough.outcome == Outcome.OSCILLATES or (is_busy and judge(setup, deck, rough) == Outcome.OSCILLATES):
        return 0, None
    errors, start = dict[int, float](), 0 if is_busy else setup.solver.level
    while (level := max(errors, default=start - 1) + 1) <= MAX_LEVEL:
        try:
            # By the level that it was solved at, or a trace could be its own reference.
            trace = trace_at(level)
            reference = trace_at(trace.level + _LEVELS_TO_REFERENCE)
        except SimulationError:
            break
        errors[trace.level] = float(np.abs(samples_of(trace) - samples_of(reference)).max())
        if errors[trace.level] <= _TARGET:
            return trace.level, errors[trace.level]
        if reference.outcome != Outcome.FINE or len(reference.points) * len(deck.elements) > _MOST_WORK:
            break
    # Short of the target, pay for no level that brought little.
    level = next((level for level, error in errors.items() if error <= 1.5 * min(errors.values())), start)
    return level, errors.get(level)
