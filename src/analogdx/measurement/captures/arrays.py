"""Making a capture from arrays in memory."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analogdx.errors import AnalogdxError, located
from analogdx.measurement.captures.capture import Capture, Floats, check_value_count
from analogdx.measurement.captures.headings import read_heading
from analogdx.measurement.captures.time_base import check_order
from analogdx.measurement.captures.traces import RawTrace, combine


def capture_from_arrays(time: ArrayLike, channels: Any) -> Capture:
    """Check the arguments of `Capture.from_arrays`, and return their capture."""
    # A pandas Series has items too, but it is one channel.
    is_named = hasattr(channels, "items") and getattr(channels, "ndim", 2) == 2
    named = list(channels.items()) if is_named else [("CH1", channels)]
    if not named:
        raise AnalogdxError("a capture needs at least one channel")
    with located("time"):
        given = _real_vector(time)
    check_value_count(len(given) * (1 + len(named)))
    with located("time"):
        seconds = _rising_times(given)
    traces: list[RawTrace] = []
    notes: list[str] = []
    for name, samples in named:
        with located(f"channel '{name}'"):
            heading, values = read_heading(str(name)), _real_vector(samples)
            if heading.is_time:
                raise AnalogdxError("this name stands for time, so leave it out of the channels or rename it")
            if len(values) != len(seconds):
                raise AnalogdxError(f"it has {len(values):,} samples, but there are {len(seconds):,} times")
            traces.append(RawTrace.in_si_units(heading, seconds, _finite_copy(values), notes))
    return combine(traces, notes)


def _real_vector(given: ArrayLike) -> NDArray:
    try:
        array = np.asarray(given)
    except ValueError:
        raise AnalogdxError("it must be a one-dimensional array of numbers") from None
    if array.dtype.kind not in "biuf":
        raise AnalogdxError(f"it must hold real numbers, but its type is {array.dtype}")
    if array.ndim != 1:
        raise AnalogdxError(f"it must be a one-dimensional array, but its shape is {array.shape}")
    if np.any(getattr(given, "recordmask", False)):
        raise AnalogdxError("some of its samples are masked; fill them in or leave them out")
    return array


def _finite_copy(array: NDArray) -> Floats:
    copy = array.astype(np.float64)
    if not (finite := np.isfinite(copy)).all():
        raise AnalogdxError(f"sample {finite.argmin() + 1:,} is {copy[finite.argmin()]}, and not a finite number")
    return copy


def _rising_times(array: NDArray) -> Floats:
    times = _finite_copy(array)
    if len(times) < 2:
        raise AnalogdxError("a capture needs at least two samples")
    check_order(times)
    if (repeats := times[1:] == times[:-1]).any():
        first = repeats.argmax()
        raise AnalogdxError(
            f"samples {first + 1:,} and {first + 2:,} are both at {times[first]:.10g} s, but time must rise"
        )
    return times
