"""The faults of electrolytic capacitors: drying out, and being fitted the wrong way round."""

import math
from collections.abc import Iterator, Sequence
from typing import Self

from analogdx.circuit.deck import GROUND, Deck, Element
from analogdx.circuit.faults.change import Change
from analogdx.circuit.faults.fault import Fault
from analogdx.circuit.faults.value_changes import Drift
from analogdx.circuit.faults.wiring_changes import NO_CONNECTION_OHMS, InSeries, WiringChange
from analogdx.circuit.parameters import FaultResistor, FaultValue, value_of

# The share of its capacitance that a dried capacitor keeps.
_DRIED_SHARES = (0.9, 0.003)
# Its series resistance at 1 µF. Like a healthy one's, this falls about as the square root of the capacitance.
_DRIED_OHMS_AT_MICROFARAD = (5.0, 1e4)
_REVERSED_OHMS, _KNEE_VOLTS = (1e4, 20.0), (5.0, 1.0)


class Dried(InSeries):
    """The series resistance of a capacitor that has dried out. Its fault lowers the capacitance too."""

    kind = "dried"
    possible_parts = "a capacitor"

    @classmethod
    def can_affect(cls, part: Element) -> bool:
        """Return whether the part is a capacitor."""
        return part.kind == "c" and bool(part.value)

    @classmethod
    def default_ohms(cls, part: Element) -> Sequence[float]:
        """Return a range from a few times a healthy capacitor's series resistance to some thousand times that."""
        return [ohms / math.sqrt(abs(value_of(part).nominal) / 1e-6) for ohms in _DRIED_OHMS_AT_MICROFARAD]

    @classmethod
    def faults_of(cls, part: Element, ohms: Sequence[float] = ()) -> Iterator[Fault]:
        """Yield the fault, in which the capacitance and the series resistance are drawn independently."""
        capacitance = value_of(part)
        most, least = (share * capacitance.nominal for share in _DRIED_SHARES)
        for fault in super().faults_of(part, ohms):
            yield Fault(fault.label, (Drift(fault.label, part.name, capacitance, (most, least)), *fault.changes))


class ReverseLeak(WiringChange):
    """An electrolytic capacitor is reversed, so that it conducts above a knee of a few volts.

    A netlist does not say which pin is the positive one. So the leak is the same in both directions, and the circuit's
    own bias picks one: I = sign(V) max(|V| − knee, 0) / R. The parameter is R, and a `Knee` draws the knee.
    """

    kind = "reverse_leak"
    word = "reversed"
    direction = "reversed"
    quantity = "leakage resistance"
    pin_count = 2
    possible_parts = "a capacitor"
    value_suffix = " across"
    is_linear = False

    @classmethod
    def can_affect(cls, part: Element) -> bool:
        """Return whether the part is a capacitor."""
        return part.kind == "c"

    @classmethod
    def at_pins(cls, label: str, part: Element, pins: tuple[int, ...], ohms: Sequence[float] = ()) -> Self:
        """Return the leak of this capacitor."""
        resistor = FaultResistor("reverse resistance", NO_CONNECTION_OHMS, "Ω", "r.fault.reverse")
        return cls(label, part.name, resistor, _REVERSED_OHMS, pins)

    @classmethod
    def faults_of(cls, part: Element, ohms: Sequence[float] = ()) -> Iterator[Fault]:
        """Yield the fault, in which the resistance and the knee are drawn independently."""
        knee = FaultValue("reverse knee", 0.0, "V", "r.fault.knee")
        for fault in super().faults_of(part, ohms):
            yield Fault(fault.label, (*fault.changes, Knee(fault.label, part.name, knee, _KNEE_VOLTS)))

    def apply(self, deck: Deck, value: float | None = None) -> Deck:
        """Return the deck with `value` ohms in series with a source that conducts well beyond the knee."""
        first, second = (lead.node for lead in self._leads(deck))
        inner, knee = f"{self.parameter.key}.inner", f"v({_knee_node(deck, self.target)})"
        volts = f"v({inner})" if second == GROUND else f"v({inner},{second})"
        deck = deck.with_added(self.parameter.key, (first, inner), self.value_text(value))
        return deck.with_added(f"b.{inner}", (inner, second), f"i=uramp({volts}-{knee})-uramp(-{volts}-{knee})")


class Knee(Change):
    """The voltage above which a reversed electrolytic capacitor conducts."""

    kind = "reverse_knee"
    distribution = "log"
    direction = "reversed"
    quantity = "knee voltage"
    value_suffix = " knee"

    def apply(self, deck: Deck, value: float | None = None) -> Deck:
        """Return the deck with a node at `value` volts, which the leak's formula reads.

        That is 1 A in a resistor, since an independent source would be taken for a supply or a signal.
        """
        node = _knee_node(deck, self.target)
        deck = deck.with_added(f"b.{node}", (GROUND, node), "i=1")
        return deck.with_added(self.parameter.key, (node, GROUND), self.value_text(value))


def _knee_node(deck: Deck, capacitor: str) -> str:
    # A part's own name may hold signs that a formula cannot.
    return f"analogdx_knee{list(deck.elements).index(deck.part(capacitor).key)}"
