"""The waveforms of independent sources."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from pydantic import field_validator

from analogdx.circuit.deck import Deck, Element
from analogdx.errors import AnalogdxError, located
from analogdx.quantities import read_quantity, read_spice_value
from analogdx.settings import Settings

_NUMBER = r"[-+]?\.?\d[^\s(),]*"
_FUNCTION = re.compile(rf"\b(pulse|sine?|pwl|exp|sffm|am)\b\s*\(?((?:[\s,]*{_NUMBER})+)\s*\)?", re.IGNORECASE)
_AC_PART = re.compile(rf"\bac\b(?: ?=)?(?: ?{_NUMBER}){{0,2}}")
_ARGUMENT_COUNTS = {"pulse": range(2, 9), "sin": range(3, 7), "exp": range(2, 7), "pwl": range(2, 10**6, 2)}
_NEVER = 1e9


@dataclass(frozen=True)
class Waveform:
    kind: str
    arguments: tuple[float, ...]

    @classmethod
    def _from_match(cls, match: re.Match[str], read: Callable[[str], float]) -> Self:
        kind = match[1].lower().replace("sine", "sin")
        return cls(kind, tuple(map(read, match[2].replace(",", " ").split())))

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a circuit file."""
        if not (match := _FUNCTION.fullmatch(text.strip())):
            raise AnalogdxError(f"'{text}' is not a waveform such as PULSE(0 5 0 1u 1u 10u 1m) or SIN(0 1 1k)")
        if re.search(r"\d,\d", match[2]) and re.search(r"[^,\s]\s+[^,\s]", match[2]):
            raise AnalogdxError(f"'{text}' is ambiguous: use a decimal point, and no comma")
        waveform = cls._from_match(match, read_quantity)
        if len(waveform.arguments) not in _ARGUMENT_COUNTS.get(waveform.kind, range(3, 8)):
            raise AnalogdxError(f"'{text}' has the wrong number of values for {waveform.kind.upper()}")
        return waveform

    @classmethod
    def of(cls, source: Element) -> Self | None:
        match = _FUNCTION.search(source.rest) if source.kind in "vi" else None
        return cls._from_match(match, read_spice_value) if match else None

    @property
    def period(self) -> float | None:
        padded = (*self.arguments, *[0.0] * 8)
        if self.kind == "pulse" and not padded[7] and 0 < padded[6] < _NEVER:
            return padded[6]
        if self.kind == "sin" and padded[1] and padded[2] and not padded[4]:
            return 1 / padded[2]
        return None

    def with_defaults(self, step: float, stop: float) -> Self:
        """Fill in what ngspice would take from its `tran` line, which changes as we refine the solver."""
        delay = self.arguments[2] if len(self.arguments) > 2 else 0
        defaults = {
            "pulse": (0, 0, 0, step, step, _NEVER, _NEVER),
            "sin": (0, 0, 1 / stop),
            "exp": (0, 0, step, step, (delay or step) + step, step),
        }.get(self.kind, ())
        given = (*self.arguments, *[0.0] * (len(defaults) - len(self.arguments)))
        filled = [value or default for value, default in zip(given, defaults, strict=False)]
        return replace(self, arguments=(*filled, *given[len(defaults) :]))

    def __str__(self) -> str:
        return f"{self.kind}({' '.join(repr(float(argument)) for argument in self.arguments)})"


class Stimulus(Settings):
    source: str | None = None
    waveform: str | None = None

    @field_validator("waveform")
    @classmethod
    def _readable(cls, text: str | None) -> str | None:
        return text and str(Waveform.parse(text))


def apply_stimulus(deck: Deck, stimulus: Stimulus) -> tuple[Deck, str]:
    """The deck with the stimulus in place, and the key of the source that gives it."""
    with located("stimulus.source"):
        source = deck.part(stimulus.source) if stimulus.source else _signal_source(deck)
        if source.kind not in "vi":
            raise AnalogdxError(f"{source.name} is not a voltage or current source")
    if stimulus.waveform:
        return deck.with_elements(replace(source, rest=stimulus.waveform)), source.key
    if not Waveform.of(source):
        raise AnalogdxError(f"stimulus.waveform: {source.name} has no waveform in the netlist, so give one here")
    return deck, source.key


def _signal_source(deck: Deck) -> Element:
    sources = [element for element in deck.elements.values() if element.kind in "vi"]
    likely = [s for s in sources if Waveform.of(s)] or [s for s in sources if _AC_PART.search(s.rest)] or sources
    if len(likely) != 1:
        names = ", ".join(source.name for source in likely)
        raise AnalogdxError(f"name the input, one of {names}" if likely else "the netlist has no source")
    return likely[0]


def with_explicit_waveforms(deck: Deck, step: float, stop: float) -> Deck:
    for source in list(deck.elements.values()):
        if waveform := Waveform.of(source):
            rest = _FUNCTION.sub(f"{waveform.with_defaults(step, stop)} ", source.rest, count=1)
            deck = deck.with_elements(replace(source, rest=rest.strip()))
    return deck


def with_ac_drive(deck: Deck, source_key: str) -> Deck:
    """A small signal of 1 from this source, and from no other."""
    sources = (element for element in deck.elements.values() if element.kind in "vi")
    return deck.with_elements(
        *(replace(s, rest=_AC_PART.sub("", s.rest) + (" ac 1" if s.key == source_key else "")) for s in sources)
    )
