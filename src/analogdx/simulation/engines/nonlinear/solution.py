"""The responses of a nonlinear circuit for many draws at once."""

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.simulation.engines.nonlinear.integration import Integrator
from analogdx.simulation.engines.nonlinear.shooting import settle
from analogdx.simulation.runs import PHYSICAL_LIMIT, Setup


def respond(integrator: Integrator, setup: Setup, draws: Draws) -> tuple[NDArray, NDArray[np.bool_]]:
    """Return draws × probes × samples, and whether each draw was solved and is stable. Only those have a response."""
    window = setup.measurement.as_transient()
    times = window.axis + draws.delays[:, None]
    solve = settle if window.settle_period else _from_switch_on
    with np.errstate(all="ignore"):
        try:
            waveforms, is_solved = solve(integrator, setup, draws.values, times)
        except np.linalg.LinAlgError:  # one board's singular matrix stops NumPy's work on all
            if len(draws) == 1:
                return np.zeros((1, len(setup.probes), window.samples)), np.zeros(1, bool)
            singles = [respond(integrator, setup, draws.take([row])) for row in range(len(draws))]
            waveforms, is_solved = map(np.concatenate, zip(*singles, strict=True))
        return waveforms, is_solved & (np.abs(waveforms).max(axis=(1, 2)) < PHYSICAL_LIMIT)


def _from_switch_on(integrator: Integrator, setup: Setup, values: NDArray, times: NDArray) -> tuple[NDArray, NDArray]:
    window, start = setup.measurement.as_transient(), integrator.operating_points(values)
    is_solved, waveforms = (
        integrator.is_stable(start, window.step),
        np.zeros((len(values), len(setup.probes), window.samples)),
    )
    # A trigger that is later than usual takes a longer run, by whole samples so that other boards have no say in it.
    extra_samples = np.ceil(np.maximum(times[:, -1] - window.stop, 0) / window.step)
    for extra in np.unique(extra_samples[is_solved]):
        rows = np.flatnonzero(is_solved & (extra_samples == extra))
        schedule = integrator.schedule(setup, window.stop + extra * window.step * (1 + 1e-9))
        state = start.unknowns[rows], start.charges[rows], start.extremes[rows]
        end = integrator.run(schedule, values[rows], *state, np.maximum(times[rows], 0))
        waveforms[rows], is_solved[rows] = end.samples, integrator.is_stable(end, window.step)
    return waveforms, is_solved
