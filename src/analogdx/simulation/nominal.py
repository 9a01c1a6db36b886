"""The circuit with every part at its nominal value, which sets up the instrument for a campaign."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.circuit.selection import board_parts
from analogdx.errors import SimulationError, located
from analogdx.measurement.measurements import Transient
from analogdx.simulation.batches import run_alone
from analogdx.simulation.engines.ngspice.convergence import converge
from analogdx.simulation.engines.ngspice.engine import NGSPICE
from analogdx.simulation.runs import Engine, Outcome, Setup, Solver
from analogdx.simulation.solver_output import find_operating_point
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

_SECONDS_FOR_OPERATING_POINT = 5.0


@dataclass(frozen=True)
class Nominal:
    waveforms: NDArray
    outcome: Outcome
    noise: tuple[float, ...]
    """The instrument's RMS noise on each probe, which by default follows from the waveforms."""
    limits: NDArray[np.float64]
    """Probes × 2: the widest range of each channel."""
    solver: Solver


def find_nominal(testbench: Testbench, engine: Engine, workers: Workers) -> Nominal:
    # Until the signal's size is known, nothing is too large to ignore.
    setup = testbench.setup(HEALTHY, noise=(np.inf,) * len(testbench.probes))
    with located(testbench.netlist.path):
        if engine is not NGSPICE:
            return _simulate(testbench, engine, setup, workers)
        if not (isinstance(setup.analysis, Transient) and setup.analysis.initial_conditions):
            check_operating_point(setup, workers)
        rough = _simulate(testbench, engine, setup, workers)
        if isinstance(setup.analysis, Transient) and setup.analysis.protocol == "paper":
            return rough
        pilot, jitter = testbench.population.typical(HEALTHY), testbench.population.jitter
        try:
            solver = workers.call(converge, replace(setup, noise=rough.noise), pilot, jitter, rough.limits).solver
        except SimulationError:
            solver = setup.solver
        return _simulate(testbench, engine, replace(setup, noise=rough.noise, solver=solver), workers)


def _simulate(testbench: Testbench, engine: Engine, setup: Setup, workers: Workers) -> Nominal:
    runs = run_alone(engine, setup, testbench.population.typical(HEALTHY), workers)
    if runs.causes:
        raise SimulationError(f"the nominal circuit fails: {runs.causes[0]}")
    waveforms, instrument = runs.waveforms[0].copy(), testbench.settings.instrument
    noise = instrument.noise_for(testbench.probes, waveforms)
    supplies = [abs(source.value or 0) for source in board_parts(testbench.deck) if source.kind == "v"]
    channels = zip(testbench.probes, noise, waveforms, strict=True)
    limits = np.array([instrument.limits_for(*channel, max(supplies, default=0.0)) for channel in channels])
    return Nominal(waveforms, Outcome(runs.outcomes[0]), noise, limits, setup.solver)


def check_operating_point(setup: Setup, workers: Workers) -> None:
    """Apart from the run, which would only hang or fail without saying why."""
    causes = []
    for safer in (False, True):
        trial = replace(setup, timeout=min(setup.timeout, _SECONDS_FOR_OPERATING_POINT), solver=Solver(safer=safer))
        try:
            return workers.call(find_operating_point, trial)
        except SimulationError as error:
            causes.append(str(error))
    raise SimulationError(f"the operating point does not converge: {causes[0]}")
