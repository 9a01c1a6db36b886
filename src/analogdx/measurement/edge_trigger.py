"""An oscilloscope's edge trigger, which gives a free-running circuit its time zero, in simulations and captures alike.

The trigger level lies midway between the trace's lowest and highest value. Where a cycle rises through it several
times, the trigger is the crossing that follows the longest time without one, as with a well-set hold-off.
"""

import numpy as np
from numpy.typing import NDArray

LEAST_SWING = 3.0
"""A probe triggers only if it swings by more than this many times its RMS noise."""
# Before the noise is known, this share of the probe's largest size stands for it, but no less than the second number.
_SHARE_OF_SIZE, _LEAST_NOISE = 1e-3, 1e-7
# Times without a crossing that are within this share of the longest count as equally long.
_AS_LONG = 0.05


def noise_or_share(noise: NDArray | float, size: NDArray | float) -> NDArray[np.float64]:
    """Return a probe's RMS noise, or a small share of its largest `size` while the noise is still infinite."""
    return np.where(np.isfinite(noise), noise, np.maximum(_SHARE_OF_SIZE * size, _LEAST_NOISE))


def rising_crossings(time: NDArray, trace: NDArray, level: float, hysteresis: float) -> NDArray[np.float64]:
    """Return the times at which the trace rises through the level, interpolated linearly.

    A rise counts only if it runs from `hysteresis` below the level to as far above it. If noise makes it cross the
    level several times on the way, its time is midway between the first and the last of those.
    """
    outside = np.flatnonzero(np.abs(trace - level) > hysteresis)
    rises = np.flatnonzero(np.diff((trace[outside] > level).astype(int)) > 0)
    before = np.flatnonzero((trace[:-1] < level) & (trace[1:] >= level))
    shares = (level - trace[before]) / (trace[before + 1] - trace[before])
    times = time[before] + shares * (time[before + 1] - time[before])
    return (times[before.searchsorted(outside[rises])] + times[before.searchsorted(outside[rises + 1]) - 1]) / 2


def midway_crossings(time: NDArray, trace: NDArray, noise: float) -> NDArray[np.float64]:
    """Return the times at which the trace rises through the trigger level. A rise must clear its `noise`."""
    swing = np.ptp(trace)
    return rising_crossings(time, trace, trace.min() + swing / 2, min(noise, swing / 4))


def cycle_starts(crossings: NDArray, start: float, slack: float = 0.0) -> NDArray[np.float64]:
    """Return those rising crossings that follow the longest time without one, in a record that begins at `start`.

    `slack` is how far a time between two crossings may be off, as it is in a coarsely sampled record.
    """
    gaps = np.diff(crossings, prepend=start)
    is_long = gaps >= (1 - _AS_LONG) * gaps.max(initial=0.0) - slack
    # The record cuts the first gap short. Where all the others are alike, a cycle has only one crossing.
    return crossings if is_long[1:].all() else crossings[is_long]
