"""A linear deck's equations by modified nodal analysis, for many draws at once.

The unknowns z are the node voltages, the branch currents and the states of the sources. The states x are the
capacitors' voltages, the inductors' currents and the sources' states, and they own the first rows:

    static z = (x, 0)        dx/dt = rates z

The other rows of `static` are Kirchhoff's current law at each node, and the law of each voltage source.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.connections import distances_from, nodes_of_elements
from analogdx.circuit.deck import GROUND, Deck, Element
from analogdx.circuit.netlist.expansions import LAW
from analogdx.circuit.stimulus import AC_PART
from analogdx.circuit.waveforms import FUNCTION
from analogdx.simulation.engines.linear.sources import CONSTANT, Sources, UnsupportedError
from analogdx.simulation.runs import Setup

Value = float | NDArray[np.float64]
FEWEST_SPARSE = 64
"""The number of capacitors and inductors from which a transient's matrices are treated as sparse."""

# Options that steer ngspice's solver or its semiconductors, and so leave a linear circuit as it is.
_HARMLESS_CARD = re.compile(r"\.(?:model|temp|global|nodeset|param|func)\b|\.options(?!.*\b(?:[rc]shunt|rseries))")
_HARMLESS_QUALIFIERS = re.compile(
    r"(?:\s*\b(?:tc[12]? ?= ?0(?:\.0*)?(?:e[-+]0+)?|m ?= ?1(?:\.0*)?|ic ?= ?\S+)(?= |$))*"
)
_SOURCE_LEVEL = re.compile(r"(?:dc ?=? ?)?(?:[-+]?\.?\d\S*)?")
# Holds down the nodes that have no path to ground at DC.
_LEAST_CONDUCTANCE = 1e-12


