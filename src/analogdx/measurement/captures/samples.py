"""The numbers of a table, read a piece at a time so that its text is never held whole."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from analogdx.errors import AnalogdxError
from analogdx.measurement.captures.capture import Floats, check_value_count
from analogdx.measurement.captures.table_format import is_number
from analogdx.measurement.captures.table_layout import TableLayout, cell

_EMPTY = ("", "#n/a", "n/a", "na")


class SampleReader:
    """Reads the numbers in some columns of a table.

    NumPy reads each piece of text that is a plain grid of numbers. Only the other pieces are read line by line.
    """

    def __init__(self, layout: TableLayout, columns: Sequence[int]) -> None:
        self.layout = layout
        self.columns = columns
        self.footer = ""
        """The message about the first line of text among the samples. It is an error if more samples follow."""
        self._runs: list[list[Floats]] = [[]]
        self._accounted = {*layout.textual, *layout.beside, *columns}

    def read(self, pieces: Iterable[str]) -> list[Floats]:
        """Return an array of columns × samples, with NaN for an empty cell, from pieces of whole lines.

        The list has one array, or one for each step of a stepped simulation.
        """
        line = self.layout.first_line + 1
        count = 0
        for piece in pieces:
            grid = None if self.footer else self._grid(piece)
            if grid is None:
                self._read_lines(piece, line)
            else:
                self._runs[-1].append(grid)
            lines = piece.count("\n")
            line += lines
            count += lines * len(self.columns)
            check_value_count(count)
        return [_joined(blocks) for blocks in self._runs if sum(map(len, blocks))]

    def _grid(self, piece: str) -> Floats | None:
        """Return the piece as samples × columns, or None unless it is a plain grid of numbers."""
        table_format = self.layout.table_format
        text = table_format.plain(piece).strip("\n")
        if not text.strip():
            return None
        if table_format.separator is None:
            with suppress(ValueError):
                grid = np.loadtxt(text.split("\n"), comments=None, ndmin=2)
                return grid[:, self.columns] if grid.shape[1] == self.layout.width else None
            return None
        mark = table_format.plain(table_format.separator)
        for fill_empty_cells in (False, True):
            if fill_empty_cells:
                text = f"{text}\n".replace(2 * mark, f"{mark}nan{mark}").replace(2 * mark, f"{mark}nan{mark}")
                text = text.replace(f"{mark}\n", f"{mark}nan\n").rstrip("\n")
            with suppress(ValueError):
                grid = np.loadtxt(
                    text.split("\n"), delimiter=mark, usecols=self.columns, comments=None, quotechar='"', ndmin=2
                )
                # A line with a cell too many would have its numbers read into the wrong columns.
                return grid if text.count(mark) == len(grid) * (self.layout.width - 1) else None
        return None

    def _read_lines(self, piece: str, first_line: int) -> None:
        """Read a piece line by line. `first_line` is the number of its first line, for messages."""
        rows: list[list[float]] = []
        for number, line in enumerate(piece.split("\n"), first_line):
            cells = self.layout.table_format.cells(line)
            leftmost = cell(cells, self.layout.numeric[0])
            if is_number(leftmost) or (not leftmost and any(cell(cells, column) for column in self.columns)):
                if self.footer:
                    raise AnalogdxError(self.footer)
                rows.append(self._row(cells, number))
            elif line.lstrip('" ').lower().startswith("step information"):
                self._runs[-1].append(np.array(rows).reshape(-1, len(self.columns)))
                self._runs.append([])
                rows = []
            elif leftmost and not self.footer and not self._is_aside(line):
                self.footer = f"line {number}: '{line.strip()[:60]}' is not a row of numbers"
        self._runs[-1].append(np.array(rows).reshape(-1, len(self.columns)))

    def _is_aside(self, line: str) -> bool:
        """Return whether a line is a comment, or repeats the headings on a new page."""
        is_comment = line.startswith("#") and not line[1:2].isupper()  # a spreadsheet's errors are in capitals
        return is_comment or self.layout.table_format.words(line, self.layout.width) in self.layout.above

    def _row(self, cells: Sequence[str], line: int) -> list[float]:
        if any(text and column not in self._accounted and is_number(text) for column, text in enumerate(cells)):
            raise AnalogdxError(f"line {line}: more numbers than there are columns")
        if self.layout.table_format.separator is None and len(cells) < self.layout.width:
            raise AnalogdxError(f"line {line}: a number is missing, and spaces do not show which")
        return [self._number(cell(cells, column), line) for column in self.columns]

    def _number(self, text: str, line: int) -> float:
        try:
            return float(self.layout.table_format.plain(text))
        except ValueError:
            if text.lower() in _EMPTY:
                return math.nan
            mark = "comma" if self.layout.table_format.decimal_comma else "point"
            raise AnalogdxError(f"line {line}: '{text[:40]}' is not a number with a decimal {mark}") from None


def _joined(blocks: list[Floats]) -> Floats:
    """Return blocks of samples × columns as one array of columns × samples, and empty the list to free them."""
    columns = np.empty((blocks[0].shape[1], sum(map(len, blocks))))
    np.concatenate(blocks, out=columns.T)
    blocks.clear()
    return columns
