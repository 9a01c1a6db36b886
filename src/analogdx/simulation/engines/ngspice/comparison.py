"""Measuring another engine's error, by comparing its response with ngspice's.

ngspice has an error of its own, which shrinks with its step. So the step is refined until the two agree, and the
difference is the smallest that any step leaves: the minimum over steps of max |ngspice − engine| / noise, where the
maximum is over probes and samples. A difference that stays is the engine's only if ngspice has converged: it must be
well above the change that ngspice's last refinement made. A free-running circuit's samples may also be early or late by
the measurement's `timing_tolerance`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analogdx.errors import SimulationError
from analogdx.simulation.engines.base import ERROR_SHARE_OF_NOISE, Pilots, error_scale
from analogdx.simulation.engines.ngspice.analyses import nearest_samples, samples_of, solve
from analogdx.simulation.engines.ngspice.solver_output import SolverOutput
from analogdx.simulation.engines.ngspice.steady_state import find_slow_parts
from analogdx.simulation.run_decks import deck_of
from analogdx.simulation.runs import Setup, Solver

_LEVELS = (3, 6, 8, 10, 12)
# Below this level Newton's tolerance leaves an error that refining does not show, of up to so many times the noise.
_TIGHT_LEVEL, _HIDDEN_ERROR = 10, 5.0


@dataclass(frozen=True)
class Comparison:
    """How an engine's response differs from ngspice's. Both numbers are shares of the noise."""

    difference: float
    """The smallest difference that any of ngspice's steps left."""
    doubt: float
    """How far ngspice's finest response may itself be off."""
    output: SolverOutput
    """ngspice's output at its coarsest step."""

    @property
    def agrees(self) -> bool:
        """Whether the difference is within the error that an engine may have."""
        return self.difference <= ERROR_SHARE_OF_NOISE

    @property
    def differs(self) -> bool:
        """Whether the difference is too large, even if ngspice is as far off as it may be."""
        return self.difference - self.doubt > ERROR_SHARE_OF_NOISE


def compare(
    pilots: Pilots, row: int, waveforms: NDArray, solve_at: Callable[[Setup], SolverOutput], stops_early: bool = True
) -> Comparison:
    """Compare probes × samples with what `solve_at` gives for the pilots' setup at ever finer steps.

    If it `stops_early`, refining ends once the two are sure to differ. It raises a `SimulationError` if even the
    coarsest step fails. Call it in a worker.
    """
    setup, delay = pilots.setup, float(pilots.draws.delays[row])
    scale = error_scale(setup, np.abs(waveforms).max(axis=1), np.abs(pilots.limits).max(axis=1))[:, None]

    def distance(output: SolverOutput, samples: NDArray) -> float:
        return float((np.abs(nearest_samples(setup, output, delay, samples) - samples) / scale).max())

    coarsest = last = solve_at(replace(setup, solver=Solver(_LEVELS[0], setup.solver.slow_parts)))
    is_stepped = setup.measurement.is_time_stepped
    found = Comparison(distance(coarsest, waveforms), np.inf if is_stepped else 0.0, coarsest)
    for level in _LEVELS[1:] if is_stepped else ():
        if found.agrees or (stops_early and found.differs):
            break
        density = coarsest.points_per_sample(setup.measurement.as_transient())
        try:
            finer = solve_at(replace(setup, solver=Solver(level, setup.solver.slow_parts, density)))
        except SimulationError:
            break
        doubt = 2 * distance(finer, samples_of(setup, last, delay)) + _HIDDEN_ERROR * (level < _TIGHT_LEVEL)
        found, last = Comparison(min(found.difference, distance(finer, waveforms)), doubt, coarsest), finer
    return found


def error_against_ngspice(pilots: Pilots, row: int, waveforms: NDArray) -> float:
    """Return the error of an engine's probes × samples for one pilot, as a share of the noise. Call it in a worker.

    ngspice makes the whole measurement by itself, settling included. It raises a `SimulationError` if it cannot.
    """
    setup, jitter = pilots.setup, abs(float(pilots.draws.delays[row]))
    deck = deck_of(setup, pilots.draws, row)
    if setup.measurement.settle_period:
        pilots = replace(pilots, setup=setup.with_solver(slow_parts=find_slow_parts(setup, deck)))
    return compare(pilots, row, waveforms, lambda trial: solve(trial, deck, jitter), stops_early=False).difference