@dataclass
class Entries:
    """A sparse matrix whose entries may differ from draw to draw."""

    places: list[tuple[int, int]] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)

    def add(self, rows: Mapping[int, float], columns: Mapping[int, float], value: Value) -> None:
        """Add `value` times the outer product of rows and columns, each a sign by index. Ground, -1, is left out."""
        for row, row_sign in rows.items():
            for column, column_sign in columns.items():
                if min(row, column) >= 0:
                    self.places.append((row, column))
                    self.values.append(row_sign * column_sign * value)

    def arrays(self, draws: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Return the entries' rows and columns as entries × 2, and their values as draws × entries."""
        values = np.empty((len(self.values), draws))
        for index, value in enumerate(self.values):
            values[index] = value
        return np.array(self.places, np.int64).reshape(-1, 2), np.ascontiguousarray(values.T)


class Equations:
    """The matrices `static` and `rates` of a deck. A deck that is not linear raises an `UnsupportedError`.

    `values` replaces the values of elements by key, each with a number or with one for every draw. For the stimulus it
    multiplies the swing. The first `physical_states` of `states` are the capacitors and inductors.
    """

    def __init__(self, deck: Deck, values: Mapping[str, Value], sources: Sources) -> None:
        self.static, self.rates = Entries(), Entries()
        self._deck, self._values, self._sources = deck, values, sources
        self.unknowns = {GROUND: -1}
        for card in deck.cards:
            if not _HARMLESS_CARD.match(card):
                raise UnsupportedError(f"it does not know the card '{card}'")
        self.states = [f"#{key}" for key in _storages(deck)]
        self.physical_states = len(self.states)
        self.states += sources.names
        for name in self.states:
            self.unknown(name)  # so that state i owns row i
        for element in deck.elements.values():
            self._stamp(element)
        for name in sources.names:
            self.static.add(self._one(name), self._one(name), 1.0)
        for (name, other), rate in sources.rates.items():
            self.rates.add(self._one(name), self._one(other), rate)
        for node in _floating_nodes(deck):
            self.static.add(self._one(node), self._one(node), _LEAST_CONDUCTANCE)

    @property
    def size(self) -> int:
        """The number of unknowns."""
        return len(self.unknowns) - 1

    def unknown(self, name: str) -> int:
        """Return the index of a node's voltage, or of a `#` name's current or state, adding it if it is new."""
        return self.unknowns.setdefault(name, self.size)

    def _one(self, name: str) -> dict[int, float]:
        return {self.unknown(name): 1.0}

    def _across(self, nodes: tuple[str, ...]) -> dict[int, float]:
        plus, minus = map(self.unknown, nodes)
        return {} if plus == minus else {plus: 1.0, minus: -1.0}

    def _value(self, element: Element) -> Value:
        return self._values.get(element.key, element.value or 0.0)

    def _stamp(self, element: Element) -> None:
        """Add one element's terms to the matrices."""
        check_linear(element)
        kind, value = element.kind, self._value(element)
        if kind == "k":
            return self._couple(element, value)
        if kind == "c" and not element.value:
            return None
        pins = self._across(element.nodes[:2])
        if kind in "eg":
            control = {column: (sign, value) for column, sign in self._across(element.nodes[2:]).items()}
        elif kind in "fh":
            control = {self.unknown(f"#{self._named(element, 0, 'v').key}"): (1.0, value)}
        elif kind in "vi":
            control = {self.unknown(name): (1.0, weight) for name, weight in self._source_terms(element).items()}
        else:
            control = {}
        rows, sign = pins, 1.0
        if kind == "r":
            self.static.add(pins, pins, 1 / value)
        elif kind in "clveh":
            rows, sign = self._one(f"#{element.key}"), -1.0
            self.static.add(pins, rows, 1.0)
            self.static.add(rows, rows if kind == "l" else pins, 1.0)
            if kind in "cl":
                self.rates.add(rows, pins if kind == "l" else rows, 1 / value)
        for column, (polarity, gain) in control.items():
            self.static.add(rows, {column: sign * polarity}, gain)
        return None

    def _source_terms(self, source: Element) -> dict[str, Value]:
        """Return the weight of each source state in this source's level."""
        rest, swing, state = self._sources.levels[source.key]
        if state:
            return {state: swing * self._values.get(source.key, 1.0), **({CONSTANT: rest} if rest else {})}
        return {CONSTANT: rest if source.waveform else self._value(source)} if rest else {}

    def _named(self, element: Element, position: int, kind: str) -> Element:
        """Return the element, of this kind, that the word at `position` after an element's nodes refers to."""
        other = self._deck.elements.get(element.rest.split()[position])
        if other is None or other.kind != kind:
            raise UnsupportedError(f"it does not know what {element.name} refers to")
        return other

    def _couple(self, coupling: Element, factor: Value) -> None:
        """Add the mutual inductance of two inductors. An inductor's state is its flux divided by its own inductance."""
        pair = self._named(coupling, 0, "l"), self._named(coupling, 1, "l")
        for own, other in (pair, pair[::-1]):
            share = factor * np.sqrt(self._value(other) / self._value(own))
            self.static.add(self._one(f"#{own.key}"), self._one(f"#{other.key}"), share)


def equations_of(setup: Setup, deck: Deck, values: Mapping[str, Value], stop: float = 0.0) -> tuple[Equations, Sources]:
    """Return the deck's equations for the setup's measurement, and its sources as states.

    A transient's sources are followed to the window's end, or until `stop` if that is later. It raises an
    `UnsupportedError` unless every element and option is understood.
    """
    if setup.measurement.is_small_signal:
        sources = Sources.small_signal(deck)
    else:
        window = setup.measurement.as_transient()
        sources = Sources.in_time(deck, max(stop, window.stop), window.step)
    return Equations(deck, values, sources), sources


def check_linear(element: Element) -> None:
    """Raise an `UnsupportedError` unless the element is linear and every word of its line is understood."""
    if element.kind in "vi":
        known = _SOURCE_LEVEL.fullmatch(AC_PART.sub("", FUNCTION.sub("", element.rest)).strip())
    elif element.kind in "rclkefgh" and element.value is not None and not LAW.search(element.rest):
        named_model = element.kind in "rcl" and re.match(r"[a-z_][^\s=]* (?!=)", element.rest)
        is_wire = element.kind in "rl" and not element.value
        known = None if named_model or is_wire else _HARMLESS_QUALIFIERS.fullmatch(element.qualifiers)
    else:
        raise UnsupportedError(f"{element.name} is not a linear part")
    if not known:
        raise UnsupportedError(f"it does not know all of '{element.name} … {element.rest}'")


def _storages(deck: Deck) -> list[str]:
    """Return the keys of the capacitors and inductors. Many are ordered from one end of the circuit to the other.

    That is the order of a breadth-first search, as in Cuthill and McKee's method. It keeps the kernel's blocks sparse.
    """
    keys = [part.key for part in deck.elements.values() if part.kind in "cl" and part.value]
    if len(keys) < FEWEST_SPARSE:
        return keys
    nodes = nodes_of_elements(deck)
    far_end = list(distances_from(sorted(nodes[keys[0]]), nodes.values()))[-1:]
    distances = distances_from(far_end, nodes.values())
    return sorted(keys, key=lambda key: min((distances.get(node, -1) for node in nodes[key]), default=-1))


def _floating_nodes(deck: Deck) -> list[str]:
    """Return the nodes that have no path to ground at DC."""
    conducting = [set(element.nodes[:2]) for element in deck.elements.values() if element.kind in "rlveh"]
    grounded = distances_from(set().union(*(pair for pair in conducting if GROUND in pair)), conducting)
    nodes = dict.fromkeys(node for element in deck.elements.values() for node in element.nodes)
    return [node for node in nodes if node != GROUND and node not in grounded]
