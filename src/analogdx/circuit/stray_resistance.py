"""The resistance of wiring, contacts and windings, which real boards have and netlists seldom show.

It is one more resistor inside a part's first lead, like an inductor's Rser, so the board keeps its nets.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from analogdx.circuit.connections import held_nodes
from analogdx.circuit.deck import Deck, Element
from analogdx.circuit.parameters import value_of
from analogdx.circuit.tolerances import Variation
from analogdx.errors import AnalogdxError

# A board may have next to none, as a simulation of the bare netlist does. That is this share of the most.
_LEAST_SHARE = 0.002


def with_stray_resistance(deck: Deck, most_ohms: Mapping[str, float]) -> tuple[Deck, list[Variation]]:
    """Return the deck with a resistor in series with each named part, and how those vary on healthy boards.

    Each is log-uniform up to its `most_ohms`, and has its least value on the nominal board.
    """
    variations = []
    for name, ohms in {deck.part(name).name: ohms for name, ohms in most_ohms.items() if ohms}.items():
        if (part := deck.part(name)).kind not in "rlc":
            raise AnalogdxError(f"{name} is not a resistor, a capacitor or an inductor")
        deck, wire = with_wire(deck, part, _LEAST_SHARE * ohms)
        variations.append(Variation(parameter := value_of(wire), parameter.nominal, ohms, "log"))
    return deck, variations


def with_wire(deck: Deck, part: Element, ohms: float) -> tuple[Deck, Element]:
    """Return the deck with so many ohms in the part's first lead, and that resistor."""
    outer, inner = part.nodes[0], f"{part.key}_wiring"
    wire = Element(f"r.{part.key}.wiring", f"{part.name}.wiring", (outer, inner), f"{ohms:.6g}")
    deck = deck.with_elements(part.with_word(0, inner), wire)
    if part.kind == "c" and outer in held_nodes(deck):  # the capacitor must start with the same charge
        held = re.compile(rf"\bv ?\( ?{re.escape(outer)} ?\)( ?= ?\S+)")
        cards = (
            held.sub(lambda match: f"{match[0]} v({inner}){match[1]}", card) if card.startswith(".ic") else card
            for card in deck.cards
        )
        deck = replace(deck, cards=tuple(cards))
    return deck, wire
