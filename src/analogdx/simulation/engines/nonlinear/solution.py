"""The responses of a nonlinear circuit for many draws at once."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.simulation.engines.linear.sources import UnsupportedError
from analogdx.simulation.engines.nonlinear.integration import Integrator
from analogdx.simulation.engines.nonlinear.shooting import settle
from analogdx.simulation.run_decks import alike_in_instance_values, with_instance_values
from analogdx.simulation.runs import PHYSICAL_LIMIT, Outcome, Setup

# Processor seconds, fitted to benchmarks/nonlinear.py: for each instruction and board, and roughly for each part.
_PER_INSTRUCTION, _PER_PART, _PER_PART_TO_START = 3.5e-10, 2e-5, 4e-4
_NUMBERS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Solutions:
    """What became of some draws. Each array has a row for each draw."""

    waveforms: NDArray
    """Draws × probes × samples."""
    outcomes: NDArray[np.uint8]
    """The `Outcome` of each draw. It is `UNSOLVED` for one that is left to ngspice."""
    errors: NDArray[np.float64]
    """The estimated error of each response, as a share of the noise. It is NaN where there is no estimate."""
    seconds: NDArray[np.float64]
    """The processor time that each draw's instructions are worth, while all lanes are busy."""


def why_unsupported(setup: Setup) -> str:
    """Return the first part, card or setting that the engine does not understand, or an empty string."""
    if setup.measurement.keeps_solver_points:
        return "the paper protocol keeps ngspice's own time points"
    if setup.measurement.initial_conditions:
        return "it does not start from initial conditions"
    try:
        Integrator(setup, ()).schedule(replace(setup, noise=(1.0,)), setup.measurement.as_transient().stop)
    except UnsupportedError as error:
        return str(error)
    return ""


def estimate_seconds(setup: Setup) -> float:
    """Return about how much processor time a run takes while all lanes are busy, from the circuit's size alone."""
    return _PER_PART * len(setup.deck.elements)


def seconds_to_start(setup: Setup) -> float:
    """Return about how much processor time it takes to turn the setup's deck into a program."""
    return _PER_PART_TO_START * len(setup.deck.elements)


def solve(setup: Setup, draws: Draws) -> Solutions:
    """Simulate the draws. If they change parameters of subcircuits, call this in a worker."""
    count, shape = len(draws), (len(setup.probes), setup.measurement.samples)
    outcomes = np.full(count, Outcome.UNSOLVED, np.uint8)
    found = Solutions(np.zeros((count, *shape)), outcomes, np.full(count, np.nan), np.zeros(count))
    for rows in alike_in_instance_values(draws, np.arange(count)):
        try:
            deck = with_instance_values(setup, draws.changed(rows[0]))
            integrator = Integrator(replace(setup, deck=deck), draws.parameters)
        except UnsupportedError:
            continue
        # Checking the stability takes a dense matrix for each board.
        pieces = -(-len(rows) * (found.waveforms[0].size + len(integrator.program.unknowns) ** 2) // _NUMBERS_AT_ONCE)
        for piece in np.array_split(rows, min(pieces, len(rows))):
            found.waveforms[piece], is_solved = respond(integrator, setup, draws.take(piece))
            outcomes[piece[is_solved]] = Outcome.FINE
        found.seconds[rows] = _PER_INSTRUCTION * integrator.work / len(rows)
    return found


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
