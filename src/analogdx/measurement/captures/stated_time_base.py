"""A time base that a file states in its settings, as an interval or a rate, in place of a column of times."""

import math
import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from analogdx.errors import AnalogdxError
from analogdx.measurement.captures.capture import Floats
from analogdx.measurement.captures.headings import with_unit
from analogdx.measurement.captures.preamble import INTERVAL, RATE, Preamble

_START_OF = {"increment": "start", "tinc": "t0", "xinc": "xorg", "xincrement": "xorigin"}
_QUANTITY = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,3})?)\s*\(?([^\d()]*)\)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_RATE_UNIT = re.compile(r"([kKMG]?)(?i:hz|sa?/s|sps|samples/s(?:ec)?|)")
_RATE_FACTORS = {"": 1.0, "K": 1e3, "M": 1e6, "G": 1e9}
_AGREEMENT = 0.02


@dataclass(frozen=True)
class StatedTimeBase:
    """The time of sample 0 and the interval between samples, in seconds. Either is NaN if it cannot be read."""

    start: float | None
    """The time of sample 0, or None where the file states only the interval."""
    interval: float
    source_text: str
    """The settings as the file writes them, in words for a message."""

    @classmethod
    def of(cls, settings: Preamble) -> Self | None:
        """Return the time base that the settings state, or None if they have neither an interval nor a rate.

        An interval is preferred, since a rate may be the converter's and not that of the samples that were saved.
        """
        unit = next(iter(settings.get("horizontalunits", [])), "s")
        for key in (each for each in settings if INTERVAL.fullmatch(each) and settings[each]):
            interval, stated = _seconds(settings[key], unit), f"its increment '{' '.join(settings[key])}'"
            if start := settings.get(_START_OF.get(key, "t0")):
                return cls(_seconds(start[:1], unit), interval, f"its start is '{start[0]}' and {stated}")
            return cls(None, interval, f"its sample interval is '{' '.join(settings[key])}'")
        for key in (each for each in settings if RATE.fullmatch(each) and settings[each]):
            number, written = _quantity(settings[key])
            prefix = _RATE_UNIT.fullmatch(written)
            interval = 1 / (number * _RATE_FACTORS[prefix[1].upper()]) if prefix and number else math.nan
            return cls(None, interval, f"its sample rate is '{' '.join(settings[key])}'")
        return None

    def times(self, rows: Floats) -> Floats:
        """Return the times of the samples with these numbers, or raise an error if the settings give none."""
        start = self.start or 0.0
        if not (math.isfinite(start) and 0 < self.interval < math.inf):
            raise AnalogdxError(f"has no time base that can be read: {self.source_text}")
        return start + self.interval * rows

    def unit_of(self, column: Floats) -> float | None:
        """Return the unit in seconds in which the column steps by this interval, or None if none fits."""
        column = column[:100_000]
        steps = np.diff(column[np.isfinite(column)])
        if not steps.size:
            return None
        # The mean suits stamps that have lost digits, and the median those that start again in a new segment.
        if math.isclose(np.median(steps), self.interval, rel_tol=_AGREEMENT):
            return 1.0
        units = (1.0, 1e-3, 1e-6, 1e-9, 1e-12) if (steps >= 0).all() else ()
        return next(
            (each for each in units if math.isclose(steps.mean() * each, self.interval, rel_tol=_AGREEMENT)), None
        )


def number_in(text: str) -> float:
    """Return the number of a setting that has no unit, or NaN if it is anything else."""
    number, unit = _quantity([text])
    return math.nan if unit else number


def _seconds(values: list[str], usual_unit: str) -> float:
    """Return a setting in seconds, or NaN if it is not a time. `usual_unit` applies if it states no unit."""
    number, written = _quantity(values)
    unit = with_unit("", written or usual_unit)
    return number * unit.factor if unit.unit == "s" else math.nan


def _quantity(values: list[str]) -> tuple[float, str]:
    """Return a setting's number and unit. It may come once for each channel, and its unit in a cell of its own."""
    texts = list(dict.fromkeys(text.replace("−", "-") for text in values))
    match = _QUANTITY.fullmatch(" ".join(texts))
    if not match or _MAYBE_THOUSANDS.fullmatch(match[1]):
        return math.nan, ""
    return float(match[1].replace(",", ".")), match[2].strip()
