"""Finding a table's times, in its columns or from its settings, and which of its columns are channels."""

import re

import numpy as np

from analogdx.errors import AnalogdxError
from analogdx.measurement.captures import time_base
from analogdx.measurement.captures.capture import Floats
from analogdx.measurement.captures.headings import ColumnHeading, with_unit
from analogdx.measurement.captures.makers import has_keysight_stamps
from analogdx.measurement.captures.sample_table import SampleTable
from analogdx.measurement.captures.stated_time_base import StatedTimeBase, number_in
from analogdx.measurement.captures.table_format import is_reading
from analogdx.measurement.captures.table_layout import TableLayout

_COUNTER = re.compile(r"|x|n|nr|no\.?|index|samples?|points?|sequence|sample (index|number)|unnamed: 0", re.IGNORECASE)
_SCOPE_CHANNEL = re.compile(r"(ch|channel) ?\w", re.IGNORECASE)

Columns = dict[int, Floats]
Headings = dict[int, ColumnHeading]


def refuse_spectrum(headings: Headings, layout: TableLayout) -> None:
    """Raise an error if the headings or the settings show that the table runs over frequency."""
    first, *rest = headings.values()
    # Rigol heads a spectrum like a waveform, but for the unit.
    in_decibels = {heading.unit.lower()[:2] for heading in rest} == {"db"}
    if _horizontal_unit("", layout).unit == "Hz" or (not first.is_time and (first.is_frequency or in_decibels)):
        raise AnalogdxError("has no time base: it runs over frequency, as an AC sweep or a spectrum does")


def find_times(table: SampleTable) -> tuple[Columns, list[int]]:
    """Return the times in seconds, and the columns that are channels.

    Each array of times is under the index of a column, and applies to the channels to the right of that. A column of
    times is used where there is one. Otherwise the times follow from the stated interval or rate.
    """
    if table.stated_time and not _has_time_column(table, table.stated_time):
        axes = [column for column in table.columns if _is_counter(table, column)][:1]
        times = {table.first: _stated_times(table, table.stated_time, axes)}
    else:
        leftmost = next((column for column, heading in table.headings.items() if heading.is_time), table.first)
        table.headings[leftmost] = _with_stated_unit(table, leftmost)
        axes = _axes(table.columns, table.headings)
        times = {axis: _seconds(table, axis, axes[0]) for axis in axes}
    counters = [
        column for column, heading in table.headings.items() if column < min(times) and _COUNTER.fullmatch(heading.name)
    ]
    return times, [column for column in table.columns if column not in (*axes, *counters)]


def _horizontal_unit(name: str, layout: TableLayout) -> ColumnHeading:
    return with_unit(name, next(iter(layout.settings.get("horizontalunits", [])), ""))


def _with_stated_unit(table: SampleTable, axis: int) -> ColumnHeading:
    """Return the heading of the column that should be time, with a unit from the settings if it has none.

    A heading's own unit comes first, since Siglent states the screen's unit above a column of seconds.
    """
    heading = table.headings[axis]
    if heading.unit:
        return heading
    if (heading.is_time or not heading.name) and (stated := _horizontal_unit(heading.name, table.layout)).unit:
        return stated
    if not (table.stated_time and (factor := table.stated_time.unit_of(table.columns[axis]))):
        return heading
    if factor == 1e-3:
        raise AnalogdxError(
            f"{table.stated_time.source_text}, so column {axis + 1} is in milliseconds,"
            " or else only each 1000th sample was saved; head it 'Time (ms)' or 'Time (s)'"
        )
    if factor != 1:
        table.notes.append(
            f"time has no unit, and is taken in units of {factor:g} s, since {table.stated_time.source_text}"
        )
    return ColumnHeading(heading.name, "s", factor)


def _has_time_column(table: SampleTable, stated_time: StatedTimeBase) -> bool:
    """Return whether a table that states its interval has a column of times too."""
    # A column that is headed as time is used, unless it only numbers the samples.
    if timed := [column for column, heading in table.headings.items() if heading.is_time]:
        has_unit = stated_time.start is None and any(table.headings[column].unit for column in timed)
        return has_unit or not all(time_base.counts_samples(table.columns[column]) for column in timed)
    heading, column = table.headings[table.first], table.columns[table.first]
    sources = len(table.layout.settings.get("source", []))
    if heading.unit in ("V", "A") or _SCOPE_CHANNEL.fullmatch(heading.name):
        return False
    if heading.name and _COUNTER.fullmatch(heading.name) and not (column[:1000] % 1 > 0).any():
        return False
    # The heading does not decide, so see whether the first column steps by the stated interval.
    unit = stated_time.unit_of(column)
    if len(table.columns) in (1, sources):
        return unit == 1 and time_base.is_even(column)
    if unit == 1:
        return True
    if time_base.counts_samples(column) or len(table.layout.settings.get("verticalunits", [])) == len(table.columns):
        return False
    if (sources and "horizontalunits" in table.layout.settings) or unit or time_base.is_even(column):
        return True
    if not heading.name and column[-1] > column[0] and (np.diff(column) >= 0).all():
        raise AnalogdxError(
            f"the first column rises as time does, but {stated_time.source_text}; head it 'Time (s)' or 'CH1'"
        )
    return False


