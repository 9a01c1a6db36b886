"""Two descriptions of a circuit: the frequency response of each class, and its sensitivity to each part."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.circuit.faults.fault import HEALTHY
from analogdx.circuit.parameters import FaultValue
from analogdx.circuit.stimulus import with_ac_drive
from analogdx.simulation.batches import run_alone, run_batches
from analogdx.simulation.engines.class_engines import engine_of_class
from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.engines.selection import EngineSelection
from analogdx.simulation.runs import Runs
from analogdx.simulation.scheduling.batch import Batch
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

SENSITIVITY_STEP = 0.02


def frequency_responses(testbench: Testbench, choice: EngineSelection, workers: Workers) -> tuple[NDArray, NDArray]:
    """Return frequencies, and the complex gains of a typical board as classes × probes × frequencies.

    The frequencies are those that the testbench's measurement can see. A class that gives no measurement has NaN.
    """
    sweep = testbench.measurement.frequency_band()
    driven = replace(testbench, deck=with_ac_drive(testbench.deck, testbench.source_key), measurement=sweep)
    setups = [driven.setup(fault, choice.nominal.noise) for fault in testbench.faults]
    runs = Runs.empty(setups[0], len(setups))
    engines = [engine_of_class(engine_named(choice.engine), driven, fault) for fault in testbench.faults]
    classes = enumerate(zip(setups, map(testbench.population.typical, testbench.faults), strict=True))
    run_batches([Batch(engines[at], setup, draw, runs.part(at, 1)) for at, (setup, draw) in classes], workers)
    return sweep.axis, _or_nan(runs)


def sensitivities(testbench: Testbench, choice: EngineSelection, workers: Workers) -> NDArray[np.float64]:
    """Return parameters × probes: the RMS change of the nominal circuit's samples for a change of 1% in a parameter.

    The derivatives are central differences, with a relative step of `SENSITIVITY_STEP` either way.
    """
    typical = testbench.population.typical(HEALTHY)
    count = len(typical.parameters)
    steps = np.diag([SENSITIVITY_STEP * (not isinstance(parameter, FaultValue)) for parameter in typical.parameters])
    values = typical.values * (1 + np.concatenate([steps, -steps]))
    draws = Draws(np.zeros(2 * count, np.uint64), typical.parameters, values, np.zeros(2 * count))
    setup = replace(testbench.setup(HEALTHY, choice.nominal.noise), solver=choice.nominal.solver)
    waveforms = _or_nan(run_alone(engine_named(choice.engine), setup, draws, workers))
    slopes = (waveforms[:count] - waveforms[count:]) * 0.01 / (2 * SENSITIVITY_STEP)
    return np.sqrt(np.mean(np.abs(slopes) ** 2, axis=2))


def _or_nan(runs: Runs) -> NDArray:
    """Return the runs' waveforms, with NaN for those that gave no measurement."""
    return np.where(runs.measured[:, None, None], runs.waveforms, np.nan)
