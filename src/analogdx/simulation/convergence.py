"""Finding how long a class must settle, and how finely it must be solved, for an instrument not to notice."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.errors import SimulationError
from analogdx.measurement.analyses import Transient
from analogdx.simulation.engine import Setup, Solver, run_decks, sample, solve

ERROR_SHARE_OF_NOISE = 0.2
MAX_LEVEL = 10
MAX_SETTLE_PERIODS = 4096
# Pilots must do better than the promise: the reference has an error too, and other draws differ.
_PILOT_MARGIN = 0.6
_LEVELS_TO_REFERENCE = 3
_TRIGGER_POSITIONS = 21


@dataclass(frozen=True)
class Convergence:
    solver: Solver
    error: float | None
    """The pilots' largest error as a share of the noise, or None where no pilot ran."""
    settled: bool = True


def converge(setup: Setup, pilots: Draws, noise: NDArray[np.float64], jitter: float) -> Convergence:
    """The least work, from the setup's own solver up, that serves every pilot that ngspice can finish."""
    found = Convergence(setup.solver, None)
    for row in range(len(pilots)):
        try:
            pilot = _converge_one(setup, pilots.take([row]), noise, jitter, found.solver)
        except SimulationError:
            continue  # the campaign meets the same failure, and records it
        error = max(pilot.error or 0.0, found.error or 0.0)
        found = Convergence(pilot.solver, error, found.settled and pilot.settled)
    return found


def _converge_one(setup: Setup, pilot: Draws, noise: NDArray, jitter: float, solver: Solver) -> Convergence:
    @cache
    def response(level: int, periods: int) -> NDArray:
        trial = replace(setup, solver=Solver(level, periods))
        points, traces = solve(trial, next(run_decks(trial, pilot, latest_trigger=jitter)))
        delays = np.linspace(-jitter, jitter, _TRIGGER_POSITIONS)
        return np.array([sample(trial, points, traces, delay)[1] for delay in delays]) / noise[:, None]

    def refine(level: int, periods: int) -> tuple[int, float]:
        while True:
            error = np.abs(response(level, periods) - response(level + _LEVELS_TO_REFERENCE, periods)).max()
            if error <= target or level == MAX_LEVEL:
                return level, float(error)
            level += 1

    def is_settled(level: int, periods: int) -> bool:
        # A slow drift moves little in each doubling, so the moves must also be dying away.
        first, second, third = (response(level, periods * times) for times in (1, 2, 4))
        early, late = np.abs(second - first).max(), np.abs(third - second).max()
        drift = np.abs((third - second).mean(axis=(0, 2))).max()
        return bool(early + late <= 2 * target and (late <= early or drift <= target / 100))

    target = ERROR_SHARE_OF_NOISE * _PILOT_MARGIN
    assert isinstance(setup.analysis, Transient)
    periods = max(solver.settle_periods, 1) if setup.analysis.settle_period else 0
    level, error = refine(solver.level, min(periods, 1))
    if not periods:
        return Convergence(Solver(level), error)
    while not (settled := is_settled(level, periods)) and periods < MAX_SETTLE_PERIODS:
        periods *= 2
    level, error = refine(level, periods)
    return Convergence(Solver(level, periods), error, settled)
