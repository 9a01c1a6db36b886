"""The source that drives the circuit, and what all of a deck's sources do together."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Annotated, Self

import numpy as np
from pydantic import Field, field_validator

from analogdx.circuit.deck import Deck, Element
from analogdx.circuit.waveforms import FUNCTION, NUMBER, Waveform
from analogdx.errors import AnalogdxError, located
from analogdx.settings import Quantity, Settings

# ngspice lists a bare AC as `ac ( 1 0 )`.
AC_PART = re.compile(rf"\bac(?:phase)?\b(?: ?=)?(?: ?\([^()]*\)|(?: ?{NUMBER}){{0,2}})")
MAX_PERIODS_IN_WINDOW = 100_000
_MOST_PERIODS_IN_COMMON = 100
_INPUT_NAME = re.compile(r"(?<!ma|ra|ga)in|sig|src|source|gen|mic|stim|^v_?s$")
_GENERATOR = "r.analogdx.generator"


class Stimulus(Settings):
    """The signal that drives the circuit, and the generator that supplies it."""

    source: str | None = None
    """The name of the source that drives the circuit. By default it is the source that has a signal."""
    waveform: str | None = None
    """The signal, such as `PULSE(0 5 0 1u 1u 10u 1m)`. By default it is the one in the netlist."""
    resistance: Annotated[Quantity, Field(ge=0)] = 0.0
    """The generator's output resistance, in ohms."""
    mains: bool = False
    """If true, the source is the mains or a winding on it. It is then a rail, and the circuit has no signal input."""

    @field_validator("waveform")
    @classmethod
    def _readable(cls, text: str | None) -> str | None:
        return text and str(Waveform.parse(text))


def likely_inputs(deck: Deck) -> list[Element]:
    """Return the sources that are most likely to be the input, with those that are named like one first.

    Sources with a signal are preferred to those with an AC magnitude, and top-level ones to those inside subcircuits.
    """
    board = [source for source in deck.sources if source.is_top_level]
    moving = [source for source in deck.sources if source.waveform and not source.waveform.is_flat]
    marked = [source for source in deck.sources if re.search(r"\bac(?! ?=? ?0(?![\d.]))", source.rest)]
    tiers = ([s for s in moving if s.is_top_level], [s for s in marked if s.is_top_level], moving, marked, board)
    found = next(filter(None, tiers), [])
    return sorted(found, key=lambda source: not is_named_like_input(source))


def is_named_like_input(source: Element) -> bool:
    """Return whether the source or one of its nodes has a name such as `in` or `sig`."""
    return any(map(_INPUT_NAME.search, (source.key, *source.nodes)))


def is_supply(source: Element) -> bool:
    """Return whether the netlist gives the source a DC level only, and does not mark it as an AC input."""
    return bool(source.value) and not source.waveform and not AC_PART.search(source.rest)


def find_source(deck: Deck, name: str | None) -> Element:
    """Return the source called `name`, or without a name the only likely input. Raise an error otherwise."""
    with located("stimulus.source"):
        likely = [deck.part(name)] if name else likely_inputs(deck)
        if len(likely) != 1:
            names = ", ".join(source.name for source in likely)
            unclear = f"several sources could drive the circuit, so name the input, one of {names}"
            raise AnalogdxError(unclear if likely else "the netlist has no source")
        if likely[0].kind not in "vi":
            raise AnalogdxError(f"{likely[0].name} is not a voltage or current source")
    return likely[0]


def with_waveform(source: Element, waveform: Waveform) -> Element:
    """Return the source with this waveform in the place of its own."""
    return replace(source, rest=FUNCTION.sub(f"{waveform} ", source.rest, count=1).strip())


def with_each_waveform(deck: Deck, change: Callable[[Waveform], Waveform]) -> Deck:
    """Return the deck with `change` applied to the waveform of every source that has one."""
    return deck.with_elements(*(with_waveform(s, change(s.waveform)) for s in deck.sources if s.waveform))


def without_pulse_counts(deck: Deck, stop: float) -> Deck:
    """Return the deck with each burst of pulses that lasts until `stop` as a train that never ends."""

    def endless(waveform: Waveform) -> Waveform:
        _, _, delay, _, _, _, period, count = waveform.padded[:8]
        lasts = waveform.kind == "pulse" and count > 1 and delay + count * period >= stop * (1 - 1e-9)
        return replace(waveform, arguments=waveform.arguments[:7]) if lasts else waveform

    return with_each_waveform(deck, endless)


def with_ac_drive(deck: Deck, source_key: str | None) -> Deck:
    """Return the deck with an AC magnitude of 1 on this source, and none on any other."""

    def with_magnitude(source: Element) -> Element:
        rest = AC_PART.sub("", source.rest)
        return replace(source, rest=(f"{rest} ac 1" if source.key == source_key else rest).strip())

    return deck.with_elements(*map(with_magnitude, deck.sources))


def with_generator(deck: Deck, source_key: str | None, ohms: float) -> Deck:
    """Return the deck with the generator's output resistance added.

    It lies in series with a voltage source, and across a current source.
    """
    if not (ohms and source_key):
        return deck
    if source_key.startswith("i"):
        return deck.with_added(_GENERATOR, deck.elements[source_key].nodes, repr(ohms))
    return deck.with_in_series(source_key, 0, _GENERATOR, repr(ohms))


@dataclass(frozen=True)
class Drive:
    """The waveforms of all the sources of a deck that vary in time, taken together."""

    waveforms: tuple[Waveform, ...]

    @classmethod
    def of(cls, deck: Deck) -> Self:
        """Return the drive of this deck."""
        return cls(tuple(s.waveform for s in deck.sources if s.waveform and not s.waveform.is_flat))

    @property
    def period(self) -> float | None:
        """The shortest time after which all the sources repeat together, or None if they do not."""
        periods = [waveform.period for waveform in self.waveforms if waveform.period]
        if not periods or len(periods) < len(self.waveforms):
            return None
        longest = max(periods)
        ratios = [Fraction(longest / period).limit_denominator(_MOST_PERIODS_IN_COMMON) for period in periods]
        exact = all(abs(ratio * period / longest - 1) < 1e-6 for ratio, period in zip(ratios, periods, strict=True))
        count = math.lcm(*(ratio.denominator for ratio in ratios))
        return count * longest if exact and count <= _MOST_PERIODS_IN_COMMON else None

    def longest_rest(self, stop: float) -> tuple[float, float]:
        """Return the start and end of the longest stretch before `stop` in which no source changes.

        Both are 0 if a waveform is not made of straight lines.
        """
        lines = [corners for waveform in self.waveforms if (corners := waveform.corners(stop))]
        if len(lines) < len(self.waveforms):
            return 0.0, 0.0
        edges = np.unique(np.concatenate([[0, stop], *(times for times, _ in lines)]).clip(0, stop))
        lengths = np.diff(edges)
        for times, levels in lines:
            lengths *= np.diff(np.interp(edges, times, levels)) == 0
        start = edges[lengths.argmax()]
        return start, start + lengths.max()
