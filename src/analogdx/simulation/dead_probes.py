"""Probes that nothing drives and pins that lead nowhere, which most often mean that a node's name is misspelt."""

from collections.abc import Sequence

from analogdx.circuit.connections import dangling_nodes, driven_nodes
from analogdx.circuit.deck import GROUND, Deck, Element
from analogdx.circuit.netlist.dialects import to_ascii
from analogdx.circuit.netlist.reader import Netlist
from analogdx.errors import AnalogdxError
from analogdx.measurement.probes import Probe
from analogdx.wording import listing

_MOST_NAMED = 5


def check_driven(deck: Deck, probes: Sequence[Probe], netlist: Netlist) -> None:
    """Raise an error for the first probe that no source and no initial condition reaches.

    The error gives the line of a part on the probe's node, and every node that has only one connection.
    """
    driven = driven_nodes(deck)
    for probe in probes:
        nodes = list(map(deck.node, probe.targets)) if probe.unit == "V" else deck.part(probe.targets[0]).nodes
        if driven.intersection(nodes):
            continue
        node = next((each for each in nodes if each != GROUND), None)
        part = next((each for each in deck.elements.values() if node in each.nodes), None)
        cause = f"no source reaches the node '{node}' of {_placed(part, netlist)}" if part else "it is on ground"
        hints = remarks_on_dangling(deck, [probe], netlist)
        raise AnalogdxError(", and ".join([f"nothing drives {probe.name}: {cause}", *hints]))


def remarks_on_dangling(deck: Deck, probes: Sequence[Probe], netlist: Netlist) -> list[str]:
    """Return a note on the nodes that have only one pin and no probe, if there are any."""
    probed = {deck.node(node) for probe in probes if probe.unit == "V" for node in probe.targets}
    ends = [(node, part) for node, part in dangling_nodes(deck).items() if node not in probed]
    named = [f"'{node}' of {_placed(part, netlist)}" for node, part in ends[:_MOST_NAMED]]
    if len(ends) > _MOST_NAMED:
        named.append(f"{len(ends) - _MOST_NAMED} more")
    return [f"only one pin is on {listing(named)}; is a name misspelt?"] if named else []


def _placed(part: Element, netlist: Netlist) -> str:
    """Return a part's name with its file and line. A part inside a subcircuit has those of its top-level instance."""
    name, depth = part.name.lower().partition(".")[0], 0
    for statement in netlist.statements:
        depth += (statement.keyword == ".subckt") - (statement.keyword == ".ends")
        if not depth and to_ascii(statement.keyword) == name:
            return f"{part.name} ({statement.place})"
    return part.name
