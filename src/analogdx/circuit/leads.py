"""The leads of a physical part, which may be several elements of a deck.

A part's parasitics, such as an inductor's Rser, are inside it, and so is the tie between a MOSFET's bulk and source.
"""

from dataclasses import dataclass
from typing import Self

from analogdx.circuit.deck import Deck, Element

_IN_SERIES, _IN_PARALLEL = ("rser", "lser", "rseries", "wiring"), ("rpar", "cpar")
_DRAIN, _SOURCE, _BULK = 0, 2, 3


@dataclass(frozen=True)
class Lead:
    """One connection of a part to the board."""

    node: str
    """The node of the board that the lead is soldered to."""
    pins: tuple[tuple[str, int], ...]
    """The key of each element that is connected through this lead, and the node's position among its `words`."""

    @classmethod
    def of(cls, deck: Deck, part: Element, pin: int) -> Self:
        """Return the lead that a pin of the part is reached through."""
        if part.kind == "m" and len(part.nodes) == _BULK + 1:
            tied = next((each for each in (_SOURCE, _DRAIN) if part.nodes[each] == part.nodes[_BULK]), None)
            if pin == tied:
                return cls(part.nodes[pin], ((part.key, pin), (part.key, _BULK)))
        outermost = part
        chain = {each.nodes[1]: each for each in _parasitics(deck, part, _IN_SERIES)} if pin == 0 else {}
        while outermost.nodes[pin] in chain:
            outermost = chain.pop(outermost.nodes[pin])
        elements = (outermost, *_parasitics(deck, part, _IN_PARALLEL))
        return cls(outermost.nodes[pin], tuple((each.key, pin) for each in elements))

    def with_in_series(self, deck: Deck, key: str, rest: str) -> Deck:
        """Return the deck with this lead cut, and a new element across the cut."""
        cut = f"{key}.cut"
        return self.moved_to(deck, cut).with_added(key, (self.node, cut), rest)

    def moved_to(self, deck: Deck, node: str) -> Deck:
        """Return the deck with this lead soldered to another node."""
        for key, position in self.pins:
            deck = deck.with_elements(deck.elements[key].with_word(position, node))
        return deck


def _parasitics(deck: Deck, part: Element, names: tuple[str, ...]) -> list[Element]:
    """Return the elements that stand for these parasitics of the part, where it has them."""
    return [found for name in names if (found := deck.by_name.get(f"{part.name.lower()}.{name}"))]
