"""A capture from a table of text."""

from collections.abc import Iterator
from itertools import chain
from typing import TextIO

import numpy as np

from analogdx.errors import AnalogdxError
from analogdx.measurement.captures.capture import Capture
from analogdx.measurement.captures.clock import Clock
from analogdx.measurement.captures.columns import label_columns, with_settings
from analogdx.measurement.captures.layout import Layout
from analogdx.measurement.captures.makers import apply_conventions, without_sigrok_echo
from analogdx.measurement.captures.samples import SampleReader
from analogdx.measurement.captures.sheet import Sheet
from analogdx.measurement.captures.time_columns import find_times, refuse_spectrum
from analogdx.measurement.captures.traces import RawTrace, combine

MAX_LINE = 2**20
_PIECE = 2**18


def read_table(text: TextIO) -> Capture:
    """Read a table of samples, with whatever settings and headings stand above them."""
    pieces = without_sigrok_echo(_pieces(text))
    lines = next(pieces).lstrip("\ufeff").split("\n")
    layout = Layout.of(lines)
    labels = label_columns(layout)
    refuse_spectrum(labels, layout)
    reader = SampleReader(layout, list(labels))
    runs = reader.read(chain(["\n".join(lines[layout.first_line :])], pieces))
    notes = [f"{reader.footer}, and ends the samples"] if reader.footer else []
    if not layout.beside:
        notes += [f"column {column + 1} holds text, and was left out" for column in sorted(layout.textual)]
    clock = Clock.of(layout.settings)
    sheets = (Sheet(dict(zip(labels, run, strict=True)), dict(labels), layout, clock, notes) for run in runs)
    return combine([trace for sheet in sheets for trace in _traces(sheet)], notes)


def _pieces(text: TextIO) -> Iterator[str]:
    while piece := text.read(_PIECE):
        if len(rest := text.readline(MAX_LINE)) == MAX_LINE:
            raise AnalogdxError(f"has a line longer than the limit of {MAX_LINE:,} characters, so it is not a table")
        yield piece + rest


def _traces(sheet: Sheet) -> Iterator[RawTrace]:
    apply_conventions(sheet)
    times, channels = find_times(sheet)
    for column, label in with_settings({each: sheet.labels[each] for each in channels}, sheet.layout).items():
        time = times[max((axis for axis in times if axis < column), default=min(times))]
        values = sheet.columns[column]
        if not np.isnan(values[len(time) :]).all():
            raise AnalogdxError(f"sample {len(time) + 1:,} has no time")
        yield RawTrace.in_si_units(label, time, values[: len(time)], sheet.notes)
