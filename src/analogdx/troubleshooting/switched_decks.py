"""Decks in which instruments and solder bridges reach any net through switches.

A switch is a resistor whose value differs from run to run. So one deck serves every position of a meter's leads, and
every short and bridge, and an engine solves all of them side by side.
"""

from collections.abc import Sequence
from dataclasses import replace

from analogdx.circuit.deck import GROUND, PASSIVE_UNITS, Deck, Element
from analogdx.circuit.parameters import PartValue, value_of
from analogdx.circuit.selection import instance_names

SOLDER, RED, BLACK = "analogdx_solder", "analogdx_red", "analogdx_black"
TEST_SOURCE, TEST_RESISTOR = "v.analogdx.test", "r.analogdx.test"
OPEN_OHMS = 1e14
# With the power off, much of a board floats. These keep its equations well conditioned, far beyond a meter's range.
_OPEN_LEAD_OHMS, _GUARD_OHMS = 1e11, 1e9
_NO_FARADS = 1e-20


def switch_key(hub: str, index: int, kind: str = "r") -> str:
    """Return the key of the switch between the node `hub` and the net with this index."""
    return f"{kind}.analogdx.{hub}.{index}"


def switch(deck: Deck, hub: str, index: int, kind: str = "r") -> PartValue:
    """Return the parameter of one of a deck's switches."""
    return value_of(deck.elements[switch_key(hub, index, kind)])


def with_switches(deck: Deck, hub: str, nets: Sequence[str], ohms: float = OPEN_OHMS) -> Deck:
    """Return the deck with an open switch from the node `hub` to each net."""
    keys = [switch_key(hub, index) for index in range(len(nets))]
    return deck.with_elements(*(Element(k, k, (hub, net), repr(ohms)) for k, net in zip(keys, nets, strict=True)))


def with_switched_loads(deck: Deck, leads: Sequence[tuple[str, ...]]) -> Deck:
    """Return the deck with a resistor and a capacitor between each pair of nets, both too slight to matter as yet."""
    for index, nodes in enumerate(leads):
        deck = deck.with_added(switch_key("load", index), nodes, repr(OPEN_OHMS))
        deck = deck.with_added(switch_key("load", index, "c"), nodes, repr(_NO_FARADS))
    return deck


def with_ohmmeter(deck: Deck, nets: Sequence[str]) -> Deck:
    """Return the deck with a floating source behind a resistor, whose two leads can be switched to any of the nets."""
    inner = f"{RED}_source"
    deck = deck.with_added(TEST_SOURCE, (inner, BLACK), "1").with_added(TEST_RESISTOR, (inner, RED), "1")
    deck = deck.with_added("r.analogdx.guard", (BLACK, GROUND), repr(_GUARD_OHMS))
    return with_switches(with_switches(deck, RED, nets, _OPEN_LEAD_OHMS), BLACK, nets, _OPEN_LEAD_OHMS)


def unpowered(deck: Deck, keeps_chips: bool) -> Deck:
    """Return the deck with its sources disconnected. A source of 0 V is an ammeter, and stays.

    A macromodel describes a chip that has power. Unless it `keeps_chips`, the deck has no active subcircuit and no
    controlled source, which is nearer to what a meter finds.
    """
    instances = {name.lower() for name in instance_names(deck)} - deck.board

    def chip_of(part: Element) -> str:
        steps = part.name.lower().split(".")
        return next((path for end in range(1, len(steps)) if (path := ".".join(steps[:end])) in instances), "")

    chips = {key: chip_of(part) for key, part in deck.elements.items()}
    if not keeps_chips:
        active = {chips[key] for key in deck.elements if key[0] not in (*PASSIVE_UNITS, "k")} - {""}
        kept = {key: each for key, each in deck.elements.items() if chips[key] not in active and key[0] not in "abefgh"}
        deck = replace(deck, elements=kept)
    for source in deck.sources:
        if not chips[source.key] and (source.value or source.waveform):
            deck = deck.with_elements(replace(source, rest="0"))
            if source.kind == "v":
                deck = deck.with_in_series(source.key, 0, f"r.analogdx.off.{source.key}", repr(OPEN_OHMS))
    return deck
