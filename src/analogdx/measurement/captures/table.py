"""Reading a capture from a table of text, such as an oscilloscope's CSV file."""

from collections.abc import Iterator
from itertools import chain
from typing import TextIO

import numpy as np

from analogdx.errors import AnalogdxError
from analogdx.measurement.captures.capture import Capture
from analogdx.measurement.captures.columns import column_headings, with_settings
from analogdx.measurement.captures.makers import apply_conventions, without_sigrok_echo
from analogdx.measurement.captures.sample_table import SampleTable
from analogdx.measurement.captures.samples import SampleReader
from analogdx.measurement.captures.stated_time_base import StatedTimeBase
from analogdx.measurement.captures.table_layout import TableLayout
from analogdx.measurement.captures.time_columns import find_times, refuse_spectrum
from analogdx.measurement.captures.traces import RawTrace, combine

MAX_LINE = 2**20
_PIECE = 2**18


def capture_from_table(text: TextIO) -> Capture:
    """Read a table of samples, with whatever settings and headings stand above them."""
    pieces = without_sigrok_echo(_pieces(text))
    lines = next(pieces).lstrip("\ufeff").split("\n")
    layout = TableLayout.of(lines)
    headings = column_headings(layout)
    refuse_spectrum(headings, layout)
    reader = SampleReader(layout, list(headings))
    runs = reader.read(chain(["\n".join(lines[layout.first_line :])], pieces))
    notes = [f"{reader.footer}, and ends the samples"] if reader.footer else []
    if not layout.beside:
        notes += [f"column {column + 1} holds text, and was left out" for column in sorted(layout.textual)]
    stated_time = StatedTimeBase.of(layout.settings)
    tables = (
        SampleTable(dict(zip(headings, run, strict=True)), dict(headings), layout, stated_time, notes) for run in runs
    )
    return combine([trace for table in tables for trace in _traces(table)], notes)


def _pieces(text: TextIO) -> Iterator[str]:
    """Yield the text in pieces of whole lines."""
    while piece := text.read(_PIECE):
        if len(rest := text.readline(MAX_LINE)) == MAX_LINE:
            raise AnalogdxError(f"has a line longer than the limit of {MAX_LINE:,} characters, so it is not a table")
        yield piece + rest


def _traces(table: SampleTable) -> Iterator[RawTrace]:
    """Yield each channel of a table with its times, in SI units."""
    apply_conventions(table)
    times, channels = find_times(table)
    for column, heading in with_settings({each: table.headings[each] for each in channels}, table.layout).items():
        time = times[max((axis for axis in times if axis < column), default=min(times))]
        values = table.columns[column]
        if not np.isnan(values[len(time) :]).all():
            raise AnalogdxError(f"sample {len(time) + 1:,} has no time")
        yield RawTrace.in_si_units(heading, time, values[: len(time)], table.notes)
