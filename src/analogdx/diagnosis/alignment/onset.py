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


def find_onset(bench: BenchSetup, time: NDArray, channels: Sequence[Trace]) -> tuple[float | None, bool]:
    """Return the capture's time at which the stimulus started, and whether the trace moves before the stimulus should.

    The time is None unless the trace rests and then moves. The probe with the best signal-to-noise ratio decides.
    """
    probe, span, (corners, levels) = int(np.argmax(bench.swings / bench.noises)), bench.axis[-1], bench.stimulus
    start = corners[np.argmax(np.diff(levels) != 0)] if len(corners) > 1 else 0.0
    # A quarter of a period is too short to hold the response to an earlier pulse of the same train.
    rows = slice(*time.searchsorted([-min(span, bench.period / 4 or span), 2 * span]))
    time, trace, nominal = time[rows], channels[probe].samples[rows], bench.nominal[probe]
    if len(trace) <= 2 * _FEWEST_AT_REST:
        return None, False
    rest_band = _noise_band(trace) + _DRIFT * np.ptp(trace)

    early = trace[time < start - bench.jitter - bench.step]
    early = np.median([early[:-2], early[1:-1], early[2:]], axis=0)  # a median of three passes over a single spike
    moves_early = bool(len(early) and np.abs(early - np.median(early)).max() > rest_band)
    # Where noise alone could pass the onset level, the crossing would fall anywhere.
    if bench.start > start or _ONSET_LEVEL * np.ptp(trace) < rest_band / 2:
        return None, moves_early
    seen, usual = _crossing(time, trace, np.median(trace[:_FEWEST_AT_REST])), _crossing(bench.axis, nominal, nominal[0])
    # An oscillator also rests between its edges, but only briefly.
    if usual is None or seen is None or seen - time[0] < max(-2 * seen, _FEWEST_AT_REST * (time[1] - time[0])):
        return None, moves_early
    return seen - usual, moves_early


def has_movement(bench: BenchSetup, samples: NDArray) -> bool:
    """Return whether any of the probes × samples moves enough, beside noise and drift, to show where in time it is."""
    return any(
        np.ptp(trace) > 2 * _noise_band(trace) + _DRIFT * swing
        for trace, swing in zip(samples, bench.swings, strict=True)
    )


def _noise_band(trace: NDArray) -> float:
    return _NOISE_PEAK * find_noise(trace) + 1.5 * find_quantum(trace, np.inf)


def _crossing(time: NDArray, trace: NDArray, rest: float) -> float | None:
    """Return when the trace first passes the onset level, or None if it starts beyond it or never moves."""
    excursions = np.abs(trace - rest)
    level = _ONSET_LEVEL * excursions.max()
    if not (first := int(np.argmax(excursions > level))):
        return None
    return float(np.interp(level, excursions[first - 1 : first + 1], time[first - 1 : first + 1]))
