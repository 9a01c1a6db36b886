"""Diodes and transistors that are fitted with their leads in the wrong holes."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Self

from analogdx.circuit.deck import Deck, Element
from analogdx.circuit.faults.change import NOTHING_TO_DRAW
from analogdx.circuit.faults.fault import Fault
from analogdx.circuit.faults.wiring_changes import WiringChange
from analogdx.circuit.selection import PIN_NAMES, TRANSISTORS


class Misfitted(WiringChange):
    """Each lead in `pins` is soldered where the next belongs, and the last where the first belongs."""

    is_catastrophic = True

    @classmethod
    def at_pins(cls, label: str, part: Element, pins: tuple[int, ...], ohms: Sequence[float] = ()) -> Self:
        """Return the change that moves these pins. It has nothing to draw."""
        return cls(label, part.name, NOTHING_TO_DRAW, (1.0, 1.0), pins)

    def apply(self, deck: Deck, value: float | None = None) -> Deck:
        """Return the deck with the leads moved."""
        leads = self._leads(deck)
        for lead, following in zip(leads, [*leads[1:], leads[0]], strict=True):
            deck = lead.moved_to(deck, following.node)
        return deck


class Reversed(Misfitted):
    """A diode's anode and cathode are swapped."""

    kind = "reversed"
    direction = "reversed"
    pin_count = 2
    possible_parts = "a diode"

    @classmethod
    def can_affect(cls, part: Element) -> bool:
        """Return whether the part is a diode."""
        return part.kind == "d"


class Turned(Misfitted):
    """Two leads of a transistor are swapped.

    Turning a package round swaps its outer leads. Any two may be those, since packages differ in their order, and a
    substitute with another order has the same effect.
    """

    kind = "turned"
    direction = "turned"
    pin_count = 2
    possible_parts = "a transistor"

    @classmethod
    def can_affect(cls, part: Element) -> bool:
        """Return whether the part is a transistor."""
        return part.kind in TRANSISTORS

    @classmethod
    def pin_choices(cls, part: Element) -> list[tuple[int, ...]]:
        """Return each pair of pins, but for a JFET's drain and source, which are alike."""
        return [pins for pins in combinations(range(3), 2) if not (part.kind in "jz" and pins == (0, 2))]


class Rotated(Turned):
    """A transistor whose leads form a triangle is turned by a third of a circle, so that all three are wrong."""

    kind = "rotated"
    pin_count = 3

    @classmethod
    def faults_of(cls, part: Element, ohms: Sequence[float] = ()) -> Iterator[Fault]:
        """Yield both rotations. In `Q1 C-B-E rotated`, C is where B belongs, and B is where E belongs."""
        if len(set(part.nodes[: cls.pin_count])) == cls.pin_count:
            for pins in ((0, 1, 2), (0, 2, 1)):
                order = "-".join(PIN_NAMES[part.kind][pin] for pin in pins)
                yield Fault.of(cls.at_pins(f"{part.name} {order} rotated", part, pins))
