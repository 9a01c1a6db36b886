"""Finding where a table's samples, headings and settings stand, from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

from analogdx.errors import AnalogdxError
from analogdx.measurement.captures.preamble import Preamble, is_setting, read_settings
from analogdx.measurement.captures.table_format import TableFormat, is_number

_PROBED_LINES = 12
_SETTING_LINES = 30
_FIRST_SETTING = "record length"
_DIGIT = re.compile(r"\d")
_NOT_A_TABLE = "holds no rows of numbers; save the waveform as CSV or text, or as a SPICE raw file"


@dataclass(frozen=True)
class TableLayout:
    """The arrangement of a table of text. Lines and columns are counted from 0."""

    table_format: TableFormat
    first_line: int
    """The first line that holds samples."""
    width: int
    """The number of cells in a line of samples, including empty ones."""
    numeric: list[int]
    """The columns that hold numbers."""
    textual: set[int]
    """The columns that hold only text, in the lines of samples."""
    beside: set[int]
    """The columns of settings that run down beside the samples, as in some Tektronix files."""
    above: list[list[str]]
    """The cells of the lines above the samples, without the empty lines."""
    setting_rows: set[int]
    """Which of the rows `above` state a setting, and so are no heading."""
    settings: Preamble
    first_cells: list[str]
    """Some cells of the first column of numbers, as they are written."""

    @classmethod
    def of(cls, lines: Sequence[str]) -> Self:
        """Return the layout that these lines show. They are the start of a file, and must reach its samples."""
        probed = _late_lines(lines)
        table_format = TableFormat.of(probed)
        rows = [table_format.cells(line) for line in probed]
        keys = _setting_columns([table_format.cells(line) for line in lines[:_SETTING_LINES]], rows)
        beside = {column + offset for column in keys for offset in (0, 1)}
        if not (numeric := _numeric_columns(rows, beside)):
            raise AnalogdxError(_NOT_A_TABLE)
        leftmost = numeric[0]
        first = next(number for number, line in enumerate(lines) if is_number(cell(table_format.cells(line), leftmost)))
        rows = [row for row in (table_format.cells(lines[first]), *rows) if is_number(cell(row, leftmost))]
        numeric = _numeric_columns(rows, beside)
        textual = {column for row in rows for column, text in enumerate(row) if text} - {*numeric, *beside}
        width = Counter(map(len, rows)).most_common(1)[0][0]
        preamble = [line for line in lines[:first] if line and any(table_format.words(line, width))]
        above = [table_format.words(line, width) for line in preamble]
        if keys:
            top = [table_format.cells(line) for line in lines[: first + _SETTING_LINES]]
            pairs = ["\t".join(row[column : column + 2]) for row in top for column in keys if cell(row, column)]
            settings, setting_rows = read_settings(pairs, TableFormat("\t")), set()
        else:
            settings = read_settings(preamble, table_format)
            setting_rows = {number for number, line in enumerate(preamble) if is_setting(line, table_format)}
        first_cells = [row[leftmost] for row in rows]
        return cls(table_format, first, width, numeric, textual, beside, above, setting_rows, settings, first_cells)


def cell(row: Sequence[str], column: int) -> str:
    """Return the text of a row's cell, which is empty if the row is too short to have it."""
    return row[column] if column < len(row) else ""


def _late_lines(lines: Sequence[str]) -> list[str]:
    """Return some lines with digits from the second half, where a preamble should be over, and the last few."""
    late = lines[len(lines) // 2 :]
    spread = filter(_DIGIT.search, late[:: len(late) // _PROBED_LINES + 1])
    return [*spread, *islice(filter(_DIGIT.search, reversed(lines)), 3)]


def _numeric_columns(rows: Sequence[Sequence[str]], ignored: set[int]) -> list[int]:
    return sorted({column for row in rows for column, text in enumerate(row) if is_number(text)} - ignored)


def _setting_columns(top: Sequence[Sequence[str]], late: Sequence[Sequence[str]]) -> list[int]:
    """Return the columns of the keys of settings that run down beside the samples, if there are any."""
    columns = {column for row in top for column, text in enumerate(row) if text.lower() == _FIRST_SETTING}
    return [] if any(is_number(cell(row, min(columns, default=0))) for row in late) else sorted(columns)
