"""Reading a capture's traces at the model's times.

Samples are interpolated linearly. At a share u of the way between two samples, beside which the signal's second
difference is d, the result gets the variance (2 u (1 − u) d)². Only the part of d that noise cannot explain counts.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.bench_setup import BenchSetup
from analogdx.errors import AnalogdxError
from analogdx.inference.observation_model import NOISIEST
from analogdx.inference.readings import Readings, find_noise, find_quantum
from analogdx.measurement.captures import Trace
from analogdx.measurement.ranging import most_range_noise
from analogdx.quantities import format_quantity
from analogdx.wording import span

# Noise alone gives second differences of up to this many times its RMS value, which is four standard deviations.
_NOISE_BEND = 10.0
# A long step is a hole in the record if a straight line across it misses by more than this share of the swing.
_MOST_MISSED = 0.02


def with_shift_variance(bench: BenchSetup, readings: Readings) -> Readings:
    """Return the readings with more variance at sharp bends, which blur when a simulation is shifted in phase."""
    bends = np.abs(np.diff(readings.samples, 2, prepend=readings.samples[..., :1], append=readings.samples[..., -1:]))
    bends = _beyond_noise(bends, bench.noises[:, None], readings.quanta[..., None])
    # Alignment by phase cannot place a sharp edge between two samples.
    has_edge = (bends > 0.1 * np.ptp(readings.samples, axis=2, keepdims=True)).any(axis=(1, 2))
    return replace(readings, variances=readings.variances + np.square(bends / 2), timing=has_edge / 2)


def _beyond_noise(bends: NDArray, noise: NDArray, quantum: NDArray | float) -> NDArray[np.float64]:
    return np.maximum(bends - _NOISE_BEND * np.hypot(noise, quantum / 3), 0)


def _check_holes(bench: BenchSetup, starts: NDArray, gaps: NDArray, variances: NDArray) -> None:
    """Refuse a long step in which both the healthy trace and the capture bend. Each of the model's times has a step."""
    limits = _MOST_MISSED * bench.swings + _NOISE_BEND * bench.noises
    for nominal, limit, variance in zip(bench.nominal, limits, variances, strict=True):
        before, after = (np.interp(starts + each, bench.axis, nominal) for each in (0, gaps))
        missed = np.abs(before + (bench.axis - starts) / gaps * (after - before) - nominal)
        if len(holes := gaps[(gaps > 2 * bench.slowest_step) & (missed > limit) & (variance > limit**2)]):
            given, needed = (format_quantity(each, "s") for each in (holes[0], bench.slowest_step))
            raise AnalogdxError(
                f"has no sample for {given} where the signal moves, and the model needs one every {needed}"
            )


def _times(bench: BenchSetup, time: NDArray, zero: float) -> NDArray[np.float64]:
    """Return the capture's times for the model's samples. Up to one of them may be missing at either end."""
    wanted, slack = bench.axis + zero, 1.01 * max(bench.step, min(time[-1] - time[-2], bench.slowest_step))
    length, needed = time[-1] - time[0], wanted[-1] - wanted[0]
    if bench.aligns_by_phase and length + slack >= needed:
        # The signal repeats, so what lies past the capture's end is taken from its start.
        cycle = bench.period * max(np.floor((length + 2 * slack) / bench.period), 1)
        wanted -= bench.period * np.floor((wanted[0] - time[0]) / bench.period)
        wanted = time[0] + (wanted - time[0]) % cycle
        return wanted - bench.period * ((wanted > time[-1]) & (cycle > bench.period))
    if bench.is_running and bench.period and length + slack >= needed:
        wanted += bench.period * np.ceil((time[0] - slack - wanted[0]) / bench.period)
    if wanted[0] < time[0] - slack or wanted[-1] > time[-1] + slack:
        has, needs = span(time, "s"), span(wanted, "s")
        needs = f"{format_quantity(needed + bench.step, 's')} in all" if bench.aligns_by_phase else needs
        raise AnalogdxError(f"does not cover the model's window: it runs from {has}, and the model needs {needs}")
    return wanted


def resample(bench: BenchSetup, time: NDArray, channels: Sequence[Trace], zero: float, error: float = 0.0) -> Readings:
    """Return the readings if the stimulus starts at the capture's time `zero`, whose standard error is `error`."""
    return read_at(bench, time, channels, _times(bench, time, zero), error)


def read_at(bench: BenchSetup, time: NDArray, channels: Sequence[Trace], wanted: NDArray, error: float) -> Readings:
    """Return the readings at the capture's `wanted` times, of which there is one for each of the model's samples."""
    left = np.clip(time.searchsorted(wanted, "right") - 1, 0, len(time) - 2)
    around = np.clip(left + np.arange(-1, 3)[:, None], 0, len(time) - 1)
    gaps = np.maximum(np.diff(time[around], axis=0), 1e-300)
    shares = ((wanted - time[left]) / gaps[1]).clip(0, 1)
    # A time that lies a tenth of a step outside the record may have any value within the swing.
    outside = np.minimum(10 * np.abs(wanted - wanted.clip(time[0], time[-1])) / bench.step, 1)

    samples, variances, quanta, noises = [], [], [], []
    for channel, noise, usual, swing in zip(channels, bench.noises, bench.quanta, bench.swings, strict=True):
        levels = channel.samples[around]
        quanta.append(find_quantum(channel.samples[left.min() : left.max() + 2], usual))
        most_noise = max(NOISIEST * swing, 2 * noise, quanta[-1], float(most_range_noise(levels[1])))
        noises.append(min(find_noise(channel.samples[np.unique(left)]), most_noise))
        bends = np.abs(np.diff(np.diff(levels, axis=0) / gaps, axis=0)).max(axis=0) * gaps[1]
        missed = 2 * shares * (1 - shares) * _beyond_noise(bends, noise, quanta[-1])
        samples.append(levels[1] + shares * (levels[2] - levels[1]))
        variances.append(np.square(missed) + np.square(swing * outside))
    _check_holes(bench, time[left] - wanted + bench.axis, gaps[1], np.array(variances))
    stretch = max(np.median(gaps[1]) / bench.step, 1.0)
    return Readings(*(np.array([each]) for each in (samples, variances, quanta, error / bench.step, stretch, noises)))
