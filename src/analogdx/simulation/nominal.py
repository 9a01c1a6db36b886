"""The circuit with every part at its nominal value. Its response sets up the instrument for a campaign."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.circuit.selection import board_parts
from analogdx.errors import SimulationError, located
from analogdx.measurement.ranging import widest_range
from analogdx.simulation.batches import run_alone
from analogdx.simulation.engines.base import Engine, Pilots
from analogdx.simulation.runs import Outcome, Setup, Solver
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


def find_nominal(testbench: Testbench, engine: Engine, workers: Workers) -> Nominal:
    """Simulate the nominal circuit on an engine, or raise a `SimulationError` that says why it cannot be done.

    An engine with a step to tune runs it twice: roughly, to find the noise, and then finely enough for that noise.
    """
    # Until the signal's size is known, the noise is taken to be infinite, so that no error is too large.
    setup = testbench.setup(HEALTHY, noise=(np.inf,) * len(testbench.probes))
    with located(testbench.netlist.path):
        engine.prepare(setup, testbench.population.typical(HEALTHY), workers)
        rough = _simulate(testbench, engine, setup, workers)
        if not engine.tunes_solver or setup.measurement.keeps_solver_points:
            return rough
        solver = rough.solver
        with suppress(SimulationError):
            solver = workers.call(engine.run_pilots, nominal_pilots(testbench, rough)).solver
        return _simulate(testbench, engine, replace(setup, noise=rough.noise, solver=solver), workers)


def nominal_pilots(testbench: Testbench, nominal: Nominal) -> Pilots:
    """Return the nominal board as a single pilot, with the noise and the limits that its response has set."""
    setup = replace(testbench.setup(HEALTHY, nominal.noise), solver=nominal.solver)
    return Pilots(setup, testbench.population.typical(HEALTHY), testbench.population.jitter, nominal.limits)


def _simulate(testbench: Testbench, engine: Engine, setup: Setup, workers: Workers) -> Nominal:
    runs = run_alone(engine, setup, testbench.population.typical(HEALTHY), workers)
    if runs.causes:
        raise SimulationError(f"the nominal circuit fails: {runs.causes[0]}")
    waveforms, instrument = runs.waveforms[0].copy(), testbench.settings.instrument
    noise = instrument.noise_for(testbench.probes, waveforms)
    sources = (part for part in board_parts(testbench.deck) if part.kind == "v")
    largest_supply = max((abs(source.value or 0) for source in sources), default=0.0)
    limits = [
        instrument.stated_range(probe) or widest_range(probe, rms, waveform, largest_supply)
        for probe, rms, waveform in zip(testbench.probes, noise, waveforms, strict=True)
    ]
    return Nominal(waveforms, Outcome(runs.outcomes[0]), noise, np.array(limits), setup.solver)
