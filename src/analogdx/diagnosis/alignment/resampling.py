"""Turning a capture into readings: its channels, its time zero, and its samples at the model's times.

Samples are interpolated linearly. At a share u of the way between two samples, beside which the signal's second
difference is d, the result gets the variance (2 u (1 − u) d)². Only the part of d that noise cannot explain counts.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.alignment.channel_choice import choose_channels
from analogdx.diagnosis.alignment.onset import find_onset
from analogdx.diagnosis.alignment.own_edge import find_own_edge
from analogdx.diagnosis.alignment.phase import phase_lags
from analogdx.diagnosis.bench_setup import BenchSetup
from analogdx.errors import AnalogdxError
from analogdx.inference.observation_model import NOISIEST
from analogdx.inference.readings import Readings, find_noise, find_quantum
from analogdx.measurement.captures import Capture, Trace
from analogdx.measurement.captures.time_base import is_even
from analogdx.measurement.ranging import most_range_noise
from analogdx.quantities import format_quantity
from analogdx.wording import listing, span

# An input whose correlation with the stimulus is below this shows another test than the model's.
_LEAST_CORRELATION = 0.8
# Noise alone gives second differences of up to this many times its RMS value, which is four standard deviations.
_NOISE_BEND = 10.0
# A long step is a hole in the record if a straight line across it misses by more than this share of the swing.
_MOST_MISSED = 0.02
# A fault can make an oscillator ten times as slow, so a flat trace must be this many windows long to rule that out.
_WINDOWS_TO_BE_STOPPED = 5


@dataclass(frozen=True)
class Aligned:
    """A capture on the model's time grid, with what its alignment showed."""

    readings: Readings
    by_phase: bool
    how: str
    """Which channels were used, and where time zero came from."""
    complaint: str = ""
    """Why this is not the test that the model knows."""
    input_gain: float | None = None
    """What the input's channel shows, as a multiple of the stimulus, where that channel is no probe of the model."""
    by_onset: Readings | None = None
    """The readings if time zero is not the start of the stimulus, and the response starts as a healthy one does."""


def align(bench: BenchSetup, capture: Capture, stated: Mapping[str, str], triggered: bool) -> Aligned:
    """Return the capture on the model's time grid, or raise an AnalogdxError if it cannot be put there.

    `stated` maps probes to channels' names. With `triggered`, time zero starts a period even on a running circuit,
    unless that runs freely.
    """
    _check_sample_rate(bench, capture.time)
    needs_time_zero = triggered or not bench.aligns_by_phase
    capture = _stretch_in_use(bench, capture, needs_time_zero)
    channels, match = choose_channels(bench, capture, stated)
    sources = [f"{probe} from {channel.name}" for probe, channel in zip(bench.probes, channels, strict=True)]
    note = f"The capture gave {listing(sources)}, and was aligned"
    complaint = _complaint(bench, channels, bool(stated))
    if match and match.correlation < _LEAST_CORRELATION:
        complaint, match = "The input channel does not show the model's stimulus.", None
    if bench.is_free_running:
        return _align_on_own_edge(bench, capture.time, channels, note, complaint)
    gain = match.gain if match and not bench.probed_input else None
    if match and bench.aligns_on_input:
        readings = _resample(bench, capture.time, channels, match.zero, match.standard_error)
        return Aligned(readings, False, f"{note} on the input.", complaint, gain)
    if needs_time_zero:
        return replace(_align_without_input(bench, capture.time, channels, note, complaint), input_gain=gain)
    zero = capture.time[0] - bench.start
    zero += bench.step * phase_lags(bench, _resample(bench, capture.time, channels, zero).samples)[0]
    readings = with_shift_variance(bench, _resample(bench, capture.time, channels, zero))
    return Aligned(readings, True, f"{note} by phase.", complaint, gain)


def _complaint(bench: BenchSetup, channels: Sequence[Trace], is_stated: bool) -> str:
    for probe, channel in zip(bench.probes, channels, strict=True):
        if channel.name.lower() == bench.input_names[-1].lower() != probe.lower() and not is_stated:
            return f"The capture has {channel.name}, which is the input, in place of {probe}."
    clipped = [each.name for each in channels if each.over_range]
    return f"{clipped[0]} is clipped: the file marks it as over range." if clipped else ""