def _is_counter(table: SampleTable, column: int) -> bool:
    """Return whether a column only numbers the samples."""
    heading, settings = table.headings[column], table.layout.settings
    if heading.unit in ("V", "A") or len(table.columns) in (1, len(settings.get("source", []))):
        return False
    is_headed = any(each.name for each in table.headings.values())
    return bool(is_headed and _COUNTER.fullmatch(heading.name)) or time_base.counts_samples(table.columns[column])


def _stated_times(table: SampleTable, stated_time: StatedTimeBase, counters: list[int]) -> Floats:
    """Return each row's time from the stated time base. A counting column, if any, numbers the rows."""
    if any(number_in(count) > 1 for count in table.layout.settings.get("segments", [])[:1]):
        raise AnalogdxError("holds several segments, without their times; save one segment to a file")
    if any(map(is_reading, names := [heading.name for heading in table.headings.values()])):
        raise AnalogdxError(f"the row '{','.join(names)[:60]}' above the samples is neither headings nor all numbers")
    rows = table.columns[counters[0]] if counters else np.arange(len(table.columns[table.first]), dtype=float)
    time_base.check_order(rows)
    if (rows % 1).any():
        raise AnalogdxError(f"states its sample interval, but column {counters[0] + 1} does not count samples")
    return stated_time.times(rows)


def _axes(columns: Columns, headings: Headings) -> list[int]:
    """Return the columns that hold times. Each serves the channels to its right."""
    first, *rest = headings
    if not any(heading.name for heading in headings.values()):
        # Without headings, an empty column sets blocks apart, and ngspice repeats the time before each signal.
        if len(rest) % 2 and all(np.array_equal(columns[column], columns[first]) for column in rest[1::2]):
            return [first, *rest[1::2]]
        return [first, *(column for column in rest if column - 1 not in headings)]
    timed = [column for column, heading in headings.items() if heading.is_time]
    name = headings[first].name
    if timed or (name.lower() in ("", "x") and not headings[first].unit):
        leftmost = timed[0] if timed else first
        again = (
            column
            for column in rest
            if headings[column].name == headings[leftmost].name or headings[column].unit == "s"
        )
        return [leftmost, *(column for column in again if column > leftmost and headings[column].unit in ("s", ""))]
    if time_base.is_even(columns[first][:5]) and rest and not _COUNTER.fullmatch(name):
        raise AnalogdxError(
            f"has no time base: '{name or headings[first].unit}' steps as in a DC sweep; {time_base.NAME_IT}"
        )
    raise AnalogdxError(f"has no time base: no column of numbers is headed as time, and the first is '{name[:40]}'")


def _seconds(table: SampleTable, axis: int, leftmost: int) -> Floats:
    """Return the column `axis` as checked times in seconds. Without a unit, it has that of the column `leftmost`."""
    columns, headings, notes = table.columns, table.headings, table.notes
    heading = headings[axis] if headings[axis].unit else headings[leftmost]
    if heading.unit not in ("s", ""):
        raise AnalogdxError(f"has no time base: its time is in '{heading.unit}', and not in s, ms, µs or the like")
    if len(columns) == 1:
        raise AnalogdxError("has no time base, or no channel: it holds just one column of numbers")
    # One trace may end before the others.
    stamps = columns[axis][: len(columns[axis]) - np.isnan(columns[axis][::-1]).argmin()]
    if not heading.unit and time_base.counts_samples(stamps):
        raise AnalogdxError(f"has no time base: column {axis + 1} counts samples or is a DC sweep; {time_base.NAME_IT}")
    if not heading.is_time:
        has_scope_names = any(_SCOPE_CHANNEL.fullmatch(each.name) for each in headings.values())
        time_base.check_unnamed(stamps, from_scope=has_scope_names or has_keysight_stamps(table))
        notes.append("no column is headed as time, so the first is taken as seconds")
    time_base.check_order(stamps)
    repeats = np.flatnonzero(stamps[1:] == stamps[:-1])
    if repeats.size and not _are_copies(repeats, columns) and (even := time_base.restore(stamps)) is not None:
        notes.append("time stamps repeat since digits were lost, so the even times that round to them are used")
        stamps = even
    return stamps * heading.factor if heading.factor != 1 else stamps


def _are_copies(rows: np.ndarray, columns: Columns) -> bool:
    """Return whether these are a few rows that were written twice, and so no sign of lost digits."""
    return all(10 * len(rows) < len(each) and (each[rows] == each[rows + 1]).all() for each in columns.values())
