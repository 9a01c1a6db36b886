"""SPICE raw files, ASCII and binary, as ngspice and LTspice write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analogdx.errors import AnalogdxError
from analogdx.measurement.captures.capture import Capture, Floats, check_value_count
from analogdx.measurement.captures.time_base import check_order
from analogdx.measurement.captures.traces import RawTrace, combine

_MAX_HEADER_BYTES = 2**22
_UNITS = {"voltage": "V", "current": "A"}
_ANALYSES = {"dc": "a DC sweep", "ac": "an AC sweep", "noise": "a noise spectrum", "spectrum": "a spectrum"}


@dataclass(frozen=True)
class _Plot:
    """The header of one analysis in a raw file, which SPICE calls a plot."""

    fields: dict[str, str]
    variables: list[tuple[str, str]]
    """The name and the kind of each variable, such as `v(out)` and `voltage`."""
    points: int
    binary: bool

    @property
    def flags(self) -> list[str]:
        return self.fields.get("flags", "").lower().split()

    @property
    def by_ltspice(self) -> bool:
        return "ltspice" in self.fields.get("command", "").lower()

    @property
    def types(self) -> list[np.dtype]:
        """The binary type of each variable. LTspice saves all but the first in single precision by default."""
        count = len(self.variables)
        if "complex" in self.flags:
            return [np.dtype("<c16")] * count
        single = self.by_ltspice and "double" not in self.flags
        return [np.dtype("<f8")] + [np.dtype("<f4" if single else "<f8")] * (count - 1)


def is_raw(path: Path) -> bool:
    """Return whether the file starts as a SPICE raw file does."""
    with path.open("rb") as file:
        start = file.read(4096)
    return re.match(r"Title:.*\n(.*\n){0,3}Plotname:", start.decode(_encoding(start), errors="replace")) is not None


def _encoding(content: bytes) -> str:
    return "utf-16-le" if content[1:2] == b"\0" else "utf-8"


def read_raw(content: bytes) -> Capture:
    """Return the capture of every transient analysis in a raw file's content."""
    plots = list(_plots(content))
    traces: list[RawTrace] = []
    notes = []
    for plot, body in plots:
        if plot.variables[0][1] != "time" or "complex" in plot.flags:
            continue
        time, *signals = _columns(plot, body)
        if plot.by_ltspice:
            # LTspice keeps a flag in the sign of a time, and counts from the first time saved.
            offset = _field(plot.fields, "offset")
            time = np.abs(time) + offset
            if offset:
                notes.append(f"times count from the start of the simulation, which was saved from {offset:g} s on")
        restarts = np.flatnonzero((time[1:] < time[:-1]) & ("stepped" in plot.flags)) + 1
        for run, *values in zip(*(np.split(column, restarts) for column in (time, *signals)), strict=True):
            check_order(run)
            for (name, kind), samples in zip(plot.variables[1:], values, strict=True):
                traces.append(RawTrace(name, _UNITS.get(kind.split("_")[-1], ""), run, samples))
    if not traces:
        name = plots[-1][0].fields.get("plotname", "")
        if plots[-1][0].variables[0][1] == "time":
            raise AnalogdxError("holds times, but no signal was saved")
        what = _ANALYSES.get(name.lower().partition(" ")[0], f"'{name}'")
        raise AnalogdxError(f"has no time base: it holds {what}, and no transient analysis")
    return combine(traces, notes)


def _plots(content: bytes) -> Iterator[tuple[_Plot, memoryview]]:
    """Yield the header and the bytes of the samples of each analysis."""
    encoding = _encoding(content)
    title, newline = "Title:".encode(encoding), "\n".encode(encoding)
    marks = re.compile(b"|".join(f"\n{word}:".encode(encoding) for word in ("Binary", "Values")))
    start = 0
    while content.startswith(title, start):
        mark = marks.search(content, start, start + _MAX_HEADER_BYTES)
        if not mark or (end := content.find(newline, mark.end())) < 0:
            raise AnalogdxError("is a SPICE raw file that ends before its samples")
        plot = _plot(content[start : mark.end()].decode(encoding, errors="replace"))
        body = end + len(newline)
        if plot.binary:
            start = body + plot.points * sum(kind.itemsize for kind in plot.types)
        elif (start := content.find(title, body)) < 0:
            start = len(content)
        yield plot, memoryview(content)[body:start]


def _plot(header: str) -> _Plot:
    top, _, listing = header.partition("\nVariables:")
    fields = {key.lower(): value.strip() for key, _, value in (line.partition(":") for line in top.split("\n"))}
    variables = [(name, kind.lower()) for name, kind in re.findall(r"^[ \t]*\d+\s+(\S+)\s+(\S+)", listing, re.M)]
    if not variables or len(variables) != _field(fields, "no. variables"):
        raise AnalogdxError("is a SPICE raw file whose list of variables is damaged")
    points = int(_field(fields, "no. points"))
    check_value_count(points * len(variables))
    return _Plot(fields, variables, points, header.endswith("Binary:"))


def _field(fields: dict[str, str], key: str) -> float:
    """Return the number in a field of the header, or 0 if the field is missing."""
    if not re.fullmatch(r"\d{1,20}(\.\d*)?(e[+-]?0*\d\d?)?", text := fields.get(key, "0"), re.IGNORECASE):
        raise AnalogdxError(f"is a SPICE raw file whose '{key}' is '{text}', and not a number")
    return float(text)


def _columns(plot: _Plot, body: memoryview) -> list[Floats]:
    """Return the samples of each variable."""
    unfinished = AnalogdxError(f"does not hold the {plot.points:,} points that it states; let the simulation finish")
    if not plot.points:
        raise AnalogdxError("states that it holds no points; let the simulation finish")
    if not plot.binary:
        width = 1 + len(plot.variables)  # each point starts with its number
        try:
            numbers = np.fromstring(bytes(body).replace(b"\0", b""), sep=" ")
        except ValueError:
            raise AnalogdxError("has a value that is not a number") from None
        if len(numbers) < plot.points * width:
            raise unfinished
        counter, *columns = numbers[: plot.points * width].reshape(-1, width).T
        if counter[-1] != plot.points - 1:
            raise unfinished
        return [column.copy() for column in columns]
    # After LTspice's conversion for fast access, each variable's points lie together.
    shape = (plot.points,) if "fastaccess" in plot.flags else ()
    record = np.dtype([(str(number), kind, shape) for number, kind in enumerate(plot.types)])
    if len(body) < plot.points * sum(kind.itemsize for kind in plot.types):
        raise unfinished
    records = np.frombuffer(body, record)
    return [records[name].astype(np.float64).ravel() for name in record.names or ()]
