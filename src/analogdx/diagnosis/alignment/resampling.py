"""From a capture to readings: its channels, its time zero, and its samples at the model's times."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.alignment.channel_choice import choose_channels
from analogdx.diagnosis.alignment.onset import Onset, find_onset, moves_before_stimulus
from analogdx.diagnosis.alignment.phase import phase_lags
from analogdx.diagnosis.bench_setup import BenchSetup
from analogdx.diagnosis.sightings import NOISIEST
from analogdx.errors import AnalogdxError
from analogdx.inference.readings import Readings, find_noise, find_quantum
from analogdx.measurement.captures import Capture, Trace
from analogdx.measurement.captures.time_base import is_even
from analogdx.quantities import format_quantity
from analogdx.wording import span

_LIKE_THE_STIMULUS = 0.8
# A second difference of so many times the noise is a bend in the signal.
_BEND = 10.0
# Of the swing: what a straight line across a long step may miss.
_MOST_MISSED = 0.02


@dataclass(frozen=True)
class Aligned:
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
    """With `triggered`, the capture's time zero is the start of a period even where the circuit is running."""
    _check_pace(bench, capture.time)
    needs_time_zero = triggered or not bench.aligns_by_phase
    capture = _stretch_in_use(bench, capture, needs_time_zero)
    channels, match = choose_channels(bench, capture, stated)
    used = ", ".join(f"{probe} from {channel.name}" for probe, channel in zip(bench.probes, channels, strict=True))
    complaint = next(
        (f"{each.name} is clipped: the file marks it as over range." for each in channels if each.over_range), ""
    )
    for probe, channel in zip(bench.probes, channels, strict=True):
        if channel.name.lower() == bench.input_names[-1].lower() != probe.lower() and not stated:
            complaint = f"The capture has {channel.name}, which is the input, in place of {probe}."
    if match and match.likeness < _LIKE_THE_STIMULUS:
        complaint, match = "The input channel does not show the model's stimulus.", None

    if match:
        readings = resample(bench, capture.time, channels, match.zero)
        readings = replace(readings, timing=np.array([match.doubt / bench.step]))
        gain = None if bench.probed_input else match.gain
        return Aligned(readings, False, f"{used}; aligned on the input", complaint, gain)
    if needs_time_zero:
        return _align_without_input(bench, capture.time, channels, used, complaint)
    zero = capture.time[0] - bench.start
    for _ in range(2):
        zero += bench.step * phase_lags(bench, resample(bench, capture.time, channels, zero).samples)[0]
    return Aligned(
        with_grid_doubt(bench, resample(bench, capture.time, channels, zero)),
        True,
        f"{used}; aligned by phase",
        complaint,
    )


def _align_without_input(
    bench: BenchSetup, time: NDArray, channels: Sequence[Trace], used: str, complaint: str
) -> Aligned:
    """Take time zero for the start of the stimulus, unless the response has begun before it."""

    def at_onset(onset: Onset) -> Readings:
        return replace(resample(bench, time, channels, onset.zero), timing=np.array([onset.error / bench.step]))

    onset, by_onset = None if bench.is_running else find_onset(bench, time, channels), None
    if not bench.is_running and moves_before_stimulus(bench, time, channels):
        if onset:
            how = f"aligned on the start of the response, {format_quantity(-onset.zero, 's', 2)} before time zero"
            return Aligned(at_onset(onset), False, f"{used}; {how}", complaint)
        complaint = complaint or (
            "The trace is already moving before time zero, and the model expects a circuit at rest until the stimulus"
            " starts. Check the trigger, or capture the input too."
        )
    elif onset and abs(onset.zero) > bench.jitter + bench.step:
        with suppress(AnalogdxError):  # the capture may not cover the window from there
            by_onset = at_onset(onset)
    readings = resample(bench, time, channels, 0.0)
    return Aligned(readings, False, f"{used}; aligned on time zero", complaint, by_onset=by_onset)


def _stretch_in_use(bench: BenchSetup, capture: Capture, needs_time_zero: bool) -> Capture:
    """Of a running circuit's long record: the end, since a simulator's starts at switch-on.

    An instrument's time zero holds only near its trigger, since no generator's period is exact.
    """
    if not bench.is_running:
        return capture
    time, length = capture.time, (bench.samples + 2) * bench.step + bench.period
    at_trigger = needs_time_zero and (time[0] < 0 or is_even(time))
    start = min(bench.start - bench.step if at_trigger else np.inf, time[-1] - length)
    rows = slice(max(time.searchsorted(start) - 1, 0), None)
    channels = tuple(replace(each, samples=each.samples[rows]) for each in capture.channels)
    return replace(capture, time=time[rows], channels=channels)


