"""Finding time zero in a capture of a free-running circuit, by the edge trigger that its simulations have too."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.bench_setup import BenchSetup
from analogdx.errors import AnalogdxError
from analogdx.inference.readings import find_noise, find_quantum
from analogdx.measurement.captures.time_base import is_even
from analogdx.measurement.edge_trigger import LEAST_SWING, cycle_starts, midway_crossings
from analogdx.quantities import format_quantity

# White noise stays within this many times its RMS value of the signal, even in a long record.
_NOISE_PEAK = 5.0
# Noise and overshoot move a capture's extremes, and so its trigger level, by up to this share of the swing.
_LEVEL_ERROR = 0.02


@dataclass(frozen=True)
class OwnEdge:
    """Where a capture of a free-running circuit is triggered. Times are the capture's own, in seconds."""

    zero: float
    error: float
    """How far `zero` may be off."""
    period: float = 0.0
    """The capture's period, if the window runs past the capture's end and must be completed from an earlier cycle."""


def find_own_edge(bench: BenchSetup, time: NDArray, trace: NDArray) -> OwnEdge | None:
    """Return the last trigger of the first probe's trace that the window fits after, or None if the trace is flat.

    The second half of the record is preferred, since a simulator's record starts at switch-on. It is an error if the
    trace moves, but shows too little of a cycle.
    """
    noise = _NOISE_PEAK * find_noise(trace) + find_quantum(trace, bench.quanta[0])
    flat, half = 2 * noise + LEAST_SWING * bench.noises[0], time.searchsorted((time[0] + time[-1]) / 2)
    if np.ptp(trace if time[0] < 0 or is_even(time) else trace[half:]) <= flat:
        return None
    for first in (half, 0):
        times, levels = time[first:], trace[first:]
        starts = _starts(times, levels, noise) if np.ptp(levels) > flat else np.empty(0)
        fitting = starts[starts + bench.axis[-1] <= time[-1]]
        if len(fitting) and (len(starts) > 2 or not first):
            return OwnEdge(float(fitting[-1]), trigger_error(times, levels, fitting[-1]))
    if len(starts) and len(marks := max(starts, _starts(time, -trace, noise), key=len)) > 1:
        error = trigger_error(time, trace, starts[0])
        return OwnEdge(float(starts[0]), 2 * error, float(np.diff(marks).mean()))
    raise AnalogdxError(
        f"shows neither a whole cycle of {bench.probes[0]}, nor a rising edge with"
        f" {format_quantity(bench.start + bench.samples * bench.step, 's')} after it; capture a longer stretch"
    )


def trigger_error(time: NDArray, trace: NDArray, zero: float) -> float:
    """Return how far the trigger at `zero` may be off, because of its level and of an edge between two samples."""
    after = int(np.clip(time.searchsorted(zero), 1, len(time) - 1))
    low, high = trace.min(), trace.max()
    # The slope is taken across the middle of the swing, where noise hardly changes it.
    below, above = (
        np.flatnonzero(trace[:after] < 0.6 * low + 0.4 * high),
        np.flatnonzero(trace[after:] > 0.4 * low + 0.6 * high),
    )
    first, last = below[-1] if len(below) else after - 1, after + (above[0] if len(above) else 0)
    rise, gap = abs(trace[last] - trace[first]) / (high - low), time[after] - time[after - 1]
    return float(_LEVEL_ERROR * (time[last] - time[first]) / max(rise, 0.1) + gap / 2 * rise / (last - first))


def _starts(time: NDArray, trace: NDArray, noise: float) -> NDArray[np.float64]:
    return cycle_starts(midway_crossings(time, trace, noise), time[0], 2 * float(np.median(np.diff(time))))
