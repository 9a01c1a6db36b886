"""A sine wave for a circuit whose file has only a sweep, so that a meter has something to read."""

import numpy as np

from analogdx.measurement.measurements import Window
from analogdx.quantities import format_spice
from analogdx.simulation.engines.selection import choose_engine
from analogdx.simulation.testbench import Testbench
from analogdx.simulation.workers import Workers

# Neither the input nor the first probe has a peak of more than this, so that the circuit stays linear.
_MOST_PEAK = 0.2


def with_sine(testbench: Testbench, workers: Workers) -> Testbench:
    """Return the swept testbench with a small sine as its stimulus, in the middle of the first probe's pass band."""
    settings, source = testbench.settings, testbench.source
    assert source
    gains = np.abs(choose_engine(testbench, workers).nominal.waveforms[0])
    passed = testbench.measurement.axis[gains >= gains.max() / 2**0.5]
    frequency = float(f"{passed[len(passed) // 2]:.2g}")
    peak = float(f"{_MOST_PEAK / max(gains.max(), 1):.1g}")
    level = source.waveform.rest if source.waveform else source.value or 0.0
    waveform = f"SIN({' '.join(map(format_spice, (level, peak, frequency)))})"
    stimulus = settings.stimulus.model_copy(update={"source": source.name, "waveform": waveform})
    driven = settings.model_copy(update={"sweep": None, "window": Window(), "stimulus": stimulus})
    return Testbench.build(driven, workers, testbench.netlist)
