"""Putting traces that have gaps, or times of their own, on one time axis."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from analogdx.errors import AnalogdxError, located
from analogdx.measurement.captures.capture import INFINITE, Capture, Floats, Trace, check_value_count
from analogdx.measurement.captures.headings import ColumnHeading

MAX_GAP = 4


@dataclass(frozen=True, eq=False)
class RawTrace:
    """One channel's samples as a file has them, with its own times and perhaps with gaps."""

    name: str
    unit: str
    time: Floats
    """The times never fall, but may repeat. Traces that share their times share this array."""
    values: Floats
    """There is one value for each time, which is NaN where a cell is empty."""
    over_range: int = 0

    @classmethod
    def in_si_units(cls, heading: ColumnHeading, time: Floats, values: Floats, notes: list[str]) -> Self:
        """Return the trace of a column, whose `values` are scaled in place from the unit that its heading states.

        A unit that is neither a voltage nor a current adds a note to `notes`.
        """
        is_electrical = heading.unit in ("V", "A")
        if heading.unit and not is_electrical:
            notes.append(f"'{heading.name}' is in '{heading.unit}', which is neither volts nor amperes")
        values *= heading.factor
        return cls(heading.name, heading.unit if is_electrical else "", time, values)


def combine(traces: Sequence[RawTrace], notes: Sequence[str]) -> Capture:
    """Return the capture of these traces, on one time axis, with a note on each repair added to `notes`.

    Short gaps are dropped, over-range samples are clipped, and samples at the same time are averaged. If the traces
    then differ in their times, each is interpolated linearly over the span that all of them cover.
    """
    all_notes = list(notes)
    kept = []
    for trace in _named_apart(traces):
        if np.isnan(trace.values).all():
            all_notes.append(f"'{trace.name}' is empty, and was left out")
            continue
        with located(f"channel '{trace.name}'"):
            kept.append(_merge_repeats(_hold_in_range(_drop_empty(trace, all_notes), all_notes), all_notes))
    if not kept:
        raise AnalogdxError("holds times, but no channel with samples")
    time = kept[0].time
    if not all(trace.time is time or np.array_equal(trace.time, time) for trace in kept):
        time = _common_time(kept)
        kept = [replace(trace, values=np.interp(time, trace.time, trace.values)) for trace in kept]
        all_notes.append(
            "the channels have different times, so each is interpolated over the span that all of them cover"
        )
    if len(time) < 2:
        raise AnalogdxError("holds fewer than two samples at times that all its channels cover")
    channels = tuple(Trace(trace.name, trace.unit, trace.values, trace.over_range) for trace in kept)
    return Capture(time, channels, tuple(dict.fromkeys(all_notes)))


def _named_apart(traces: Sequence[RawTrace]) -> Iterator[RawTrace]:
    """Yield the traces with repeated names numbered as PSpice numbers the steps of a signal, as in `V(a)@2`."""
    totals, seen = Counter(trace.name for trace in traces), Counter[str]()
    for trace in traces:
        seen[trace.name] += 1
        yield replace(trace, name=f"{trace.name}@{seen[trace.name]}") if totals[trace.name] > 1 else trace


def _drop_empty(trace: RawTrace, notes: list[str]) -> RawTrace:
    """Return the trace without its empty samples, or raise an error if too many in a row are empty."""
    if not (empty := np.isnan(trace.values)).any():
        return trace
    filled = np.flatnonzero(~empty)
    gaps = np.diff(filled) - 1
    if gaps.max(initial=0) > MAX_GAP:
        raise AnalogdxError(f"{gaps.max()} samples are missing after {trace.time[filled[gaps.argmax()]]:g} s")
    notes.append(f"'{trace.name}' has no value in {empty.sum():,} of {len(empty):,} rows")
    return replace(trace, time=trace.time[filled], values=trace.values[filled])


def _hold_in_range(trace: RawTrace, notes: list[str]) -> RawTrace:
    """Return the trace with each over-range sample at the extreme value of the other samples."""
    if trace.values.min() > -INFINITE and trace.values.max() < INFINITE:
        return trace
    inside = trace.values[np.abs(trace.values) < INFINITE]
    if not inside.size:
        raise AnalogdxError("every sample is over range")
    count = len(trace.values) - len(inside)
    notes.append(f"'{trace.name}' is over range in {count:,} samples, which are held at its extreme values")
    return replace(trace, values=trace.values.clip(inside.min(), inside.max()), over_range=count)


def _merge_repeats(trace: RawTrace, notes: list[str]) -> RawTrace:
    """Return the trace with the samples that share a time replaced by their mean."""
    if (rises := trace.time[1:] > trace.time[:-1]).all():
        return trace
    firsts = np.flatnonzero(np.r_[True, rises])
    notes.append("samples that share a time were averaged")
    means = np.add.reduceat(trace.values, firsts) / np.diff(firsts, append=len(trace.time))
    return replace(trace, time=trace.time[firsts], values=means)


def _common_time(traces: Sequence[RawTrace]) -> Floats:
    """Return every time of any trace, within the span that all of them cover."""
    axes = list({id(trace.time): trace.time for trace in traces}.values())
    time = np.unique(np.concatenate(axes))
    time = time[(time >= max(axis[0] for axis in axes)) & (time <= min(axis[-1] for axis in axes))]
    check_value_count(len(time) * len(traces))
    return time
