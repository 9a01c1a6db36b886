"""Reading a capture from a file, whichever of the known formats it has."""

import re
from os import PathLike
from pathlib import Path

import numpy as np

from analogdx.errors import AnalogdxError, located
from analogdx.files import check_size, open_text
from analogdx.measurement.captures.capture import MAX_BYTES, Capture
from analogdx.measurement.captures.spice_raw import is_raw, read_raw
from analogdx.measurement.captures.table import capture_from_table

_WAV = re.compile(rb"(RIFF|RIFX|RF64)....WAVE", re.DOTALL)


@np.errstate(invalid="ignore")  # a damaged number gets an error message, and needs no warning too
def read_capture(path: str | PathLike[str]) -> Capture:
    """Read the waveforms in an oscilloscope's or a simulator's file, in SI units and on one time axis.

    The content decides how a file is read, and never its name. A file without a time base raises an `AnalogdxError`.
    """
    path = Path(path)
    check_size(path, MAX_BYTES)
    with path.open("rb") as file:
        if _WAV.match(file.read(12)):
            raise AnalogdxError(f"{path}: WAV files are not read; export the samples as CSV, with a column of time")
    if is_raw(path):
        with located(path):
            return read_raw(path.read_bytes())
    with open_text(path) as text, located(path):
        return capture_from_table(text)
