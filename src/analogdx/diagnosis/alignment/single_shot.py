"""Aligning a single shot that does not show the stimulus: on time zero, on its onset, or at a start to be fitted."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from analogdx.diagnosis.alignment.aligned import Aligned, Untimed
from analogdx.diagnosis.alignment.interpolation import read_at, resample
from analogdx.diagnosis.alignment.onset import find_onset, has_movement
from analogdx.diagnosis.bench_setup import BenchSetup
from analogdx.errors import AnalogdxError
from analogdx.measurement.captures import Capture, Trace
from analogdx.quantities import format_quantity

# Time zero is fitted only in a capture that covers this share of the window. The fit may be so many samples off.
_LEAST_SEEN, _FITTED_ZERO_ERROR = 0.5, 1.0
# A sample that the capture lacks is uncertain by so many swings, which leaves it no weight.
_UNSEEN = 100.0
_MOVES_EARLY = (
    "The trace is already moving before time zero, and the model expects a circuit at rest until the stimulus starts."
    " Check the trigger, or capture the input too."
)
_BEGINS_LATE = "The capture begins after time zero, and so lacks the start of the response."


def align_single_shot(
    bench: BenchSetup, whole: Capture, used: Capture, channels: Sequence[Trace], note: str, complaint: str
) -> Aligned:
    """Take time zero for the start of the stimulus, unless the capture shows that it is not.

    `channels` are those of the stretch that is `used`. The start may also be fitted anywhere in the `whole` capture.
    """
    time, traces = whole.time, [whole.channels[used.channels.index(each)] for each in channels]
    onset, moves_early = find_onset(bench, time, traces)
    # A running circuit may still be answering the edge before.
    moves_early = moves_early and (onset is not None or not bench.is_running)
    length, slack = bench.samples * bench.step, bench.jitter + bench.step
    guess = max(time[0] - bench.start, -length / 4) if onset is None else onset
    untimed = None if complaint else _untimed(bench, time, traces, note, guess)
    if moves_early and onset is not None:
        how = f"{note} on the start of the response, {format_quantity(-onset, 's', 2)} before time zero."
        with suppress(AnalogdxError):  # the capture may not cover the window from there
            readings = resample(bench, time, traces, onset, bench.step / 2)
            return Aligned(readings, False, how, complaint, untimed=untimed, is_mistimed=True)
    if untimed and moves_early:
        return replace(untimed.at(guess), complaint=_MOVES_EARLY, untimed=untimed, is_mistimed=True)
    try:
        readings = resample(bench, used.time, channels, 0.0)
    except AnalogdxError:
        if not untimed or time[0] < bench.start + slack:
            raise
        return replace(untimed.at(guess), complaint=_BEGINS_LATE, untimed=untimed, is_mistimed=True)
    by_onset = None
    if onset and abs(onset) > slack and not bench.is_running:
        with suppress(AnalogdxError):
            by_onset = resample(bench, time, traces, onset, bench.step / 2)
    # Time zero is a trigger if the record begins before it. A response that rests until then is on time, or truly late.
    is_on_time = time[0] < -slack and onset is not None and onset > -slack
    complaint = complaint or _MOVES_EARLY * moves_early
    how = f"{note} on time zero."
    return Aligned(readings, False, how, complaint, by_onset=by_onset, untimed=None if is_on_time else untimed)


def _untimed(bench: BenchSetup, time: NDArray, channels: Sequence[Trace], note: str, guess: float) -> Untimed | None:
    """Return the capture as one whose time zero can be fitted, unless it is too short or too flat for that."""
    untimed = Untimed(guess, partial(_align_at, bench, time, channels, note))
    with suppress(AnalogdxError):
        seen = (first := untimed.at(guess)).seen
        if seen is not None and seen.mean() >= _LEAST_SEEN and has_movement(bench, first.readings.samples[0][:, seen]):
            return untimed
    return None


def _align_at(bench: BenchSetup, time: NDArray, channels: Sequence[Trace], note: str, zero: float) -> Aligned:
    """Return as much of the window as the capture shows, if the stimulus starts at about its time `zero`."""
    wanted = bench.axis + zero
    seen = (wanted >= time[0]) & (wanted <= time[-1])
    readings = read_at(bench, time, channels, wanted.clip(time[0], time[-1]), _FITTED_ZERO_ERROR * bench.step)
    sizes = np.maximum(bench.swings, np.ptp(readings.samples[0], axis=1)) + bench.noises
    readings = replace(readings, variances=readings.variances + np.square(_UNSEEN * sizes[:, None] * ~seen))
    when = f"{format_quantity(abs(zero), 's', 3)} {'before' if zero < 0 else 'after'} time zero"
    how = f"{note} by fitting the response, which puts the start of the stimulus {when}."
    return Aligned(readings, False, how, seen=seen)
