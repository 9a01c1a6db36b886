"""Finding the name and the unit of each column of a table, from its headings and the instrument's settings."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from analogdx.errors import AnalogdxError
from analogdx.measurement.captures.headings import ColumnHeading, is_unit, read_heading, with_unit
from analogdx.measurement.captures.table_format import is_reading
from analogdx.measurement.captures.table_layout import TableLayout, cell

_NO_UNIT = ("value", "sequence", "-")
_ANY_CHANNEL = ("value", "volt", "voltage", "v", "a", "v dc", "a dc", "logic")
_ABOUT_TIME = re.compile(r"\b(time|zeit|[mµμun]s)\b", re.IGNORECASE)
_NO_CHANNEL = re.compile(r"start|increment|\w+ ?=.*", re.IGNORECASE)
_ENDS_IN_SETTING = re.compile(r"[=:] ?[-+]?[\d.,]+$")
_FOR_CHANNEL = re.compile(r"(\w+): ?([^\s:]+)")


def column_headings(layout: TableLayout) -> dict[int, ColumnHeading]:
    """Return the heading of every column that holds samples or is headed as if it did, by its index.

    A heading's name is empty where the file gives none.
    """
    names, units = heading_rows(layout)
    headed = {column for column, name in enumerate(names or units) if name and not _NO_CHANNEL.fullmatch(name)}
    silent = (headed & set(range(layout.width))) - layout.textual - layout.beside
    headings = {}
    for column in sorted({*layout.numeric, *silent}):
        name, unit = cell(names, column), cell(units, column)
        if (names or units) and not (name or unit) and column != layout.numeric[0]:
            raise AnalogdxError(f"column {column + 1} has numbers but no heading; are commas also its decimal marks?")
        headings[column] = _heading(name, unit)
    if layout.table_format.separator is None and names and len(names) != layout.width:
        raise AnalogdxError(f"has {len(names)} headings over {layout.width} columns; separate them by tabs or commas")
    return headings


def with_settings(channels: dict[int, ColumnHeading], layout: TableLayout) -> dict[int, ColumnHeading]:
    """Return the channels' headings, completed by the names and units that only the settings give."""
    scales = " ".join(layout.settings.get("verticalscale", []))
    names = layout.settings.get("source") or layout.settings.get("channeldata")
    names = names or [name for name, _ in _FOR_CHANNEL.findall(scales)]
    units = layout.settings.get("verticalunits", [])
    unit_of = dict(_FOR_CHANNEL.findall(" ".join(units)))
    if len(set(units)) == 1:
        units = units[:1] * len(channels)
    headings = {}
    for number, (column, heading) in enumerate(channels.items()):
        is_named = heading.name and heading.name.lower() not in _ANY_CHANNEL
        name = names[number] if len(names) == len(channels) and not is_named else heading.name or f"column {column + 1}"
        unit = unit_of.get(name, "") if unit_of or len(units) != len(channels) else units[number]
        headings[column] = replace(heading, name=name) if heading.unit else with_unit(name, unit)
    return headings


def _heading(name: str, unit: str) -> ColumnHeading:
    """Return a column's heading from its cell in the row of names and its cell in the row of units."""
    heading = read_heading("X" if name.lower() == "x-axis" else name)
    if heading.factor != 1 and _ENDS_IN_SETTING.search(heading.name):
        raise AnalogdxError(
            f"the unit in the heading '{name}' may be the samples' or that number's; shorten the heading"
        )
    if not unit or unit.lower() in _NO_UNIT:
        return heading
    if not name and not is_unit(unit):
        return read_heading(unit)
    stated = with_unit(heading.name, unit)
    if heading.unit == stated.unit and heading.factor not in (1, stated.factor):
        raise AnalogdxError(f"the heading '{name}' and the unit '{unit}' below it disagree")
    # With another unit below it, the A of average(A) is a channel.
    return stated if heading.unit in ("", stated.unit) else replace(stated, name=name)


def _is_heading(row: list[str], columns: list[int]) -> bool:
    """Return whether a row above the samples could name these columns, or give their units."""
    if row[0].lower().startswith("step information") or set("".join(row)) <= set("-="):
        return False
    first, *rest = (cell(row, column) for column in columns)
    axis = read_heading(first)
    return axis.is_time or axis.is_frequency or all(rest or [first]) or any(map(is_unit, rest))


def _possible_headings(layout: TableLayout) -> Iterator[list[str]]:
    """Yield the rows that could be headings, from the samples upwards.

    A row that stands above a setting is taken as more of the preamble, unless it names the time.
    """
    lowest_setting = max(layout.setting_rows, default=-1)
    for number, row in reversed(list(enumerate(layout.above))):
        is_near = number > lowest_setting or _names_an_axis(cell(row, layout.numeric[0]))
        if is_near and number not in layout.setting_rows and _is_heading(row, layout.numeric):
            yield row


def heading_rows(layout: TableLayout) -> tuple[list[str], list[str]]:
    """Return the row of names and the row of units. Either is empty if the file lacks it."""
    rows = list(islice(_possible_headings(layout), 2))
    if not rows:
        line = " ".join(layout.above[-1]) if layout.above and len(layout.above) - 1 not in layout.setting_rows else ""
        if _ABOUT_TIME.search(line):
            raise AnalogdxError(f"the headings '{line[:60]}' are not separated as the numbers below them are")
        return [], []
    last, before = [*rows, []][:2]
    axis, *rest = (cell(last, column) for column in layout.numeric)
    over = [cell(before, column) for column in layout.numeric]
    # The line above the units may be just the last of the settings.
    has_names = over[0].lower() in ("", "source") or any(_names_an_axis(text) for text in over)
    has_names |= read_heading(over[0]).is_frequency and read_heading(axis).unit == "Hz"
    if is_unit(axis) or axis.lower() in _NO_UNIT:
        return (before if has_names or axis.startswith(("(", "[")) else []), last
    if read_heading(over[0]).is_time and not _names_an_axis(axis):
        if any(map(is_reading, rest)):
            raise AnalogdxError(f"the first sample has '{axis[:40]}' for its time")
        if any(map(is_unit, rest)):
            return before, last
    return last, []


def _names_an_axis(text: str) -> bool:
    return text.lower() in ("x", "x-axis") or read_heading(text).is_time
