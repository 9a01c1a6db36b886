"""The faults of a subcircuit that is one part, such as an op-amp: it is dead, or its output is stuck at a rail."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from analogdx.circuit.deck import GROUND, Deck
from analogdx.circuit.faults.change import NOTHING_TO_DRAW, Change
from analogdx.circuit.faults.fault import Fault
from analogdx.circuit.faults.wiring_changes import NO_CONNECTION_OHMS, OpenLead
from analogdx.circuit.parameters import FaultResistor, FaultValue
from analogdx.circuit.parts_list import PartsList
from analogdx.circuit.pin_roles import guess_roles
from analogdx.circuit.subcircuits import UNCONNECTED, Subcircuit

_STUCK_OHMS = (1e3, 2.0)
# The rails that an op-amp may have on a board whose netlist shows none.
_UNSTATED_RAIL_VOLTS = (3.0, 18.0)
# This holds each net that a dead part leaves, in case nothing else does.
_HOLDING_OHMS = 1e10


@dataclass(frozen=True, kw_only=True)
class Dead(Change):
    """The part does nothing, and draws no current at any pin."""

    kind = "dead"
    distribution = "log"
    direction = "dead"
    is_catastrophic = True

    part: Subcircuit

    def apply(self, deck: Deck, value: float | None = None) -> Deck:
        """Return the deck without the part's elements. Every node that it leaves keeps a path to ground."""
        keys = set(self.part.keys)
        left = {node for key in keys & deck.elements.keys() for node in deck.elements[key].nodes}
        deck = replace(deck, elements={key: each for key, each in deck.elements.items() if key not in keys})
        # A probe may be on a node inside the part.
        probed = sorted(left.intersection(node for each in deck.elements.values() for node in each.nodes))
        for index, node in enumerate(dict.fromkeys(each for each in (*self.part.nets, *probed) if each != GROUND)):
            deck = deck.with_added(f"r.fault.{self.target.lower()}.held{index}", (node, GROUND), repr(_HOLDING_OHMS))
        return deck


@dataclass(frozen=True, kw_only=True)
class Stuck(Dead):
    """The part is dead, and a resistance ties its output, the one pin in `pins`, to a rail."""

    kind = "stuck"
    direction = "stuck"
    value_suffix = " to the rail"

    rail: str
    """The net of the rail."""

    def apply(self, deck: Deck, value: float | None = None) -> Deck:
        """Return the deck without the part, and with `value` ohms from its output's net to the rail."""
        nets = self.part.nets[self.pins[0]], self.rail
        return super().apply(deck).with_added(self.parameter.key, nets, self.value_text(value))


@dataclass(frozen=True, kw_only=True)
class UnstatedRail(Change):
    """The rail that an op-amp is stuck at, on a board whose netlist has no supply. Its voltage is drawn."""

    kind = "stuck_level"
    distribution = "log"
    direction = "stuck"
    quantity = "rail"

    rail: str
    """The node that it holds."""

    def apply(self, deck: Deck, value: float | None = None) -> Deck:
        """Return the deck with a source of `value` volts on the rail's node."""
        return deck.with_added(self.parameter.key, (self.rail, GROUND), self.value_text(value))


def dead(part: Subcircuit) -> Fault:
    """Return the fault in which the part does nothing."""
    return Fault.of(Dead(f"{part.name} dead", part.name, NOTHING_TO_DRAW, (1.0, 1.0), part=part))


def open_pins(part: Subcircuit, ohms: Sequence[float] = ()) -> Iterator[Fault]:
    """Yield an open at each pin that the subcircuit makes use of, such as `XU1 pin 3 open`."""
    for pin, (name, lead) in enumerate(zip(part.pin_names, part.leads, strict=True)):
        if lead.pins and not lead.node.endswith(UNCONNECTED):
            yield Fault.of(OpenLead.of(f"{part.name} pin {name} open", part.name, lead, (pin,), ohms))


def stuck_outputs(part: Subcircuit, parts: PartsList, outputs: Sequence[str] = ()) -> Iterator[Fault]:
    """Yield the faults `stuck high` and `stuck low` of each output. Without names for `outputs`, those are guessed."""
    roles = guess_roles(part, parts.deck, parts.rail_levels)
    pins, rails = [part.pin(name) for name in outputs] or roles.outputs, _rails_of(part, roles.supplies, parts)
    resistor = FaultResistor("stuck resistance", NO_CONNECTION_OHMS, "Ω", "r.fault.stuck")
    level, own_rail = FaultValue("stuck level", 0.0, "V", "v.fault.rail"), f"{part.keys[0]}.rail"
    for pin in pins:
        for side, sign, rail in zip(("high", "low"), (1, -1), rails or [own_rail] * 2, strict=True):
            label = f"{part.name}{f' pin {part.pin_names[pin]}' if len(pins) > 1 else ''} stuck {side}"
            changes: list[Change] = [Stuck(label, part.name, resistor, _STUCK_OHMS, (pin,), part=part, rail=rail)]
            if rail == own_rail:
                least, most = (sign * volts for volts in _UNSTATED_RAIL_VOLTS)
                changes.append(UnstatedRail(label, part.name, level, (least, most), rail=rail))
            if rail != part.nets[pin]:
                yield Fault(label, tuple(changes))


def _rails_of(part: Subcircuit, supply_pins: Sequence[int], parts: PartsList) -> list[str]:
    """Return the highest and the lowest net that power the part, or an empty list if the netlist shows none.

    A part without supply pins is taken to run from the board's outermost rails.
    """
    levels = {GROUND: 0.0, **parts.rail_levels}
    nets = list(dict.fromkeys(part.nets[pin] for pin in supply_pins)) or list(levels)
    nets = nets if len(nets) > 1 else list(dict.fromkeys([*nets, GROUND]))
    # Behind a filter or a regulator the voltage is not known, so the pins' own order stands.
    if all(net in levels for net in nets):
        nets.sort(key=lambda net: -levels[net])
    return [nets[0], nets[-1]] if len(nets) > 1 else []
