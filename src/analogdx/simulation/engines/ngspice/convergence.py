"""Choosing how finely ngspice must step through a transient for the instrument not to notice its error.

The method is step refinement. The error at one level is estimated as the largest difference from a run three levels
finer, over probes, samples and trigger times, in units of the noise. The level rises until that meets the target.
"""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import Deck
from analogdx.errors import SimulationError
from analogdx.simulation.engines.base import ERROR_SHARE_OF_NOISE, Pilots
from analogdx.simulation.engines.ngspice.analyses import analysis_for, nearest_samples, samples_of, solve
from analogdx.simulation.engines.ngspice.solver_output import SolverOutput
from analogdx.simulation.engines.ngspice.steady_state import find_slow_parts
from analogdx.simulation.run_decks import deck_of
from analogdx.simulation.runs import Outcome, Setup, Solver

MAX_LEVEL = 12
# Pilots must do better than the bound, since the finer run has an error too, and other draws differ.
_TARGET = 0.6 * ERROR_SHARE_OF_NOISE
_LEVELS_TO_REFERENCE = 3
_TRIGGER_POSITIONS = 21
# Refining stops when solver points times parts pass this in one run, which is some seconds of work.
_MOST_WORK = 5e6
# A circuit that needs more solver points for each sample than this, at ngspice's default step, may be oscillating.
_MANY_POINTS_PER_SAMPLE = 10


def converge(pilots: Pilots) -> tuple[Solver, float | None]:
    """Return the cheapest solver settings that serve every pilot that ngspice can finish, and their largest error.

    The error is a share of the noise, or None if that of some pilot could not be measured. The search starts at the
    setup's own level, so that most classes share the level of the nominal circuit.
    """
    setup = pilots.setup
    window = setup.measurement.as_transient()
    results = []
    for row in range(len(pilots.draws)):
        with suppress(SimulationError):  # the campaign meets the same failure, and records it
            deck = deck_of(setup, pilots.draws, row)
            if window.settle_period:
                slow_parts = find_slow_parts(replace(setup, solver=Solver(0, setup.solver.slow_parts)), deck)
                setup = setup.with_solver(slow_parts=slow_parts)
            if not pilots.tunes_step:
                continue
            rough = solve(setup.with_solver(level=0, density=0.0), deck, pilots.jitter)
            setup = setup.with_solver(density=max(rough.points_per_sample(window), setup.solver.density))
            results.append(_refine(setup, deck, rough, pilots.jitter, pilots.limits))
            setup = setup.with_solver(level=max(level for level, _ in results))
    errors = [error for _, error in results if error is not None]
    return setup.solver, max(errors) if errors and len(errors) == len(results) else None


def solve_by_refinement(setup: Setup, deck: Deck, delay: float) -> tuple[SolverOutput, Outcome, float]:
    """Return the output, the outcome and the estimated error of a run that chooses its own step.

    Each level about halves the error, so the error of the finer of two runs that are k levels apart is their difference
    over 2ᵏ − 1 (Richardson's estimate). Refining stops when that meets the target, stops falling, or costs too much.
    The error is NaN if there was no second run.
    """
    setup, analysis, error = replace(setup, solver=Solver(safer=setup.solver.safer)), analysis_for(setup), math.nan
    if setup.measurement.settle_period:
        with suppress(SimulationError):  # the run itself meets the same failure
            setup = setup.with_solver(slow_parts=find_slow_parts(setup, deck))
    output = analysis.solve(setup, deck, abs(delay))
    outcome = analysis.outcome(setup, deck, output)
    if not setup.measurement.is_time_stepped or outcome != Outcome.FINE:
        return output, outcome, error
    setup = setup.with_solver(density=output.points_per_sample(setup.measurement.as_transient()))
    with suppress(SimulationError):
        while (level := output.level + _LEVELS_TO_REFERENCE) <= MAX_LEVEL:
            finer = analysis.solve(setup.with_solver(level=level), deck, abs(delay))
            samples = samples_of(setup, output, delay)
            change = np.abs(nearest_samples(setup, finer, delay, samples) - samples) / setup.noise_column
            before, error = error, float(change.max()) / (2**_LEVELS_TO_REFERENCE - 1)
            output, outcome = finer, finer.outcome
            if error <= _TARGET / 2 or error > before or len(finer.points) * len(deck.elements) > _MOST_WORK / 4:
                break
    return output, outcome, error


def _refine(setup: Setup, deck: Deck, rough: SolverOutput, jitter: float, limits: NDArray) -> tuple[int, float | None]:
    """Return the level that one pilot needs and its error there, given its `rough` output at level 0."""

    @cache
    def output_at(level: int) -> SolverOutput:
        return solve(setup.with_solver(level=level), deck, jitter) if level else rough

    def error_of(output: SolverOutput, reference: SolverOutput, delay: float) -> float:
        """Return the largest difference in units of the noise, as far as the instrument's widest range shows it."""
        samples = samples_of(setup, output, delay)
        both = np.clip([samples, nearest_samples(setup, reference, delay, samples)], limits[:, :1], limits[:, 1:])
        return float((np.ptp(both, axis=0) / setup.noise_column).max())

    is_fast = rough.points_per_sample(setup.measurement.as_transient()) > _MANY_POINTS_PER_SAMPLE
    outcome = analysis_for(setup).outcome(setup, deck, rough) if is_fast else rough.outcome
    # No step pins down the phase of an oscillation that runs free of the trigger, or far above the sample rate.
    if outcome == Outcome.OSCILLATES:
        return 0, None
    errors: dict[int, float] = {}
    start = 0 if is_fast else setup.solver.level
    while (level := max(errors, default=start - 1) + 1) <= MAX_LEVEL:
        try:
            output = output_at(level)
            # Settling may have raised the level. Counting from the one asked for could compare an output with itself.
            reference = output_at(output.level + _LEVELS_TO_REFERENCE)
        except SimulationError:
            break
        delays = np.linspace(-jitter, jitter, _TRIGGER_POSITIONS)
        errors[output.level] = max(error_of(output, reference, delay) for delay in delays)
        if errors[output.level] <= _TARGET:
            return output.level, errors[output.level]
        if reference.outcome != Outcome.FINE or len(reference.points) * len(deck.elements) > _MOST_WORK:
            break
    # The target was missed, so take the coarsest level whose error is nearly the smallest.
    level = next((level for level, error in errors.items() if error <= 1.5 * min(errors.values())), start)
    return level, errors.get(level)
