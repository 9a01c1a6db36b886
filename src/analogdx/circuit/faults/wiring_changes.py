"""Faults that alter the wiring: opens, shorts and leaks, each of which adds one resistor to the deck."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, ClassVar, Self

from analogdx.circuit.deck import PASSIVE_UNITS, Deck, Element
from analogdx.circuit.faults.change import Change
from analogdx.circuit.faults.fault import Fault
from analogdx.circuit.leads import Lead
from analogdx.circuit.parameters import FaultResistor
from analogdx.circuit.selection import PIN_NAMES, TRANSISTORS
from analogdx.errors import AnalogdxError

LEAK_OHMS = (1e3, 1e6)
_OPEN_OHMS = (1e7, 1e9)
_SHORT_OHMS = (10.0, 0.01)
# A resistor is open or shorted only when the fault's resistance is this factor from its own.
_LEAST_RATIO = 100
# This stands in a data set's table for a short or a leak that a run does not have.
NO_CONNECTION_OHMS = 1e9
# All opens share one parameter, which keeps a large board's table of values small.
_OPEN_RESISTOR = FaultResistor("open resistance", 0.0, "Ω", "r.fault.open")


class WiringChange(Change):
    """A change at some pins of a part, which a circuit file asks for by its `kind`.

    The parameter is a resistance, and is log-uniform over its range.
    """

    distribution = "log"
    word: ClassVar[str] = ""
    """Its word in rules and labels, if that is not its `kind`."""
    pin_count: ClassVar[int]
    """How many of the part's pins one such change acts on."""
    possible_parts: ClassVar[str] = "a passive part, a diode or a transistor"
    """The parts for which `can_affect` is true, in words for a message."""

    @classmethod
    def rule_word(cls) -> str:
        """Return the word by which a rule asks for this kind of change, and with which its label ends."""
        return cls.word or cls.kind

    @classmethod
    def pin_choices(cls, part: Element) -> list[tuple[int, ...]]:
        """Return the sets of pins at which the change gives different circuits. A part with two pins has one."""
        choices = list(combinations(range(len(PIN_NAMES.get(part.kind, "12"))), cls.pin_count))
        return choices if part.kind in TRANSISTORS else choices[:1]

    @classmethod
    def can_affect(cls, part: Element) -> bool:
        """Return whether the part can have this kind of fault."""
        return part.kind in PIN_NAMES or part.kind in PASSIVE_UNITS

    @classmethod
    def is_default_for(cls, part: Element) -> bool:
        """Return whether the part gets this kind of fault from a rule that names no kinds."""
        return cls.can_affect(part)

    @classmethod
    def faults_of(cls, part: Element, ohms: Sequence[float] = ()) -> Iterator[Fault]:
        """Yield each distinct fault of this kind in the part, with a resistance that spans `ohms` or the default.

        A part with two pins has one. A transistor has one for each pin or pair of pins, such as `Q1 B-E short`.
        """
        letters, is_transistor = PIN_NAMES.get(part.kind, ""), part.kind in TRANSISTORS
        for pins in cls.pin_choices(part):
            if len({part.nodes[pin] for pin in pins}) < len(pins) or len(set(part.nodes)) == 1:
                continue  # these pins are wired together already
            where = f" {'-'.join(sorted(letters[pin] for pin in pins))}" if is_transistor else ""
            yield Fault.of(cls.at_pins(f"{part.name}{where} {cls.rule_word()}", part, pins, ohms))

    @classmethod
    @abstractmethod
    def at_pins(cls, label: str, part: Element, pins: tuple[int, ...], ohms: Sequence[float] = ()) -> Self:
        """Return this change at these pins, with a resistance that spans `ohms` or else the default for the part."""

    def as_recorded(self, record: Mapping[str, Any], deck: Deck) -> Self:
        """Return this change with the resistance that it has in the data set that holds `record`."""
        if "values" in record:
            return replace(self, values=tuple(record["values"]))
        # A data set that states no resistance has a fixed one, at the element's own pins.
        part = deck.part(self.target)
        if any(Lead.of(deck, part, pin).pins != ((part.key, pin),) for pin in self.pins):
            raise AnalogdxError(f"its '{self.label}' left the part's parasitics or bulk connected; simulate it again")
        return replace(self, values=(self._unrecorded_ohms(part),) * 2)

    def _unrecorded_ohms(self, part: Element) -> float:
        """Return the resistance that this change has in a data set that states none."""
        return self.values[0]

    def _leads(self, deck: Deck) -> list[Lead]:
        return [Lead.of(deck, deck.part(self.target), pin) for pin in self.pins]


class Cut(WiringChange):
    """One lead of the part is cut, and a resistance lies across the cut."""

    pin_count = 1
    value_suffix = " in series"

    def apply(self, deck: Deck, value: float | None = None) -> Deck:
        """Return the deck with `value` ohms in series with the lead, or else the least of the range."""
        [lead] = self._leads(deck)
        return lead.with_in_series(deck, self.parameter.key, self.value_text(value))


