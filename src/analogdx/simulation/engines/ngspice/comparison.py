"""Measuring another engine's error, by comparing its response with ngspice's.

ngspice has an error of its own, which shrinks with its step. So the step is refined until the two agree, and the error
is the smallest difference that any step leaves: the minimum over steps of max |ngspice − engine| / noise, where the
maximum is over probes and samples. A free-running circuit's samples may also be early or late by the measurement's
`timing_tolerance`.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analogdx.errors import SimulationError
from analogdx.simulation.engines.base import ERROR_SHARE_OF_NOISE, Pilots
from analogdx.simulation.engines.ngspice.analyses import nearest_samples, solve
from analogdx.simulation.engines.ngspice.steady_state import find_slow_parts
from analogdx.simulation.run_decks import deck_of
from analogdx.simulation.runs import Solver

_LEVELS = (3, 6, 8, 10, 12)
# A response that leaves the instrument's widest range need only agree within this share of its own peak.
_SHARE_OF_PEAK = 1e-3


def error_against_ngspice(pilots: Pilots, row: int, waveforms: NDArray) -> float:
    """Return the error of an engine's probes × samples for one pilot, as a share of the noise. Call it in a worker.

    It raises a `SimulationError` if ngspice cannot run that pilot at all.
    """
    setup, delay = pilots.setup, float(pilots.draws.delays[row])
    deck = deck_of(setup, pilots.draws, row)
    slow_parts = find_slow_parts(setup, deck) if setup.measurement.settle_period else setup.solver.slow_parts
    peaks = np.abs(waveforms).max(axis=1, keepdims=True)
    is_off_screen = peaks > np.abs(pilots.limits).max(axis=1, keepdims=True)
    scale = np.maximum(setup.noise_column, is_off_screen * peaks * _SHARE_OF_PEAK / ERROR_SHARE_OF_NOISE)
    error, density = np.inf, 0.0
    for level in _LEVELS:
        trial = replace(setup, solver=Solver(level, slow_parts, density))
        try:
            output = solve(trial, deck, abs(delay))
        except SimulationError:
            if level == _LEVELS[0]:
                raise
            break
        error = min(error, float((np.abs(nearest_samples(trial, output, delay, waveforms) - waveforms) / scale).max()))
        if error <= ERROR_SHARE_OF_NOISE or not setup.measurement.is_time_stepped:
            break
        density = density or output.points_per_sample(setup.measurement.as_transient())
    return error
