"""What the nominal circuit does: its frequency responses, and how much each part matters."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.draws import Draws
from analogdx.circuit.faults import HEALTHY
from analogdx.circuit.stimulus import with_ac_drive
from analogdx.measurement.analyses import AcSweep
from analogdx.simulation.batches import run_batches
from analogdx.simulation.testbench import Nominal, Testbench
from analogdx.simulation.workers import Workers

SENSITIVITY_STEP = 0.02


def frequency_responses(testbench: Testbench, workers: Workers) -> tuple[NDArray, NDArray]:
    """Frequencies, and classes × probes × frequencies of complex gain, over the band that the window sees."""
    window = testbench.analysis
    lowest = math.floor(math.log10(1 / (window.stop - window.start)))
    sweep = AcSweep(10.0**lowest, math.ceil(math.log10(0.5 / window.step)) - lowest or 1)
    driven = replace(testbench, deck=with_ac_drive(testbench.deck, testbench.source_key))
    batches = [
        (replace(driven.setup(fault), analysis=sweep), testbench.population.typical(fault))
        for fault in testbench.faults
    ]
    return sweep.axis, np.array([runs.waveforms[0] for runs in run_batches(batches, workers)])


def sensitivities(testbench: Testbench, nominal: Nominal, workers: Workers) -> NDArray[np.float64]:
    """Parts × probes: the RMS change of the sampled waveform for 1% of each part, by central differences."""
    typical = testbench.population.typical(HEALTHY)
    count = len(typical.parts)
    factors = 1 + SENSITIVITY_STEP * np.concatenate([np.eye(count), -np.eye(count)])
    draws = Draws(np.zeros(2 * count, np.uint64), typical.parts, typical.values * factors, np.zeros(2 * count))
    [runs] = run_batches([(testbench.setup(HEALTHY, nominal.solver), draws)], workers)
    slopes = (runs.waveforms[:count] - runs.waveforms[count:]) * 0.01 / (2 * SENSITIVITY_STEP)
    return np.sqrt(np.mean(slopes**2, axis=2))
