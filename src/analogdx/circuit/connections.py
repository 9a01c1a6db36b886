"""The connectivity of a deck: which nodes can affect which, by paths that do not pass through ground."""

import re
from collections import Counter
from collections.abc import Iterable

from analogdx.circuit.deck import GROUND, PASSIVE_UNITS, Deck, Element
from analogdx.circuit.selection import PIN_NAMES, board_parts
from analogdx.circuit.stimulus import AC_PART


def nodes_of_elements(deck: Deck) -> dict[str, set[str]]:
    """Return, by key, the nodes other than ground that each element is on or depends on.

    A coupling or a current-controlled source depends on the parts that it names, and an expression on what it mentions.
    """
    known = {node for element in deck.elements.values() for node in element.nodes}
    found = {}
    for key, element in deck.elements.items():
        nodes = set(element.nodes)
        if not element.nodes or element.kind in "bfhw" or (element.kind in "rcleg" and "(" in element.rest):
            for word in filter(None, re.split(r"[\s(),\[\]]+", element.rest)):
                if word in deck.elements:
                    nodes.update(deck.elements[word].nodes)
                if word in known or (element.kind == "a" and word[0] != "%"):
                    nodes.add(word)
        found[key] = nodes - {GROUND}
    return found


def distances_from(start: Iterable[str], parts: Iterable[set[str]]) -> dict[str, int]:
    """Return every node that is connected to a node of `start`, with the fewest parts that lie between.

    Each of `parts` is the set of one part's nodes. This is a breadth-first search.
    """
    on_node: dict[str, list[set[str]]] = {}
    for nodes in parts:
        for node in nodes:
            on_node.setdefault(node, []).append(nodes)
    distances = dict.fromkeys((node for node in start if node != GROUND), 0)
    for node in (reached := list(distances)):
        for neighbour in sorted(set().union(*on_node.get(node, ())).difference(distances)):
            distances[neighbour] = distances[node] + 1
            reached.append(neighbour)
    return distances


def board_nodes(deck: Deck) -> list[str]:
    """Return the nodes that a probe could touch: not ground, nor those inside a model or a part."""
    nodes = dict.fromkeys(node for element in deck.elements.values() for node in element.nodes)
    # ngspice puts an instance's name before its nodes, and eSim names every unused pin '?'.
    hidden = re.compile(r"\?$|.*_(?:int\d|[rl]ser|rseries|wiring)$")
    visible = (node for node in nodes if node != GROUND and not hidden.match(node))
    return [node for node in visible if not re.match(r"x[^.]*\.", node) or node.rpartition(".")[0] in deck.board]


def driven_nodes(deck: Deck) -> set[str]:
    """Return the nodes that a source or an initial condition reaches. A source of 0 drives nothing."""

    def drives(part: Element) -> bool:
        if part.kind in "vi":
            return bool(part.value or part.waveform or AC_PART.search(part.rest))
        return part.kind in "ab"

    nodes = nodes_of_elements(deck)
    drivers = (*filter(drives, deck.elements.values()), *charged_parts(deck))
    return set(distances_from(held_nodes(deck).union(*(nodes[part.key] for part in drivers)), nodes.values()))


def dangling_nodes(deck: Deck) -> dict[str, Element]:
    """Return each node that only one pin is on, with that pin's part, which is on the board.

    An amplifier's output needs no load, and a transistor's substrate or thermal pin needs no connection.
    """
    counts = Counter(node for nodes in nodes_of_elements(deck).values() for node in nodes)
    parts = (part for part in board_parts(deck) if part.kind in (*PASSIVE_UNITS, *PIN_NAMES, "v", "i"))
    return {node: part for part in parts for node in part.nodes[:3] if counts[node] == 1}


def held_nodes(deck: Deck) -> set[str]:
    """Return the nodes that an `.ic` card gives a voltage."""
    cards = " ".join(card for card in deck.cards if card.startswith(".ic"))
    return set(re.findall(r"\bv ?\( ?([^\s()]+) ?\)", cards))


def charged_parts(deck: Deck) -> list[Element]:
    """Return the capacitors and inductors with an initial condition other than zero."""
    storage = (part for part in deck.elements.values() if part.kind in "cl")
    return [part for part in storage if re.search(r"\bic ?= ?[-+]?[0.]*[1-9]", part.rest)]


def depends_on_time(deck: Deck) -> bool:
    """Return whether a behavioural source's expression has the time in it."""
    return any(part.kind == "b" and re.search(r"\btime\b", part.rest) for part in deck.elements.values())