def _align_without_input(
    bench: BenchSetup, time: NDArray, channels: Sequence[Trace], note: str, complaint: str
) -> Aligned:
    """Take time zero for the start of the stimulus, unless the response has begun before it."""
    onset, moves_early = (None, False) if bench.is_running else find_onset(bench, time, channels)
    by_onset = None
    if moves_early:
        if onset is not None:
            how = f"{note} on the start of the response, {format_quantity(-onset, 's', 2)} before time zero."
            return Aligned(_resample(bench, time, channels, onset, bench.step / 2), False, how, complaint)
        complaint = complaint or (
            "The trace is already moving before time zero, and the model expects a circuit at rest until the stimulus"
            " starts. Check the trigger, or capture the input too."
        )
    elif onset and abs(onset) > bench.jitter + bench.step:
        with suppress(AnalogdxError):  # the capture may not cover the window from there
            by_onset = _resample(bench, time, channels, onset, bench.step / 2)
    return Aligned(_resample(bench, time, channels, 0.0), False, f"{note} on time zero.", complaint, by_onset=by_onset)


def _align_on_own_edge(
    bench: BenchSetup, time: NDArray, channels: Sequence[Trace], note: str, complaint: str
) -> Aligned:
    """Trigger on the first probe as a free-running circuit's simulations do. Of a flat trace, take the end."""
    if not (edge := find_own_edge(bench, time, channels[0].samples)):
        how = f"{note} on its end, since {bench.probes[0]} shows no edge."
        if (length := time[-1] - time[0]) < _WINDOWS_TO_BE_STOPPED * bench.samples * bench.step:
            how += f" A board that oscillates very slowly can look like this for {format_quantity(length, 's', 2)}."
        return Aligned(_resample(bench, time, channels, time[-1] - bench.axis[-1]), False, how, complaint)
    error = max(edge.error, bench.input_delay)
    readings = _resample(replace(bench, period=edge.period), time, channels, edge.zero, error)
    return Aligned(readings, False, f"{note} on a rising edge of {bench.probes[0]}.", complaint)


def _stretch_in_use(bench: BenchSetup, capture: Capture, needs_time_zero: bool) -> Capture:
    """Return the end of a running circuit's long record, since a simulator's record starts at switch-on.

    If time zero is needed, return it from the trigger on, since no generator's period is exact.
    """
    if not bench.is_running or bench.is_free_running:
        return capture
    time, length = capture.time, (bench.samples + 2) * bench.step + bench.period
    at_trigger = needs_time_zero and (time[0] < 0 or is_even(time))
    start = min(bench.start - bench.step if at_trigger else np.inf, time[-1] - length)
    rows = slice(max(time.searchsorted(start) - 1, 0), None)
    channels = tuple(replace(each, samples=each.samples[rows]) for each in capture.channels)
    return replace(capture, time=time[rows], channels=channels)


def with_shift_variance(bench: BenchSetup, readings: Readings) -> Readings:
    """Return the readings with more variance at sharp bends, which blur when a simulation is shifted in phase."""
    bends = np.abs(np.diff(readings.samples, 2, prepend=readings.samples[..., :1], append=readings.samples[..., -1:]))
    bends = _beyond_noise(bends, bench.noises[:, None], readings.quanta[..., None])
    # Alignment by phase cannot place a sharp edge between two samples.
    has_edge = (bends > 0.1 * np.ptp(readings.samples, axis=2, keepdims=True)).any(axis=(1, 2))
    return replace(readings, variances=readings.variances + np.square(bends / 2), timing=has_edge / 2)


def _beyond_noise(bends: NDArray, noise: NDArray, quantum: NDArray | float) -> NDArray[np.float64]:
    return np.maximum(bends - _NOISE_BEND * np.hypot(noise, quantum / 3), 0)


def _check_sample_rate(bench: BenchSetup, time: NDArray) -> None:
    # A simulator takes long steps where little happens, so its shorter ones count.
    step = np.quantile(np.diff(time[:100_000]), 0.25)
    if step > 1.05 * bench.slowest_step:
        given, needed = (format_quantity(each, "s") for each in (step, bench.slowest_step))
        raise AnalogdxError(
            f"is sampled too slowly: every {given}, and the model needs a sample every {needed} or less"
        )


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


def _resample(bench: BenchSetup, time: NDArray, channels: Sequence[Trace], zero: float, error: float = 0.0) -> Readings:
    """Return the readings if the stimulus starts at the capture's time `zero`, whose standard error is `error`."""
    wanted = _times(bench, time, zero)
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
