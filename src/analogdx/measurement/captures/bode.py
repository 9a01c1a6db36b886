"""Reading a Bode table: the gain and the phase at each frequency, from an instrument, a simulator or a person."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from analogdx.errors import AnalogdxError, located
from analogdx.files import read_text
from analogdx.measurement.captures.bode_columns import PREFIX, PREFIXES, BodeColumn
from analogdx.measurement.captures.capture import INFINITE, Floats
from analogdx.measurement.captures.columns import heading_rows
from analogdx.measurement.captures.samples import SampleReader
from analogdx.measurement.captures.table_format import is_number
from analogdx.measurement.captures.table_layout import TableLayout, cell
from analogdx.wording import listing

_STARTS_WITH_NUMBER = re.compile(r'[\s"|]*[-+−.,]?\d')
_SUFFIX = re.compile(rf"(?<=\d) ?(?=[^\W\d]|[°%])({PREFIX})?((?i:hz|db|deg|rad)|V(?:pp|rms)?|[°º%]|)(?![\w/])")
_LTSPICE_POLAR = re.compile(r"\(([^(),]+dB),([^(),]+?)[^\d(),]?\)")
_LTSPICE_HEADINGS = re.compile(r"Freq\.(\t.+)+")
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]000")
_ALMOST_A_NUMBER = re.compile(r"\(?[-+]?\d[\d.,'\s]*[-)]?")
_EXAMPLE = "'Frequency (Hz), Gain (dB), Phase (deg)'"
# No phase in radians is as large as this, even if it has been unwrapped.
_MOST_RADIANS = 5 * np.pi
# An input within this share of the generator's setting is as good a reference as that setting.
_SAME_GAIN = 0.02


@dataclass(frozen=True, eq=False)
class BodeTable:
    """The response from the input to one net. Each array has a finite value for each frequency."""

    frequencies: Floats
    """The frequencies are in hertz, and in rising order."""
    gains: Floats
    """The ratio of the net's amplitude to the input's."""
    phases: Floats | None
    """How far the net leads the input, in radians, or None if the table has no phase. Whole turns mean nothing."""


def read_bode(path: str | PathLike[str], net: str = "") -> BodeTable:
    """Read a table of frequency, gain and perhaps phase, and raise an `AnalogdxError` if it is ambiguous.

    The headings say what each column holds. If the table has several signals, the one that is named `net` is taken.
    """
    path = Path(path)
    text = read_text(path)
    with located(path), np.errstate(all="ignore"):
        columns = _columns(_without_ltspice_pairs(text.lstrip("\ufeff").splitlines()))
        frequencies = _frequencies(columns)
        gains, phases = _response(columns, net.lower())
        is_whole = np.isfinite(frequencies + gains + (0 if phases is None else phases)) & (gains < INFINITE)
        if not len(rows := np.flatnonzero(is_whole)):
            raise AnalogdxError("has no row with a number in each of its columns")
        rows = rows[np.argsort(frequencies[rows], kind="stable")]
        return BodeTable(frequencies[rows], gains[rows], None if phases is None else phases[rows])


def _without_ltspice_pairs(lines: list[str]) -> list[str]:
    """Return the lines with two columns for each trace of an LTspice export, which writes both in one cell."""
    if not (lines and _LTSPICE_HEADINGS.fullmatch(lines[0])) or not any("," in line for line in lines[1:]):
        return lines
    is_polar = any(map(_LTSPICE_POLAR.search, lines))
    parts = ("gain", "phase (deg)") if is_polar else ("real", "imaginary")
    headings = ["Frequency", *(f"{trace} {part}" for trace in lines[0].split("\t")[1:] for part in parts)]
    return ["\t".join(headings), *(_LTSPICE_POLAR.sub(r"\1,\2", line).replace(",", "\t") for line in lines[1:])]


def _columns(lines: Sequence[str]) -> list[BodeColumn]:
    """Return the columns of numbers. A unit that is typed after each number counts as part of the heading."""

    def in_numbers(replacement: str) -> list[str]:
        def rewrite(match: re.Match[str]) -> str:
            return replacement.format(power=f"e{PREFIXES[match[1]]}" if match[1] else "", unit=match[2])

        return [_SUFFIX.sub(rewrite, line) if _STARTS_WITH_NUMBER.match(line) else line for line in lines]

    plain = in_numbers("{power}")
    if not any(map(_STARTS_WITH_NUMBER.match, plain)):
        raise AnalogdxError(f"holds no rows of numbers; save the table as CSV or text, under {_EXAMPLE}")
    layout = TableLayout.of(plain)
    _refuse_damaged_rows(plain, layout)
    names, units = heading_rows(layout)
    if names and layout.table_format.separator is None and len(names) != layout.width:
        raise AnalogdxError(f"has {len(names)} headings over {layout.width} columns; separate them by tabs or commas")
    table, *steps = SampleReader(layout, layout.numeric).read(["\n".join(plain[layout.first_line :])])
    if steps:
        raise AnalogdxError(f"holds {len(steps) + 1} steps of a simulation; export only one of them")
    rows = [layout.table_format.cells(line) for line in in_numbers("{unit}")[layout.first_line :]]
    columns: list[BodeColumn] = []
    for index, values in zip(layout.numeric, table, strict=True):
        cells = [cell(row, index) for row in rows if _STARTS_WITH_NUMBER.match(cell(row, index))]
        heading = f"{cell(names, index)} {cell(units, index)}".strip()
        typed = {match[0].lower(): match[0] for each in cells if (match := re.search(r"[^\d.,]+$", each))}
        if len(typed) > 1:
            raise AnalogdxError(f"column {index + 1} mixes the units {listing(list(typed.values()))}")
        column = BodeColumn.of(heading, values)
        if typed:
            column = _with_cell_unit(heading, typed.popitem()[1], values)
        elif not heading and (names or units) and columns:
            raise AnalogdxError(f"column {index + 1} has numbers but no heading; are commas also its decimal marks?")
        if column.role == "frequency" and len({bool(re.search("[.,]", each)) for each in cells}) > 1:
            _refuse_grouped_digits(cells)
        if column.role == "real" and columns and columns[-1].heading == heading:  # as ngspice heads a complex vector
            column = replace(column, role="imaginary")
        columns.append(column)
    return columns


def _refuse_damaged_rows(lines: Sequence[str], layout: TableLayout) -> None:
    """Refuse a cell that is not a number, where it would make its row pass for a heading or its column for a remark."""
    for number, line in enumerate(lines[max(layout.first_line - 1, 0) :], max(layout.first_line, 1)):
        cells = layout.table_format.cells(line)
        if number > layout.first_line:
            if odd := [each for each in cells if _ALMOST_A_NUMBER.fullmatch(each) and not is_number(each)]:
                raise AnalogdxError(f"line {number}: '{odd[0][:40]}' is not a plain number, such as -1250.5")
        elif len(layout.numeric) > 2 and all(is_number(cell(cells, each)) for each in layout.numeric[1:]):
            raise AnalogdxError(f"line {number}: '{line.strip()[:60]}' is not a row of numbers")


def _with_cell_unit(heading: str, unit: str, values: Floats) -> BodeColumn:
    """Return a column whose cells state a unit, unless its heading states another."""
    headed, typed = BodeColumn.of(heading, values), BodeColumn.of(unit, values)
    if headed.unit and (headed.unit != typed.unit or not np.allclose(headed.values, typed.values, equal_nan=True)):
        raise AnalogdxError(f"the heading '{heading}' and the unit '{unit}' below it disagree")
    return replace(typed, heading=heading or unit, signal=headed.signal)


def _refuse_grouped_digits(cells: Sequence[str]) -> None:
    if grouped := next(filter(_GROUPED.fullmatch, cells), None):
        raise AnalogdxError(f"the frequency '{grouped}' is ambiguous; write it without a mark between the thousands")


def _frequencies(columns: Sequence[BodeColumn]) -> Floats:
    """Return the frequencies in hertz. ngspice repeats them before each vector."""
    if not (found := [each for each in columns if each.role == "frequency"]):
        raise AnalogdxError(
            f"has no column that is headed as a frequency; put headings such as {_EXAMPLE} above the numbers,"
            " which ngspice does after 'set wr_vecnames'"
        )
    first, *others = (each.values / (2 * np.pi if each.unit == "rad/s" else 1) for each in found)
    if not found[0].unit and re.search("omega|ω", found[0].heading, re.IGNORECASE):
        raise AnalogdxError(f"the heading '{found[0].heading}' needs its unit: add (Hz) or (rad/s)")
    if any(not np.allclose(first, each, rtol=0.01, equal_nan=True) for each in others):
        raise AnalogdxError("has several columns of frequency that disagree; keep only one sweep")
    if (first <= 0).any():
        raise AnalogdxError(f"has the frequency {first[first <= 0][0]:g}, and each must be above 0")
    return first


def _response(columns: Sequence[BodeColumn], net: str) -> tuple[Floats, Floats | None]:
    """Return the gains and the phases from the input to the one other signal, or to the one that is named `net`."""
    # An instrument that gives the gain may list its generator's amplitude too.
    sizes = [each for each in columns if each.role in ("gain", "real")]
    if not (sizes := sizes or [each for each in columns if each.role == "amplitude"]):
        raise AnalogdxError(f"has no column that is headed as a gain; use headings such as {_EXAMPLE}")
    by_signal = {each.signal: each for each in sorted(sizes, key=lambda each: bool(each.unit))}
    # Each channel in a Siglent's table is an output, whatever its number.
    inputs = [each for each in by_signal.values() if each.is_input and "amplitude(" not in each.heading.lower()]
    source = inputs[0] if len(inputs) == 1 < len(by_signal) else None
    outputs = [each for each in by_signal.values() if each is not source]
    output, *others = [each for each in by_signal.values() if net and each.signal == net] or outputs
    if others:
        headings = listing([f"'{each.heading}'" for each in outputs])
        raise AnalogdxError(f"has the gains {headings}; keep only the one of the net that was measured")
    if output.role == "amplitude" and not source:
        raise AnalogdxError(f"'{output.heading}' is a level and not a gain; add the input's as a column named Vin")
    gains, phases = _polar(output, columns, is_output=True)
    if not source:
        return gains, phases
    input_gains, input_phases = _polar(source, columns, is_output=False)
    # WaveForms can divide the other channels by channel 1 itself, and its headings do not say whether it has.
    may_be_divided = input_phases is None and source.heading.lower().startswith("channel 1 magnitude")
    if may_be_divided and source.role == "gain" and np.nanmedian(np.abs(input_gains - 1)) > _SAME_GAIN:
        raise AnalogdxError(
            f"'{output.heading}' may be relative to channel 1 or to the generator, and those differ; if it is relative"
            " to channel 1, delete that channel's column, and otherwise head that column 'Input (dB)'"
        )
    return gains / input_gains, phases if phases is None or input_phases is None else phases - input_phases


def _polar(size: BodeColumn, columns: Sequence[BodeColumn], is_output: bool) -> tuple[Floats, Floats | None]:
    """Return the size of a signal as a plain number, and its phase. A phase without a signal's name is the output's."""
    if size.role == "real":
        if not (parts := [each for each in columns if each.role == "imaginary" and each.signal == size.signal]):
            raise AnalogdxError(f"'{size.heading}' has no imaginary part; if it is a gain, add (dB) or (V/V) to it")
        return np.hypot(size.values, parts[0].values), np.arctan2(parts[0].values, size.values)
    phases = [each for each in columns if each.role == "phase"]
    own = [each for each in phases if each.signal == size.signal]
    if not own and is_output:
        others = {each.signal for each in columns if each.role != "phase"} - {""}
        own = [each for each in phases if each.signal not in others]
    return _ratios(size), _radians(max(own, key=lambda each: bool(each.unit))) if own else None


def _ratios(column: BodeColumn) -> Floats:
    is_negative = bool((column.values < 0).any())
    if column.unit in ("dB", "dBV") or (is_negative and not column.unit and column.role == "gain"):
        return 10 ** (column.values / 20)
    if is_negative:
        raise AnalogdxError(f"'{column.heading}' has values below 0; if they are decibels, head them with (dB)")
    if not column.unit and column.role == "gain" and "/" not in column.heading:
        raise AnalogdxError(f"'{column.heading}' may be in decibels or a plain ratio; add (dB) or (V/V) to the heading")
    return column.values / (100 if column.unit == "%" else 1)


def _radians(column: BodeColumn) -> Floats:
    largest = np.abs(column.values[np.isfinite(column.values)]).max(initial=0)
    # A simulator gives radians unless it is set otherwise, and only its function cph goes beyond half a turn.
    most = _MOST_RADIANS if column.heading.lower().startswith("cph") else 1.001 * np.pi
    if column.unit == "rad" or (column.unit == "SPICE" and largest <= most):
        return column.values
    if not column.unit and 0 < largest <= _MOST_RADIANS and not re.search(r"\([^\w()]\)|\ufffd", column.heading):
        raise AnalogdxError(f"'{column.heading}' may be in degrees or radians; add (deg) or (rad) to the heading")
    return np.radians(column.values)
