"""Reading a table with named columns, as people and spreadsheets save one."""

import csv
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analogdx.errors import AnalogdxError, located, unknown
from analogdx.files import read_text

_SEPARATORS = ",;\t| "
_MOST_LINES_ABOVE_HEADER = 200
_MAYBE_THOUSANDS = r"[-+]?[1-9]\d{0,2}[,.]\d{3}"


def column_key(name: str) -> str:
    """Return a column's name without regard to case and spacing, so that `Fit Seconds` is `fit_seconds`."""
    return "_".join(name.lower().split())


def read_table(path: Path, required: Sequence[str]) -> pd.DataFrame:
    """Return a file's cells as text, with `column_key` of each heading as the columns and line numbers as index.

    The header is the first line that names the `required` columns, and its separator is that of the whole table. Blank
    rows are left out.
    """
    lines = read_text(path).replace("\u00a0", " ").replace("\r\n", "\n").replace("\r", "\n").splitlines(keepends=True)
    with located(path):
        try:
            above, separator = _find_header(lines, required)
            reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True)
            header = [cell.strip() for cell in next(reader)]
            rows = [(above + reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise AnalogdxError(f"is not a table: {error}") from None
        keys = list(map(column_key, header))
        for name in required:
            if column_key(name) not in keys:
                raise unknown("column", name, filter(None, header))
            if keys.count(column_key(name)) > 1:
                raise AnalogdxError(f"line {above + 1}: two columns are named '{name}'")
        if too_long := [line for line, row in rows if any(row[len(keys) :])]:
            raise AnalogdxError(
                f"line {too_long[0]}: has more cells than the header; is '{separator}' also used inside one?"
            )
    filled = {line: (row + [""] * len(keys))[: len(keys)] for line, row in rows if any(row)}
    table = pd.DataFrame(list(filled.values()), list(filled), keys, dtype=str)
    table.attrs["separator"] = separator
    return table.loc[:, ~table.columns.duplicated()]


def _find_header(lines: Sequence[str], required: Sequence[str]) -> tuple[int, str]:
    """Return the index and the separator of the first line that names the most of the required columns."""

    def named(place: tuple[int, str]) -> int:
        cells = next(csv.reader([lines[place[0]]], delimiter=place[1], skipinitialspace=True), [])
        return len(set(map(column_key, required)) & set(map(column_key, cells)))

    places = [(above, separator) for separator in _SEPARATORS for above in range(len(lines[:_MOST_LINES_ABOVE_HEADER]))]
    if not places or not named(best := max(places, key=named)):
        raise AnalogdxError(f"needs a header line with the columns {', '.join(required)}")
    return best


def read_numbers(path: Path, columns: Sequence[str], reciprocal: Collection[str] | None = None) -> NDArray:
    """Return the named columns of a file as finite numbers, in an array of rows × columns.

    The columns named in `reciprocal` are replaced by 1/x, so their cells may be infinite. Either decimal mark is read,
    but a number whose mark could also separate thousands is refused.
    """
    table = read_table(path, columns)
    cells = pd.concat({name: table[column_key(name)].str.replace("\u2212", "-") for name in columns})

    def refuse(wrong: "pd.Series", cause: str) -> None:
        if len(found := cells[wrong].sort_index(level=1)):
            (name, line), cell = found.index[0], found.iloc[0]
            raise AnalogdxError(f"{path}: line {line}, column '{name}': {cause.format(cell)}")

    refuse(cells == "", "the cell is empty")
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)
    refuse(numbers.isna(), "'{}' is not a plain number such as 1234.5 or 1234,5")
    commas, points = (cells.str.contains(mark, regex=False) for mark in ",.")
    # Spreadsheets separate with semicolons only where the comma is the decimal mark.
    comma_may_group = points.any() or table.attrs["separator"] != ";"
    for marked, may_group in ((commas, comma_may_group), (points, commas.any())):
        if may_group and cells[marked].str.fullmatch(_MAYBE_THOUSANDS).all():
            refuse(marked, "'{}' is ambiguous: use one decimal mark throughout, and no separator of thousands")
    inverted = cells.index.get_level_values(0).isin(reciprocal or ())
    numbers = numbers.mask(inverted, 1 / numbers)
    refuse(np.isinf(numbers) & inverted, "'{}' has no reciprocal")
    advice = "" if reciprocal is None else "; list the column under 'reciprocal' to use 1/x in its place"
    refuse(np.isinf(numbers), "'{}' is not finite" + advice)
    return numbers.to_numpy().reshape(len(columns), -1).T
