"""Finding the stimulus in a channel, and with it the capture's time zero."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.bench_setup import BenchSetup

_MOST_POINTS, _MOST_TO_REFINE, _TRIALS = 2**20, 600, 25
# Lags that match within this of the best are as good: another pulse of the same train.
_AS_GOOD = 0.93


@dataclass(frozen=True)
class Match:
    zero: float
    """The capture's time at which the stimulus's clock starts."""
    doubt: float
    """The standard error of that."""
    likeness: float
    """The correlation with the stimulus."""
    gain: float
    offset: float
    """As a share of the stimulus's swing."""

    @property
    def misfit(self) -> float:
        """0 for the stimulus itself. An output of its shape differs in size or level."""
        return 5 * (1 - self.likeness) + abs(math.log(max(self.gain, 1e-9))) + 0.3 * min(abs(self.offset), 3)


def find_stimulus(bench: BenchSetup, time: NDArray, samples: NDArray) -> Match:
    span, (corners, levels) = bench.samples * bench.step, bench.stimulus
    if bench.is_running:
        end = time.searchsorted(time[0] + max(span, bench.period), "right")
        time, samples = time[:end], samples[:end]
    pace = max(bench.step, (time[-1] - time[0] + bench.start + span + bench.period) / _MOST_POINTS)
    seen = _means(time, samples, np.arange(time[0], time[-1] + pace / 2, pace))
    if bench.is_running:
        known = _means(corners, levels, pace * np.arange(len(seen) + math.ceil(bench.period / pace)))
        zero = time[0] - pace * _likeness(known, seen).argmax()
    else:
        known = _means(corners, levels, np.arange(-0.02 * span, bench.start + span, pace))
        likeness = _likeness(np.pad(seen, len(known), "edge"), known)
        zeros = time[0] + pace * (np.arange(len(likeness)) - len(known)) + 0.02 * span
        covers = (zeros + bench.start > time[0] - 2 * pace) & (zeros + bench.axis[-1] < time[-1] + 2 * pace)
        good = likeness >= min(_AS_GOOD * likeness.max(), likeness.max())
        first = np.argmax(good & covers) if (good & covers).any() else likeness.argmax()
        zero = zeros[first + likeness[first : first + np.argmin(np.append(good[first:], False))].argmax()]
    return _refine(bench, time, samples, zero, pace)


def _means(time: NDArray, levels: NDArray, centres: NDArray) -> NDArray[np.float64]:
    """About each of the even `centres`. Single samples could step over a narrow pulse."""
    pace = centres[1] - centres[0] if len(centres) > 1 else 1.0
    edges = np.append(centres, centres[-1] + pace) - pace / 2
    areas = np.append(0, np.cumsum(np.diff(time) * (levels[1:] + levels[:-1]) / 2))
    before = np.clip(time.searchsorted(edges, "right") - 1, 0, len(time) - 1)
    at_edges = areas[before] + (edges - time[before]) * (levels[before] + np.interp(edges, time, levels)) / 2
    return np.diff(at_edges) / pace


def _likeness(long: NDArray, short: NDArray) -> NDArray[np.float64]:
    """The correlation of `short` with each stretch of `long`."""
    long, short, size = long - long.mean(), short - short.mean(), 1 << len(long).bit_length()
    products = np.fft.irfft(np.fft.rfft(long, size) * np.conj(np.fft.rfft(short, size)))[: len(long) - len(short) + 1]
    sums, squares = (np.append(0, np.cumsum(each)) for each in (long, long**2))
    spreads = (
        squares[len(short) :] - squares[: -len(short)] - (sums[len(short) :] - sums[: -len(short)]) ** 2 / len(short)
    )
    return products / np.sqrt(np.maximum(spreads, 1e-6 * spreads.max()) * (short @ short) + 1e-300)


def _refine(bench: BenchSetup, time: NDArray, samples: NDArray, zero: float, pace: float) -> Match:
    """By least squares on the samples themselves. Where time zero fits as well as any, it stands."""

    def level(times: NDArray) -> NDArray:
        return np.interp(times % bench.period if bench.is_running else times, *bench.stimulus)

    if not bench.is_running:
        window = slice(*time.searchsorted([zero - 2 * pace, zero + bench.axis[-1]]))
        time, samples = time[window], samples[window]
    corners = [level(time - zero + side * pace) for side in (-2, 0, 2)]
    moving = np.flatnonzero((corners[0] != corners[1]) | (corners[2] != corners[1]))
    if not len(moving) or not np.ptp(samples):
        return Match(zero, pace, 0.0, 0.0, 0.0)
    rows = np.union1d(*(each[:: -(-len(each) // _MOST_TO_REFINE)] for each in (moving, np.arange(len(time)))))
    time, samples = time[rows], samples[rows]
    centred, reach = samples - samples.mean(), 2 * pace

    def fits(zeros: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        known = level(time - zeros[:, None])
        shapes = known - known.mean(axis=1, keepdims=True)
        gains = np.maximum(shapes @ centred, 0) / (np.square(shapes).sum(axis=1) + 1e-300)
        return (
            np.square(centred - gains[:, None] * shapes).sum(axis=1),
            gains,
            samples.mean() - gains * known.mean(axis=1),
        )

    for _ in range(3):
        zeros = zero + np.linspace(-reach, reach, _TRIALS)
        errors = fits(zeros)[0]
        limit = errors.min() * (1 + 9 / len(time)) + 1e-9 * (centred @ centred)
        low, high = zeros[errors <= limit][[0, -1]]
        zero, reach = (low + high) / 2, (high - low) / 2 + 2 * reach / (_TRIALS - 1)
    plain = bench.period * round(zero / bench.period) if bench.is_running else 0.0
    doubt = reach / 2
    if fits(np.array([plain]))[0][0] <= limit:
        zero, doubt = plain, 0.0
    (error,), (gain,), (offset,) = fits(np.array([zero]))
    doubt = max(doubt, bench.input_delay)
    likeness = math.sqrt(max(1 - error / (centred @ centred + 1e-300), 0))
    return Match(float(zero), float(doubt), likeness, float(gain), float(offset / np.ptp(bench.stimulus[1])))
