"""The circuit with every part at its nominal value. Its response sets up the instrument for a campaign."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.circuit.selection import board_parts
from analogdx.errors import SimulationError, located
from analogdx.measurement.ranging import widest_range
from analogdx.progress import step
from analogdx.simulation.batches import run_alone
from analogdx.simulation.engines.base import Engine, Pilots
from analogdx.simulation.engines.pilots import Tuning, tuned
from analogdx.simulation.runs import Outcome, Setup, Solver, TooSlowError
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers


@dataclass(frozen=True)
class Nominal:
    """The response of the nominal circuit, and the settings that follow from it."""

    waveforms: NDArray
    """Probes × samples, before the instrument."""
    outcome: Outcome
    noise: tuple[float, ...]
    """The instrument's RMS noise on each probe, which by default follows from the waveforms."""
    limits: NDArray[np.float64]
    """Probes × 2: the widest range of each channel."""
    solver: Solver
    """The solver settings that gave the waveforms. The pilots of each class start from them."""
    seconds: float
    """The modelled processor time of the run that gave the waveforms."""
    spent: float
    """The modelled processor time that it took to find all this."""


def find_nominal(testbench: Testbench, engine: Engine, workers: Workers, allowance: float = math.inf) -> Nominal:
    """Simulate the nominal circuit on an engine, or raise a `SimulationError` that says why it cannot be done.

    An engine whose step follows the noise runs it twice: roughly, to find the noise, and then finely enough for that.
    Each run, and the pilot between them, may take `allowance` seconds.
    """
    # Until the signal's size is known, the noise is taken to be infinite, so that no error is too large.
    setup = replace(testbench.setup(HEALTHY, noise=(np.inf,) * len(testbench.probes)), allowance=allowance)
    with located(testbench.netlist.path), step("simulating the nominal circuit"):
        engine.prepare(setup, testbench.population.typical(HEALTHY), workers)
        rough = _simulate(testbench, engine, setup, workers)
        if not (engine.tunes_solver or engine.controls_error) or setup.measurement.keeps_solver_points:
            return rough
        setup, spent = replace(setup, noise=rough.noise), rough.spent
        if engine.tunes_solver:
            pilots = replace(nominal_pilots(testbench, rough), setup=setup)
            [(_, method, seconds)] = tuned([Tuning(engine, pilots, HEALTHY.label)], workers)
            setup, spent = replace(setup, solver=method.solver), spent + seconds
        fine = _simulate(testbench, engine, setup, workers)
        return replace(fine, spent=spent + fine.spent)


def nominal_pilots(testbench: Testbench, nominal: Nominal) -> Pilots:
    """Return the nominal board as a single pilot, with the noise and the limits that its response has set."""
    setup = replace(testbench.setup(HEALTHY, nominal.noise), solver=nominal.solver)
    return Pilots(setup, testbench.population.typical(HEALTHY), testbench.population.jitter, nominal.limits)


def _simulate(testbench: Testbench, engine: Engine, setup: Setup, workers: Workers) -> Nominal:
    runs = run_alone(engine, setup, testbench.population.typical(HEALTHY), workers)
    if runs.causes:
        hint = "; give a larger budget or timeout" if runs.causes[0] == str(TooSlowError()) else ""
        raise SimulationError(f"the nominal circuit fails: {runs.causes[0]}{hint}")
    waveforms, instrument = runs.waveforms[0].copy(), testbench.settings.instrument
    noise = instrument.noise_for(testbench.probes, waveforms)
    sources = (part for part in board_parts(testbench.deck) if part.kind == "v")
    largest_supply = max((abs(source.value or 0) for source in sources), default=0.0)
    limits = [
        instrument.stated_range(probe) or widest_range(probe, rms, waveform, largest_supply)
        for probe, rms, waveform in zip(testbench.probes, noise, waveforms, strict=True)
    ]
    seconds, by_ngspice = float(runs.seconds[0]), float(runs.ngspice_seconds[0])
    spent = engine.seconds_to_start(setup) + engine.lanes * (seconds - by_ngspice) + by_ngspice
    if runs.handed_over[0]:  # this says little about the runs that the engine does solve
        seconds = engine.estimate_seconds(setup)
    return Nominal(waveforms, Outcome(runs.outcomes[0]), noise, np.array(limits), setup.solver, seconds, spent)
