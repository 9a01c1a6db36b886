"""The waveforms of independent sources: PULSE, SIN, PWL, EXP, SFFM and AM."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from analogdx.errors import AnalogdxError
from analogdx.quantities import format_spice, read_quantity, read_spice_value

NUMBER = r"[-+]?\.?\d[^\s(),]*"
FUNCTION = re.compile(
    rf"\b(pulse|sine?|pwl|exp|sffm|am)\b((?:[\s,()]*{NUMBER})+)[\s)]*((?:\s*\b(?:r|td) ?= ?{NUMBER})*)\)?", re.I
)
_ARGUMENT_COUNTS = {"pulse": range(2, 9), "sin": range(3, 7), "exp": range(2, 7), "pwl": range(2, 10**6, 2)}
_MODULATED = ("am", "sffm")
_NEVER = 1e9
_POINTS_A_CYCLE = 256
# ngspice searches a PWL's corners at every step, so a longer one would be slow.
_MOST_SPELT_OUT = 5000


def _in_newest_order(kind: str, arguments: tuple[float, ...]) -> tuple[float, ...]:
    """Return the arguments of an AM or SFFM source in the order that ngspice has used since version 43.

    A carrier is faster than its modulation, which shows in which order they were written.
    """
    first, second, third, fourth, fifth, *later = (*arguments, *[0.0] * (5 - len(arguments)))
    if kind == "am" and 0 < fourth < fifth:
        return arguments
    if kind == "am" and 0 < third < fourth and not any(later):
        return 0.0, first * second, first, third, fourth, fifth
    if kind == "sffm" and min(third, fifth) > 0 and (len(later) > 2 or not any(later)):
        return first, second, max(third, fifth), fourth, min(third, fifth), *later
    form = "AM(offset carrier depth" if kind == "am" else "SFFM(offset amplitude carrier_hz index"
    form += " modulation_hz carrier_hz" if kind == "am" else " modulation_hz"
    raise AnalogdxError(f"versions of ngspice read this source differently; write {form} delay phase carrier_phase)")


@dataclass(frozen=True)
class Waveform:
    """What a source does in time, such as `sin` with its offset, amplitude and frequency."""

    kind: str
    """The lower-case name of the SPICE function, such as `pulse`."""
    arguments: tuple[float, ...]
    """The function's arguments, in SPICE's order and in SI units."""
    options: str = ""
    """The `r=` (repeat) and `td=` (delay) of a PWL source."""

    @classmethod
    def _from_match(cls, match: re.Match[str], read: Callable[[str], float]) -> Self:
        kind = match[1].lower().replace("sine", "sin")
        # ngspice looks for `r` among the times by exact comparison, so it must be spelt as they will be.
        given = re.findall(rf"(r|td) ?= ?({NUMBER})", match[3].lower())
        options = " ".join(f"{name}={read(text) or 0!r}" for name, text in given)
        arguments = tuple(map(read, re.findall(NUMBER, match[2])))
        return cls(kind, _in_newest_order(kind, arguments) if kind in _MODULATED else arguments, options)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Return the waveform that a circuit file gives, or raise an error if it is wrong or ambiguous."""
        if not (match := FUNCTION.fullmatch(text.strip())):
            raise AnalogdxError(f"'{text}' is not a waveform such as PULSE(0 5 0 1u 1u 10u 1m) or SIN(0 1 1k)")
        if re.search(r"\d,\d", match[2]) and re.search(r"[^,\s(][^\S,]+[^,\s()]", match[2]):
            raise AnalogdxError(f"'{text}' is ambiguous: use a decimal point, and no comma")
        waveform = cls._from_match(match, read_quantity)
        if len(waveform.arguments) not in _ARGUMENT_COUNTS.get(waveform.kind, range(5, 9)):
            raise AnalogdxError(f"'{text}' has the wrong number of values for {waveform.kind.upper()}")
        if waveform.kind == "pwl" and (np.diff(waveform.arguments[::2]) <= 0).any():
            raise AnalogdxError(f"the times of '{text}' must rise")
        return waveform

    @classmethod
    def find(cls, text: str) -> Self | None:
        """Return the waveform in the text that follows a source's nodes, or None if there is none."""
        match = FUNCTION.search(text)
        return cls._from_match(match, read_spice_value) if match else None

    @property
    def padded(self) -> tuple[float, ...]:
        """The arguments, with zeros for those of the first eight that were left out."""
        return (*self.arguments, *[0.0] * (8 - len(self.arguments)))

    @property
    def rest(self) -> float:
        """The level that the waveform starts from, or swings about."""
        return self.padded[1 if self.kind == "pwl" else 0]

    @property
    def is_modulated(self) -> bool:
        """Whether the waveform is AM or SFFM, whose arguments are kept in the newest ngspice's order."""
        return self.kind in _MODULATED

    @property
    def extremes(self) -> tuple[float, float]:
        """The lowest and the highest level."""
        if self.kind in ("pulse", "exp", "pwl"):
            levels = self.arguments[1::2] if self.kind == "pwl" else self.arguments[:2]
            return min(levels), max(levels)
        amplitudes = self.arguments[1:3] if self.kind == "am" else self.arguments[1:2]
        swing = sum(map(abs, amplitudes))
        return self.rest - swing, self.rest + swing

    @property
    def is_flat(self) -> bool:
        """Whether the waveform stays at one level."""
        return self.scaled(0) == self

    @property
    def period(self) -> float | None:
        """The time after which the waveform repeats, or None if it does not repeat for ever."""
        if self.kind == "pulse":
            period, count = self.padded[6:8]
            return period if not count and 0 < period < _NEVER else None
        if self.kind == "sin":
            frequency, _, damping = self.padded[2:5]
            return 1 / abs(frequency) if frequency and not damping else None
        if self.kind == "pwl" and self.options == "r=0":
            return self.arguments[-2]
        return None

    def period_within(self, stop: float | None) -> float | None:
        """Return the period, or None if it is longer than `stop` and the waveform is not a sine.

        A step is often written as a pulse whose period outlasts the netlist's own analysis, which ends at `stop`.
        """
        return None if self.kind != "sin" and stop and (self.period or 0) > stop else self.period

    def scaled(self, factor: float) -> Self:
        """Return the waveform with its swing about its resting level multiplied by `factor`."""
        values = list(self.arguments)
        if self.kind in ("pulse", "exp", "pwl"):
            for index in range(1, len(values) if self.kind == "pwl" else 2, 2):
                values[index] = self.rest + factor * (values[index] - self.rest)
        else:
            for index in (1, 2) if self.kind == "am" else (1,):
                values[index] *= factor
        return replace(self, arguments=tuple(values))

    def with_defaults(self, step: float, stop: float) -> Self:
        """Return the waveform with the arguments filled in that ngspice takes from its `.tran` line.

        They come from `step` and `stop` here, so that the waveform stays the same when the solver's step is refined.
        """
        given = self.padded
        # A triangle is written with a width of 0, which ngspice would read as a pulse that never ends.
        width = given[6] * 1e-9 if given[6] else _NEVER
        defaults = {
            "pulse": (0, 0, 0, step, step, width, _NEVER),
            "sin": (0, 0, 1 / stop),
            "exp": (0, 0, step, step, (given[2] or step) + step, step),
        }.get(self.kind, ())
        filled = [value or default for value, default in zip(given, defaults, strict=False)]
        return replace(self, arguments=(*filled, *self.arguments[len(defaults) :]))

    def running(self) -> Self:
        """Return a repeating waveform as if it had always been on, with its delay turned into a phase."""
        period = self.period
        if period and self.kind == "sin":
            offset, amplitude, frequency, delay, _, degrees = self.padded[:6]
            if delay:
                degrees -= 360 * frequency * delay
                return replace(self, arguments=(offset, amplitude, frequency, 0.0, 0.0, degrees))
        if period and self.kind == "pulse":
            low, high, delay, *durations = self.padded[:6]  # the rise, the fall and the width
            if sum([delay, *durations]) > period:
                delay %= period
                if delay > 0 and delay + sum(durations) > period:
                    delay -= period
                return replace(self, arguments=(low, high, delay, *durations, period))
        return self

    def corners(self, stop: float) -> tuple[NDArray, NDArray] | None:
        """Return the times and levels of the corners up to `stop`, or None unless straight lines join them."""
        if self.kind == "pulse":
            low, high, delay, rise, fall, width, period, count = self.padded
            times, levels = delay + np.cumsum([0, rise, width, fall]), np.array([low, high, high, low])
            cycles = max(math.ceil((stop - delay) / (period or _NEVER)), 1)
            cycles = min(cycles, int(count) or cycles)
        elif self.kind == "pwl" and self.options in ("", "r=0"):
            times, levels = np.array(self.arguments[::2]), np.array(self.arguments[1::2])
            period = self.period or 0.0
            cycles = max(math.ceil(stop / period), 1) if period else 1
        else:
            return None
        jumps = cycles > 1 and (times[-1] - times[0] > period * (1 + 1e-6) or levels[0] != levels[-1])
        if jumps or len(times) != len(levels) or (np.diff(times) <= 0).any():
            return None
        times = (times + period * np.arange(cycles)[:, None]).ravel()
        # One cycle's last corner may fall on the next one's first, and is then kept once.
        least_gap = 1e-12 * period if cycles > 1 else 0.0
        rising = times > np.maximum.accumulate(np.append(-np.inf, times[:-1] + least_gap))
        return times[rising], np.tile(levels, cycles)[rising]

    def outline(self, stop: float) -> NDArray[np.float64]:
        """Return times and levels up to `stop` that straight lines join, or none unless this is of lines or a sine."""
        if corners := self.corners(stop):
            return np.array(corners)
        if self.kind != "sin":
            return np.zeros((2, 0))
        level, amplitude, frequency, delay, damping, degrees = self.padded[:6]
        elapsed = np.linspace(0, stop, min(round(_POINTS_A_CYCLE * frequency * stop), 2**20) + _POINTS_A_CYCLE)
        swing = amplitude * np.exp(-damping * elapsed) * np.sin(2 * np.pi * frequency * elapsed + np.radians(degrees))
        return np.array([delay + elapsed, level + swing])

    @property
    def is_stepped_over(self) -> bool:
        """Whether ngspice 39 would miss the corners, as of a repeated PWL or a negatively delayed pulse."""
        return self.options == "r=0" or (self.kind == "pulse" and self.padded[2] < 0)

    def spelt_out(self, stop: float) -> Self:
        """Return the waveform as a plain PWL up to `stop` if ngspice would miss its corners, else as it is."""
        corners = self.corners(stop) if self.is_stepped_over else None
        if corners is None or len(corners[0]) > _MOST_SPELT_OUT:
            return self
        times = np.append(0.0, corners[0][corners[0] > 0])
        return type(self)("pwl", tuple(np.column_stack([times, np.interp(times, *corners)]).ravel().tolist()))

    @property
    def shown(self) -> str:
        """The waveform as a user would write it, with rounded numbers, such as `SIN(0 1 1k)`."""
        return f"{self.kind.upper()}({' '.join(map(format_spice, self.arguments))}) {self.options}".strip()

    def __str__(self) -> str:
        return f"{self.kind}({' '.join(repr(float(each)) for each in self.arguments)}) {self.options}".strip()
