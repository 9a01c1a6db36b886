"""The names in a circuit file that stand for several parts."""

import re
from collections.abc import Iterable

from analogdx.circuit.deck import Deck
from analogdx.errors import AnalogdxError

PIN_NAMES = {"d": "AK", "q": "CBE", "j": "DGS", "z": "DGS", "m": "DGS"}
_GROUPS = {
    "all": "rcldqjzm",
    "passives": "rcl",
    "resistors": "r",
    "capacitors": "c",
    "inductors": "l",
    "junctions": "dqjzm",
    "diodes": "d",
    "transistors": "qjzm",
}


def stands_for_several(name: str) -> bool:
    return name.lower() in _GROUPS or "*" in name


def select(names: Iterable[str], deck: Deck) -> list[str]:
    """Groups are of top-level parts. In a pattern `*` stands for any text but a dot, as in `X1.R*`."""
    found = []
    for name in names:
        if kinds := _GROUPS.get(name.lower()):
            devices = [part for part in deck.elements.values() if part.is_top_level and part.kind in PIN_NAMES]
            found += [part.name for part in (*deck.passives, *devices) if part.kind in kinds]
        elif "*" in name:
            pattern = re.compile("[^.]*".join(map(re.escape, name.split("*"))), re.IGNORECASE)
            if not (matches := [part.name for part in deck.elements.values() if pattern.fullmatch(part.name)]):
                raise AnalogdxError(f"no part matches '{name}'")
            found += matches
        else:
            found.append(name)
    return found