def with_grid_doubt(bench: BenchSetup, readings: Readings) -> Readings:
    """Training boards are shifted in phase between their samples, which blurs any sharp bend."""
    bends = np.abs(np.diff(readings.samples, 2, prepend=readings.samples[..., :1], append=readings.samples[..., -1:]))
    bends = np.maximum(bends - _BEND * np.hypot(bench.noises, readings.quanta / 3)[..., None], 0)
    return replace(readings, variances=readings.variances + np.square(bends / 2))


def _check_pace(bench: BenchSetup, time: NDArray) -> None:
    # A simulator takes long steps where little happens, so its shorter ones count.
    pace = np.quantile(np.diff(time[:100_000]), 0.25)
    if pace > 1.05 * bench.slowest_step:
        given, needed = (format_quantity(each, "s") for each in (pace, bench.slowest_step))
        raise AnalogdxError(
            f"is sampled too slowly: every {given}, and the model needs a sample every {needed} or less"
        )


def _check_holes(bench: BenchSetup, leads: NDArray, gaps: NDArray, doubts: NDArray) -> None:
    """A long step is a hole if both the healthy trace and the capture bend in it. `leads` are the steps' starts."""
    limits = _MOST_MISSED * bench.swings + _BEND * bench.noises
    for nominal, limit, doubt in zip(bench.nominal, limits, doubts, strict=True):
        before, after = (np.interp(bench.axis + leads + each, bench.axis, nominal) for each in (0, gaps))
        missed = np.abs(before - leads / gaps * (after - before) - nominal)
        for gap in gaps[(gaps > 2 * bench.slowest_step) & (missed > limit) & (doubt > limit**2)]:
            given, needed = (format_quantity(each, "s") for each in (gap, bench.slowest_step))
            raise AnalogdxError(
                f"has no sample for {given} where the signal moves, and the model needs one every {needed}"
            )


def _times(bench: BenchSetup, time: NDArray, zero: float) -> NDArray[np.float64]:
    """The capture's times for the model's samples. Up to one of them may be missing at either end."""
    wanted, slack = bench.axis + zero, 1.01 * max(bench.step, min(time[-1] - time[-2], bench.slowest_step))
    length, needed = time[-1] - time[0], wanted[-1] - wanted[0]
    if bench.is_running and length + slack >= needed:
        if not bench.aligns_by_phase:
            wanted += bench.period * np.ceil((time[0] - slack - wanted[0]) / bench.period)
        else:
            # What lies past the capture's end is taken from its start.
            cycle = bench.period * max(np.floor((length + 2 * slack) / bench.period), 1)
            wanted = (
                time[0] + (wanted - time[0] - bench.period * np.floor((wanted[0] - time[0]) / bench.period)) % cycle
            )
            return wanted - bench.period * ((wanted > time[-1]) & (cycle > bench.period))
    if wanted[0] < time[0] - slack or wanted[-1] > time[-1] + slack:
        has, needs = span(time, "s"), span(wanted, "s")
        needs = f"{format_quantity(needed + bench.step, 's')} in all" if bench.aligns_by_phase else needs
        raise AnalogdxError(f"does not cover the model's window: it runs from {has}, and the model needs {needs}")
    return wanted


def resample(bench: BenchSetup, time: NDArray, channels: Sequence[Trace], zero: float) -> Readings:
    wanted = _times(bench, time, zero)
    left = np.clip(time.searchsorted(wanted, "right") - 1, 0, len(time) - 2)
    around = np.clip(left + np.arange(-1, 3)[:, None], 0, len(time) - 1)
    gaps = np.maximum(np.diff(time[around], axis=0), 1e-300)
    shares = (wanted - time[left]) / gaps[1]
    beyond, shares = np.maximum(np.abs(shares - 0.5) - 0.5, 0) * gaps[1] / bench.step, shares.clip(0, 1)

    samples, doubts, quanta, noises = [], [], [], []
    for channel, noise, usual, swing in zip(channels, bench.noises, bench.quanta, bench.swings, strict=True):
        levels = channel.samples[around]
        quanta.append(find_quantum(channel.samples[left.min() : left.max() + 2], usual))
        noises.append(min(find_noise(channel.samples[np.unique(left)]), max(NOISIEST * swing, 2 * noise, quanta[-1])))
        # A straight line between two samples misses by about as much as the signal bends beside them.
        bends = np.abs(np.diff(np.diff(levels, axis=0) / gaps, axis=0)).max(axis=0) * gaps[1]
        bends = np.maximum(bends - _BEND * np.hypot(noise, quanta[-1] / 3), 0)
        samples.append(levels[1] + shares * (levels[2] - levels[1]))
        doubts.append(np.square(2 * shares * (1 - shares) * bends) + np.square(swing * np.minimum(10 * beyond, 1)))
    _check_holes(bench, time[left] - wanted, gaps[1], np.array(doubts))
    stretch = max(np.median(gaps[1]) / bench.step, 1.0)
    return Readings(
        np.array([samples]),
        np.array([doubts]),
        np.array([quanta]),
        np.zeros(1),
        np.array([stretch]),
        np.array([noises]),
    )
