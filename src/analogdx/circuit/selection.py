"""Selecting parts by name, by pattern or by group, as a circuit file does."""

import re
from collections.abc import Iterable
from dataclasses import replace

from analogdx.circuit.deck import Deck, Element
from analogdx.circuit.netlist.dialects import to_ascii
from analogdx.errors import AnalogdxError, unknown

PIN_NAMES = {"d": "AK", "q": "CBE", "j": "DGS", "z": "DGS", "m": "DGS"}
"""The letter of each pin of a diode or a transistor, by the element's kind and in the order of its nodes."""
TRANSISTORS = "qjzm"
_GROUPS = {
    "all": "rcldqjzm",
    "passives": "rcl",
    "resistors": "r",
    "capacitors": "c",
    "electrolytics": "c",
    "inductors": "l",
    "junctions": "dqjzm",
    "diodes": "d",
    "transistors": TRANSISTORS,
}
# These groups are not kinds of element, so only a `PartsList` knows what is in them.
_GROUPS_OF_FAULTS = ("subcircuits", "rails")
LEAST_ELECTROLYTIC_FARADS = 1e-6
"""A capacitor of this value or more is taken for an electrolytic one."""


def board_parts(deck: Deck) -> list[Element]:
    """Return the elements that are parts of the board, and not of a model of one."""
    return list(filter(deck.is_on_board, deck.elements.values()))


def instance_names(deck: Deck) -> list[str]:
    """Return the name of every subcircuit instance, the nested ones too, such as X1 and X1.XA."""
    paths = (element.name.split(".") for element in deck.elements.values())
    steps = (path[:end] for path in paths for end in range(1, len(path)))
    return list(dict.fromkeys(".".join(each) for each in steps if each[-1][:1] in ("x", "X")))


def with_board(deck: Deck, instances: Iterable[str]) -> Deck:
    """Return the deck with the parts of these subcircuit instances counted among the board's."""
    known = {name.lower(): name for name in instance_names(deck)}
    board = {to_ascii(name).lower(): name for name in instances}
    if missing := [name for key, name in board.items() if key not in known]:
        raise unknown("subcircuit instance", missing[0], known.values())
    return replace(deck, board=frozenset(board))


def stands_for_several(name: str) -> bool:
    """Return whether a name is a group such as `resistors` or a pattern such as `R*`."""
    return name.lower() in (*_GROUPS, *_GROUPS_OF_FAULTS) or "*" in name


def select(names: Iterable[str], deck: Deck, subcircuits: Iterable[str] = ()) -> list[str]:
    """Return the names of the parts that these names, patterns and groups stand for.

    A group holds only parts of the board. In a pattern, `*` stands for any text without a dot, as in `X1.R*`. A plain
    name is returned as it is, without a check that it exists. A pattern that fits no element may fit `subcircuits`.
    """
    found = []
    for name in names:
        if kinds := _GROUPS.get(name.lower()):
            devices = [part for part in board_parts(deck) if part.kind in PIN_NAMES]
            parts = [part for part in (*deck.passives, *devices) if part.kind in kinds]
            if name.lower() == "electrolytics":
                parts = [part for part in parts if (part.value or 0) >= LEAST_ELECTROLYTIC_FARADS * (1 - 1e-9)]
            found += [part.name for part in parts]
        elif "*" in name:
            pattern = re.compile("[^.]*".join(map(re.escape, name.split("*"))), re.IGNORECASE)
            matches = [part.name for part in deck.elements.values() if pattern.fullmatch(part.name)]
            if not (matches := matches or list(filter(pattern.fullmatch, subcircuits))):
                raise AnalogdxError(f"no part matches '{name}'")
            found += matches
        else:
            found.append(name)
    return found
