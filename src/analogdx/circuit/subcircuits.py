"""A subcircuit instance as one physical part, such as an op-amp: its pins, and which of them do what."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from analogdx.circuit.deck import GROUND, Deck, Element
from analogdx.circuit.leads import Lead
from analogdx.circuit.netlist.hierarchy import positional_words
from analogdx.circuit.netlist.instances import Instances
from analogdx.circuit.selection import TRANSISTORS, instance_names
from analogdx.errors import unknown

_MARK = "analogdx_pin"
_MARKER = re.compile(rf"(.*\.)?r{_MARK}(\d+)_(\d+)")
_OUTPUT_NAME = re.compile(r"v?_?o(?:ut(?:put)?)?_?[a-d\d]?|[a-d\d]_?out")
_SUPPLY_NAME = re.compile(r"v(?:cc|dd|ee|ss|s|sp|sn|pos|neg)[-+]?|v[-+]|[-+]vs?")
# A voltage-controlled source of this gain or more stands for an op-amp.
_LEAST_OPEN_LOOP_GAIN = 1e3
# The usual order of an op-amp's pins is: the two inputs, the positive and the negative supply, and the output.
_USUAL_SUPPLIES, _USUAL_PINS = (2, 3), 5
_FEWEST_AMPLIFIER_PINS = _FEWEST_AMPLIFIER_TRANSISTORS = 3


@dataclass(frozen=True)
class Subcircuit:
    """One part of the board that is modelled by a subcircuit, or an ideal op-amp that is one controlled source."""

    name: str
    pin_names: tuple[str, ...]
    """The lower-case name that the subcircuit's definition gives each pin."""
    leads: tuple[Lead, ...]
    keys: tuple[str, ...]
    """The keys of the elements that it consists of."""

    @classmethod
    def of_source(cls, source: Element) -> Self:
        """Return the ideal op-amp that a voltage-controlled voltage source stands for."""
        leads = (Lead(source.nodes[pin], ((source.key, pin),)) for pin in (2, 3, 0))
        return cls(source.name, ("in+", "in-", "out"), tuple(leads), (source.key,))

    @property
    def nets(self) -> tuple[str, ...]:
        """The net of each pin."""
        return tuple(lead.node for lead in self.leads)

    def pin(self, name: str) -> int:
        """Return the position of the pin that the subcircuit's definition gives this name."""
        if name.lower() not in self.pin_names:
            raise unknown(f"pin of {self.name},", name, self.pin_names)
        return self.pin_names.index(name.lower())

    def supply_pins(self, rail_nets: Collection[str]) -> list[int]:
        """Return the pins that power it: those that are named so or are on a rail, or else those of the usual order."""
        if named := self._pins_named(_SUPPLY_NAME):
            return named
        if len(self.leads) < _USUAL_PINS:
            return []
        # The first two pins are inputs, which may well be grounded.
        on_rails = [pin for pin, net in enumerate(self.nets) if pin > 1 and (net == GROUND or net in rail_nets)]
        return on_rails if len(on_rails) > 1 else list(_USUAL_SUPPLIES)

    def output_pins(self, deck: Deck, rail_nets: Collection[str]) -> list[int]:
        """Return the pins that are named as outputs, or else the last signal pin if the part is an amplifier."""
        kinds = [deck.elements[key].kind for key in self.keys]
        transistors = sum(kind in TRANSISTORS for kind in kinds)
        is_active = not set("abefgh").isdisjoint(kinds) or transistors >= _FEWEST_AMPLIFIER_TRANSISTORS
        if not is_active or len(self.leads) < _FEWEST_AMPLIFIER_PINS:
            return []
        supplies, powered = self.supply_pins(rail_nets), {GROUND, *rail_nets}
        signals = [pin for pin, net in enumerate(self.nets[:_USUAL_PINS]) if pin not in supplies and net not in powered]
        return self._pins_named(_OUTPUT_NAME) or signals[-1:]

    def _pins_named(self, pattern: re.Pattern[str]) -> list[int]:
        return [pin for pin, name in enumerate(self.pin_names) if pattern.fullmatch(name)]


