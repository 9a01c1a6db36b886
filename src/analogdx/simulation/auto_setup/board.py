"""Finding a board that a netlist keeps in subcircuits, with only its test bench at the top level."""

from collections import defaultdict

from analogdx.circuit.deck import GROUND, PASSIVE_UNITS, Deck, Element
from analogdx.circuit.selection import PIN_NAMES, instance_names

# A macromodel is made of these. A board may have a voltage amplifier, or a behavioural source, for an ideal op-amp.
_MACROMODEL_KINDS = "afghi"


def find_board(deck: Deck) -> list[str]:
    """Return the subcircuit instances that are the board, or none if the board is the top level.

    The top level is only a bench if it has no diode or transistor, each of its passives is on ground or on a source,
    and the subcircuits that are not macromodels have more parts than it has.
    """
    inside: dict[str, list[Element]] = defaultdict(list)
    for element in deck.elements.values():
        inside[element.name.rpartition(".")[0]].append(element)
    instances = instance_names(deck)

    def parts(instance: str) -> list[Element]:
        return [
            each for each in inside[instance] if each.kind in PIN_NAMES or (each.kind in PASSIVE_UNITS and each.value)
        ]

    def boards_in(outer: str, macromodels_too: bool) -> list[str]:
        """Return the boards inside `outer`, looking through any instance that has no parts of its own."""
        found = []
        for name in (each for each in instances if each.rpartition(".")[0] == outer):
            if macromodels_too or not any(each.kind in _MACROMODEL_KINDS for each in inside[name]):
                found += [name] if parts(name) else boards_in(name, macromodels_too)
        return found

    if not (bench := parts("")):
        return boards_in("", macromodels_too=False) or boards_in("", macromodels_too=True)
    terminals = {GROUND, *(node for source in deck.sources if source.is_top_level for node in source.nodes)}
    if any(part.kind in PIN_NAMES or not terminals.intersection(part.nodes) for part in bench):
        return []
    boards = boards_in("", macromodels_too=False)
    return boards if sum(len(parts(name)) for name in boards) > len(bench) else []
