"""Finding the start of a single-shot response in a capture that does not show the stimulus.

The onset is where the response first leaves its level at rest, compared with the same point of the nominal response.
A cross-correlation would take a fault that slows the response for a late trigger.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.bench_setup import BenchSetup
from analogdx.inference.readings import find_noise, find_quantum
from analogdx.measurement.captures import Trace

# A response has begun once it is this share of its largest excursion from its level at rest.
_ONSET_LEVEL = 0.1
# A trace at rest stays within so many times its RMS noise, plus this share of its swing for drift.
_NOISE_PEAK, _DRIFT = 6.0, 0.02
_FEWEST_AT_REST = 3


def moves_before_stimulus(bench: BenchSetup, time: NDArray, channels: Sequence[Trace]) -> bool:
    """Return whether the signal moves before the stimulus has started, which shows that time zero is wrong."""
    _, time, trace = _clearest_trace(bench, time, channels)
    early = trace[time < _start_of_stimulus(bench) - bench.jitter - bench.step]
    if len(early) < _FEWEST_AT_REST:
        return False
    # A median of three passes over a single spike.
    early = np.median([early[:-2], early[1:-1], early[2:]], axis=0)
    return bool(np.abs(early - np.median(early)).max() > _rest_band(trace))


def find_onset(bench: BenchSetup, time: NDArray, channels: Sequence[Trace]) -> float | None:
    """Return the capture's time at which the stimulus started, or None unless the trace rests and then moves."""
    probe, time, trace = _clearest_trace(bench, time, channels)
    start, nominal = _start_of_stimulus(bench), bench.nominal[probe]
    if bench.start > start or len(trace) <= 2 * _FEWEST_AT_REST or _ONSET_LEVEL * np.ptp(trace) < _rest_band(trace) / 2:
        return None
    seen, usual = _crossing(time, trace, np.median(trace[:_FEWEST_AT_REST])), _crossing(bench.axis, nominal, nominal[0])
    # An oscillator also rests between its edges, but only briefly.
    if usual is None or seen is None or seen - time[0] < max(-2 * seen, _FEWEST_AT_REST * (time[1] - time[0])):
        return None
    return seen - usual


def _start_of_stimulus(bench: BenchSetup) -> float:
    times, levels = bench.stimulus
    return float(times[np.argmax(np.diff(levels) != 0)]) if len(times) > 1 else 0.0


def _clearest_trace(bench: BenchSetup, time: NDArray, channels: Sequence[Trace]) -> tuple[int, NDArray, NDArray]:
    """Return the probe with the best signal-to-noise ratio, and its times and samples around the window."""
    probe, span = int(np.argmax(bench.swings / bench.noises)), bench.axis[-1]
    # A quarter of a period is too short to hold the response to an earlier pulse of the same train.
    rows = slice(*time.searchsorted([-min(span, bench.period / 4 or span), 2 * span]))
    return probe, time[rows], channels[probe].samples[rows]


def _rest_band(trace: NDArray) -> float:
    return _NOISE_PEAK * find_noise(trace) + 1.5 * find_quantum(trace, np.inf) + _DRIFT * float(np.ptp(trace))


def _crossing(time: NDArray, trace: NDArray, rest: float) -> float | None:
    """Return when the trace first passes the onset level, or None if it starts beyond it or never moves."""
    excursions = np.abs(trace - rest)
    level = _ONSET_LEVEL * excursions.max()
    if not (first := int(np.argmax(excursions > level))):
        return None
    return float(np.interp(level, excursions[first - 1 : first + 1], time[first - 1 : first + 1]))
