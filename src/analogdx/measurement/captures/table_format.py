"""How a table separates its cells and writes its numbers."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

_SEPARATORS = (";", "\t", ",", "|", None)
_SWAPPED_MARKS = str.maketrans(",.", ".,")
_NUMBER = re.compile(r"[+\-−]?((\d+[.,]?\d*|[.,]\d+)(e[+\-−]?\d+)?|∞|inf|infinity|nan)", re.IGNORECASE)


def is_number(cell: str) -> bool:
    """Return whether a cell is a number, with either a decimal point or a decimal comma."""
    return len(cell) < 400 and _NUMBER.fullmatch(cell) is not None


def is_reading(cell: str) -> bool:
    """Return whether a cell is a number that cannot be a channel's name, as bare digits can."""
    return is_number(cell) and not cell.isdigit()


@dataclass(frozen=True)
class TableFormat:
    """The separator and the decimal mark of a table of text."""

    separator: str | None
    """The character between cells, or None if runs of spaces separate them."""
    decimal_comma: bool = False

    @classmethod
    def of(cls, lines: Sequence[str]) -> Self:
        """Return the format that finds the most numbers in these lines, and leaves the least other text."""

        def score(table_format: TableFormat) -> float:
            rows = map(table_format.cells, lines)
            return sum(max(0, sum(1 if is_number(cell) else -0.5 for cell in row if cell)) for row in rows)

        present = (cls(mark) for mark in _SEPARATORS if not mark or any(mark in line for line in lines))
        best = max(present, key=score)
        return cls(best.separator, any("," in cell and is_number(cell) for line in lines for cell in best.cells(line)))

    def cells(self, line: str) -> list[str]:
        """Split a line into its cells, without their quotes and outer spaces."""
        if self.separator is None:
            return [cell.strip('"') for cell in line.split()]
        if '"' not in line or len(line) > csv.field_size_limit():
            return [cell.strip() for cell in line.split(self.separator)]
        return [cell.strip() for cell in next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))]

    def words(self, line: str, width: int) -> list[str]:
        """Split a line of headings, in which a separator may be part of `V(a,b)` or of `Time (s)`.

        `width` is the number of cells in a line of samples.
        """
        if self.separator is None:
            if width == 1:
                return [line.strip().strip('"')]
            if len(spaced := re.split(r"\s{2,}|\t", line.strip().lstrip("# "))) == width:
                return spaced
            cells = re.findall(r'"[^"]*"|\S+(?: [(\[][^()\[\]\s]*[)\]](?!\S))?', line.lstrip("# "))
            return self.cells(line) if len(line.split()) == width else [cell.strip('"') for cell in cells]
        if self.separator == "\t" and "\t" not in line:
            return TableFormat(None).words(line, width)  # as ngspice prints
        joined: list[str] = []
        for cell in self.cells(line):
            if joined and joined[-1].count("(") > joined[-1].count(")") and cell.count(")") > cell.count("("):
                joined[-1] += self.separator + cell
            else:
                joined.append(cell)
        return joined

    def plain(self, text: str) -> str:
        """Return `text` with its numbers as Python writes them.

        A point among decimal commas groups digits. It becomes a comma, so that the number is refused and not misread.
        """
        if not text.isascii():
            text = text.replace("∞", "inf").replace("−", "-")
        return text.translate(_SWAPPED_MARKS) if self.decimal_comma else text