class InSeries(Cut):
    """A moderate resistance lies in series with the part. Its value is estimated."""

    direction = "series"
    quantity = "series resistance"

    @classmethod
    @abstractmethod
    def default_ohms(cls, part: Element) -> Sequence[float]:
        """Return the ends of the resistance's range, for a rule that gives none."""

    @classmethod
    def at_pins(cls, label: str, part: Element, pins: tuple[int, ...], ohms: Sequence[float] = ()) -> Self:
        """Return the resistance in this lead. All such changes share one parameter."""
        ohms, resistor = ohms or cls.default_ohms(part), FaultResistor("series resistance", 0.0, "Ω", "r.fault.series")
        return cls(label, part.name, resistor, (min(ohms), max(ohms)), pins)


class Open(Cut):
    """One lead of the part is cut, and a large resistance remains across the cut."""

    kind = "open"
    is_catastrophic = True

    @classmethod
    def at_pins(cls, label: str, part: Element, pins: tuple[int, ...], ohms: Sequence[float] = ()) -> Self:
        """Return the open at this pin. For a large resistor the default range moves up, a decade wide or more."""
        if not ohms:
            mildest = max(_OPEN_OHMS[0], _own_ohms(part) * _LEAST_RATIO)
            ohms = mildest, max(_OPEN_OHMS[1], mildest * 10)
        return cls(label, part.name, _OPEN_RESISTOR, (min(ohms), max(ohms)), pins)

    @property
    def direction(self) -> str:
        """The word `open`."""
        return "open"

    def _unrecorded_ohms(self, part: Element) -> float:
        return 1e9


@dataclass(frozen=True, kw_only=True)
class OpenLead(Open):
    """An open in a lead that is not the pin of one element: a subcircuit's pin, or a potentiometer's wiper."""

    lead: Lead

    @classmethod
    def of(cls, label: str, target: str, lead: Lead, pins: tuple[int, ...], ohms: Sequence[float] = ()) -> Self:
        """Return the open in this lead of the part `target`, with a resistance that spans `ohms` or the default."""
        ohms = ohms or _OPEN_OHMS
        return cls(label, target, _OPEN_RESISTOR, (min(ohms), max(ohms)), pins, lead=lead)

    def _leads(self, deck: Deck) -> list[Lead]:
        return [self.lead]


class Shunt(WiringChange):
    """A resistance connects two leads of the part."""

    pin_count = 2
    value_suffix = " across"

    def apply(self, deck: Deck, value: float | None = None) -> Deck:
        """Return the deck with `value` ohms between the two leads, or else the greatest of the range."""
        nodes = tuple(lead.node for lead in self._leads(deck))
        return deck.with_added(self.parameter.key, nodes, self.value_text(value))

    @property
    def direction(self) -> str:
        """The word `short`, for a leak too."""
        return "short"


class Short(Shunt):
    """A small resistance connects two leads of the part."""

    kind = "short"
    is_catastrophic = True

    @classmethod
    def at_pins(cls, label: str, part: Element, pins: tuple[int, ...], ohms: Sequence[float] = ()) -> Self:
        """Return the short of these pins. For a small resistor the default range moves down, a decade wide or more."""
        if not ohms:
            mildest = _well_below_own(part, _SHORT_OHMS[0])
            ohms = mildest, min(_SHORT_OHMS[1], mildest / 10)
        # All shorts share one parameter, as all opens do.
        resistor = FaultResistor("short resistance", NO_CONNECTION_OHMS, "Ω", "r.fault.short")
        return cls(label, part.name, resistor, (max(ohms), min(ohms)), pins)

    def _unrecorded_ohms(self, part: Element) -> float:
        return _well_below_own(part, 1.0)


class Leak(Shunt):
    """A moderate resistance connects two leads of the part, as in a damaged junction. Its value is estimated."""

    kind = "leak"

    @classmethod
    def is_default_for(cls, part: Element) -> bool:
        """Return whether the part is a diode or a transistor. A passive part leaks only if a rule says so."""
        return part.kind in PIN_NAMES

    @classmethod
    def at_pins(cls, label: str, part: Element, pins: tuple[int, ...], ohms: Sequence[float] = ()) -> Self:
        """Return the leak between these pins. Its resistance is a parameter of its own, named by the label."""
        ohms = ohms or LEAK_OHMS
        resistor = FaultResistor(label, NO_CONNECTION_OHMS, "Ω", f"r.fault.{part.key}.{''.join(map(str, pins))}")
        return cls(label, part.name, resistor, (max(ohms), min(ohms)), pins)


def _own_ohms(part: Element) -> float:
    """Return a resistor's resistance, and 0 for any other part."""
    return abs(part.value) if part.kind == "r" and part.value else 0.0


def _well_below_own(part: Element, ohms: float) -> float:
    """Return `ohms`, lowered if the part is a resistor so small that this would not short it."""
    return min(ohms, own / _LEAST_RATIO) if (own := _own_ohms(part)) else ohms