def ideal_opamps(deck: Deck) -> list[Subcircuit]:
    """Return the board's voltage-controlled sources whose gain is that of an op-amp without feedback."""
    sources = (each for each in deck.elements.values() if each.kind == "e" and deck.is_on_board(each))
    return [Subcircuit.of_source(each) for each in sources if abs(each.value or 0) >= _LEAST_OPEN_LOOP_GAIN]


def part_instances(deck: Deck) -> list[str]:
    """Return the instances that are parts of the board. The board itself, and what holds it, are not among them."""
    holders = {
        ".".join(path[:end]) for name in deck.board for path in [name.split(".")] for end in range(len(path) + 1)
    }
    places = {"", *deck.board}
    return [
        name
        for name in instance_names(deck)
        if name.lower() not in holders and name.lower().rpartition(".")[0] in places
    ]


def with_marked_pins(instances: Instances) -> Instances:
    """Return the netlist with each pin of each instance on a node of its own, which a resistor joins to its net.

    A flat deck does not show which pin an element is on where two pins share a net, or where a pin is grounded. The
    flat deck of this netlist does.
    """
    statements = []
    for index, statement in enumerate(instances.statements):
        if statement.keyword[0] != "x":
            statements.append(statement)
            continue
        name, *nets, _ = positional_words(statement)
        marks = [f"{_MARK}{index}_{pin}" for pin in range(len(nets))]
        statements.append(replace(statement, text=" ".join([name, *marks, *statement.words[1 + len(nets) :]])))
        statements += [
            replace(statement, text=f"r{mark} {mark} {net} 1") for mark, net in zip(marks, nets, strict=True)
        ]
    return Instances(tuple(statements))


def read_subcircuits(deck: Deck, instances: Instances, marked: Deck) -> list[Subcircuit]:
    """Return the deck's `part_instances`. `marked` is the flat deck of the netlist that `with_marked_pins` gave."""
    outwards: dict[str, str] = {}
    marks: dict[str, list[str]] = {}
    calls: dict[str, int] = {}
    for element in marked.elements.values():
        if match := _MARKER.fullmatch(element.name.lower()):
            name = (match[1] or "") + instances.statements[int(match[2])].keyword
            outwards[element.nodes[0]], calls[name] = element.nodes[1], int(match[2])
            marks.setdefault(name, []).append(element.nodes[0])

    def chain(node: str) -> Iterator[str]:
        yield node
        while node in outwards:
            yield (node := outwards[node])

    inside: dict[str, list[Element]] = {name: [] for name in part_instances(deck) if name.lower() in marks}
    for element in deck.elements.values():
        steps = element.name.split(".")
        for end in range(1, len(steps)):
            inside.get(".".join(steps[:end]), []).append(element)
    found = []
    for name, elements in inside.items():
        pins: dict[str, list[tuple[str, int]]] = {mark: [] for mark in marks[name.lower()]}
        for key, position, word in _words(elements, marked):
            for mark in pins.keys() & chain(word):
                pins[mark].append((key, position))
        leads = tuple(Lead([*chain(mark)][-1], tuple(places)) for mark, places in pins.items())
        names = _pin_names(instances, calls[name.lower()], len(leads))
        found.append(Subcircuit(name, names, leads, tuple(each.key for each in elements)))
    return found


def _words(elements: Iterable[Element], marked: Deck) -> Iterator[tuple[str, int, str]]:
    """Yield the key, the position and the text of each word that these elements have in the marked deck."""
    for element in elements:
        if twin := marked.elements.get(element.key):
            words = twin.words if len(twin.words) == len(element.words) else twin.nodes
            yield from ((element.key, position, word) for position, word in enumerate(words))


def _pin_names(instances: Instances, call: int, count: int) -> tuple[str, ...]:
    """Return the names of the pins of the instance whose statement has this index, or else their numbers."""
    wanted = [".subckt", positional_words(instances.statements[call])[-1].lower()]
    header: Sequence[str] = next((positional_words(s) for s in instances.statements if s.lowered[:2] == wanted), ())
    names = tuple(name.lower() for name in header[2:])
    return names if len(set(names)) == len(names) == count else tuple(str(pin + 1) for pin in range(count))
