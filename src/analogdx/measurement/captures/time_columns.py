"""Which columns of a table are time and which are channels, or else the times that its settings state."""

import re

import numpy as np

from analogdx.errors import AnalogdxError
from analogdx.measurement.captures import time_base
from analogdx.measurement.captures.capture import Floats
from analogdx.measurement.captures.clock import Clock, number_in
from analogdx.measurement.captures.labels import Label, with_unit
from analogdx.measurement.captures.layout import Layout
from analogdx.measurement.captures.makers import has_keysight_stamps
from analogdx.measurement.captures.sheet import Sheet
from analogdx.measurement.captures.table_format import is_reading

_COUNTER = re.compile(r"|x|n|nr|no\.?|index|samples?|points?|sequence|sample (index|number)|unnamed: 0", re.IGNORECASE)
_SCOPE_CHANNEL = re.compile(r"(ch|channel) ?\w", re.IGNORECASE)

Columns = dict[int, Floats]
Labels = dict[int, Label]


def refuse_spectrum(labels: Labels, layout: Layout) -> None:
    """Raise an error if the headings or the settings show that the table runs over frequency."""
    first, *rest = labels.values()
    # Rigol heads a spectrum like a waveform, but for the unit.
    in_decibels = {label.unit.lower()[:2] for label in rest} == {"db"}
    if _horizontal_unit("", layout).unit == "Hz" or (not first.is_time and (first.is_frequency or in_decibels)):
        raise AnalogdxError("has no time base: it runs over frequency, as an AC sweep or a spectrum does")


def find_times(sheet: Sheet) -> tuple[Columns, list[int]]:
    """Return the times in seconds, each under the column from which on it applies, and the channels' columns.

    A column of times is used where there is one. Otherwise the times follow from the stated interval or rate.
    """
    if sheet.clock and not _has_time_column(sheet, sheet.clock):
        axes = [column for column in sheet.columns if _is_counter(sheet, column)][:1]
        times = {sheet.first: _stated_times(sheet, sheet.clock, axes)}
    else:
        lead = next((column for column, label in sheet.labels.items() if label.is_time), sheet.first)
        sheet.labels[lead] = _with_stated_unit(sheet, lead)
        axes = _axes(sheet.columns, sheet.labels)
        times = {axis: _seconds(sheet, axis, axes[0]) for axis in axes}
    counters = [
        column for column, label in sheet.labels.items() if column < min(times) and _COUNTER.fullmatch(label.name)
    ]
    return times, [column for column in sheet.columns if column not in (*axes, *counters)]


def _horizontal_unit(name: str, layout: Layout) -> Label:
    return with_unit(name, next(iter(layout.settings.get("horizontalunits", [])), ""))


def _with_stated_unit(sheet: Sheet, axis: int) -> Label:
    """Return the label of the column that should be time, with a unit from the settings if its heading has none.

    A heading's own unit comes first, since Siglent states the screen's unit above a column of seconds.
    """
    label = sheet.labels[axis]
    if label.unit:
        return label
    if (label.is_time or not label.name) and (stated := _horizontal_unit(label.name, sheet.layout)).unit:
        return stated
    if not (sheet.clock and (factor := sheet.clock.unit_of(sheet.columns[axis]))):
        return label
    if factor == 1e-3:
        raise AnalogdxError(
            f"{sheet.clock.stated}, so column {axis + 1} is in milliseconds, or else only each 1000th sample was saved;"
            " head it 'Time (ms)' or 'Time (s)'"
        )
    if factor != 1:
        sheet.notes.append(f"time has no unit, and is taken in units of {factor:g} s, since {sheet.clock.stated}")
    return Label(label.name, "s", factor)


def _has_time_column(sheet: Sheet, clock: Clock) -> bool:
    """Tell whether a table that states its interval has a column of times too, and not only channels and a count."""
    if timed := [column for column, label in sheet.labels.items() if label.is_time]:
        has_unit = clock.start is None and any(sheet.labels[column].unit for column in timed)
        return has_unit or not all(time_base.counts_samples(sheet.columns[column]) for column in timed)
    label, column = sheet.labels[sheet.first], sheet.columns[sheet.first]
    sources = len(sheet.layout.settings.get("source", []))
    if label.unit in ("V", "A") or _SCOPE_CHANNEL.fullmatch(label.name):
        return False
    if label.name and _COUNTER.fullmatch(label.name) and not (column[:1000] % 1 > 0).any():
        return False
    unit = clock.unit_of(column)
    if len(sheet.columns) in (1, sources):
        return unit == 1 and time_base.is_even(column)
    if unit == 1:
        return True
    if time_base.counts_samples(column) or len(sheet.layout.settings.get("verticalunits", [])) == len(sheet.columns):
        return False
    if (sources and "horizontalunits" in sheet.layout.settings) or unit or time_base.is_even(column):
        return True
    if not label.name and column[-1] > column[0] and (np.diff(column) >= 0).all():
        raise AnalogdxError(f"the first column rises as time does, but {clock.stated}; head it 'Time (s)' or 'CH1'")
    return False


def _is_counter(sheet: Sheet, column: int) -> bool:
    label, settings = sheet.labels[column], sheet.layout.settings
    if label.unit in ("V", "A") or len(sheet.columns) in (1, len(settings.get("source", []))):
        return False
    is_headed = any(each.name for each in sheet.labels.values())
    return bool(is_headed and _COUNTER.fullmatch(label.name)) or time_base.counts_samples(sheet.columns[column])


def _stated_times(sheet: Sheet, clock: Clock, counters: list[int]) -> Floats:
    """Return the clock's times for the rows, which are numbered by the counting column if there is one."""
    if any(number_in(count) > 1 for count in sheet.layout.settings.get("segments", [])[:1]):
        raise AnalogdxError("holds several segments, without their times; save one segment to a file")
    if any(map(is_reading, names := [label.name for label in sheet.labels.values()])):
        raise AnalogdxError(f"the row '{','.join(names)[:60]}' above the samples is neither headings nor all numbers")
    rows = sheet.columns[counters[0]] if counters else np.arange(len(sheet.columns[sheet.first]), dtype=float)
    time_base.check_order(rows)
    if (rows % 1).any():
        raise AnalogdxError(f"states its sample interval, but column {counters[0] + 1} does not count samples")
    return clock.times(rows)


def _axes(columns: Columns, labels: Labels) -> list[int]:
    """The columns of time. Each serves the channels to its right."""
    first, *rest = labels
    if not any(label.name for label in labels.values()):
        # Without headings, an empty column sets blocks apart, and ngspice repeats the time before each signal.
        if len(rest) % 2 and all(np.array_equal(columns[column], columns[first]) for column in rest[1::2]):
            return [first, *rest[1::2]]
        return [first, *(column for column in rest if column - 1 not in labels)]
    timed = [column for column, label in labels.items() if label.is_time]
    name = labels[first].name
    if timed or (name.lower() in ("", "x") and not labels[first].unit):
        lead = timed[0] if timed else first
        again = (column for column in rest if labels[column].name == labels[lead].name or labels[column].unit == "s")
        return [lead, *(column for column in again if column > lead and labels[column].unit in ("s", ""))]
    if time_base.is_even(columns[first][:5]) and rest and not _COUNTER.fullmatch(name):
        raise AnalogdxError(
            f"has no time base: '{name or labels[first].unit}' steps as in a DC sweep; {time_base.NAME_IT}"
        )
    raise AnalogdxError(f"has no time base: no column of numbers is headed as time, and the first is '{name[:40]}'")


def _seconds(sheet: Sheet, axis: int, lead: int) -> Floats:
    columns, labels, notes = sheet.columns, sheet.labels, sheet.notes
    label = labels[axis] if labels[axis].unit else labels[lead]
    if label.unit not in ("s", ""):
        raise AnalogdxError(f"has no time base: its time is in '{label.unit}', and not in s, ms, µs or the like")
    if len(columns) == 1:
        raise AnalogdxError("has no time base, or no channel: it holds just one column of numbers")
    # One trace may end before the others.
    stamps = columns[axis][: len(columns[axis]) - np.isnan(columns[axis][::-1]).argmin()]
    if not label.unit and time_base.counts_samples(stamps):
        raise AnalogdxError(f"has no time base: column {axis + 1} counts samples or is a DC sweep; {time_base.NAME_IT}")
    if not label.is_time:
        has_scope_names = any(_SCOPE_CHANNEL.fullmatch(each.name) for each in labels.values())
        time_base.check_unnamed(stamps, from_scope=has_scope_names or has_keysight_stamps(sheet))
        notes.append("no column is headed as time, so the first is taken as seconds")
    time_base.check_order(stamps)
    repeats = np.flatnonzero(stamps[1:] == stamps[:-1])
    if repeats.size and not _are_copies(repeats, columns) and (even := time_base.restore(stamps)) is not None:
        notes.append("time stamps repeat since digits were lost, so the even times that round to them are used")
        stamps = even
    return stamps * label.factor if label.factor != 1 else stamps


def _are_copies(rows: np.ndarray, columns: Columns) -> bool:
    """Whether these are a few rows that were written twice, and say nothing of lost digits."""
    return all(10 * len(rows) < len(each) and (each[rows] == each[rows + 1]).all() for each in columns.values())
