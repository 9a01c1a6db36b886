"""Finding the faults that one rule of a circuit file stands for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from analogdx.circuit.deck import Element
from analogdx.circuit.faults.bridges import bridges_among, bridges_of_pins
from analogdx.circuit.faults.change import Change, net_pair
from analogdx.circuit.faults.fault import Fault
from analogdx.circuit.faults.kinds import DEFAULT_KINDS, WIRING_CHANGES, Kind
from analogdx.circuit.faults.rail_faults import sagging
from analogdx.circuit.faults.rules import FaultRule
from analogdx.circuit.faults.subcircuit_faults import dead, open_pins, stuck_outputs
from analogdx.circuit.faults.value_changes import Drift, ScaleValue, SetValue
from analogdx.circuit.faults.wiring_changes import OpenLead, Shunt
from analogdx.circuit.leads import Lead
from analogdx.circuit.netlist.dialects import to_ascii
from analogdx.circuit.netlist.instances import Instances
from analogdx.circuit.parameters import Parameter, find_parameter
from analogdx.circuit.parts_list import PartsList, wiper_of
from analogdx.circuit.rails import level_of
from analogdx.circuit.selection import stands_for_several
from analogdx.circuit.subcircuits import UNCONNECTED
from analogdx.circuit.tolerances import Variation
from analogdx.errors import AnalogdxError, located

_VALUE_KINDS = ("high", "low", "decade")
_POSSIBLE_PARTS = {
    "open": "a passive part, a diode, a transistor or a subcircuit",
    "reversed": "a capacitor or a diode",
    "bridge": "a part of the board with pins on two nets",
    "dead": "a subcircuit",
    "stuck": "a subcircuit with an output, which the key 'outputs' can name,",
    "sagging": "a rail with a plain DC value, or the mains,",
}


@dataclass(frozen=True)
class RuleExpander:
    """Finds the faults that a rule stands for in one circuit."""

    parts: PartsList
    instances: Instances
    variations: Mapping[str, Variation]
    """The healthy range of each parameter, at whose edges the faults `high`, `low` and `sagging` begin."""
    source_key: str | None
    """The key of the stimulus."""

    def expand(self, rule: FaultRule) -> list[Fault]:
        """Return the faults of a rule that names parts or lists neighbours, with their weights."""
        if not isinstance(rule.neighbours, str) and rule.neighbours:
            with located("neighbours"):
                found = [fault for nets in rule.neighbours for fault in self._bridges(nets, rule)]
            return [replace(fault, weight=rule.weight) for fault in found]
        with located("exclude"):
            excluded = set(self._names(rule.exclude))
        with located("weights"):
            weights = {name: weight for entry, weight in rule.weights.items() for name in self._names([entry])}
        faults = []
        with located("parts"):
            for entry in rule.parts:
                strict = rule.names_faults and not stands_for_several(entry)
                for name in self._names([entry]):
                    if name in self.parts.loads:
                        raise AnalogdxError(f"{name} is listed under 'loads', so it is not a part of the board")
                    if name not in excluded:
                        weight = rule.weight * weights.get(name, 1)
                        faults += [replace(fault, weight=weight) for fault in self._faults_of(name, rule, strict)]
        return faults

    def _bridges(self, names: Sequence[str], rule: FaultRule) -> list[Fault]:
        nets = [self.parts.deck.node(name) for name in names]
        if len(set(nets)) < len(nets):
            raise AnalogdxError(f"[{', '.join(names)}] names a net twice")
        return bridges_among(nets, rule.ohms_for("bridge"))

    def _element(self, name: str) -> Element | None:
        return self.parts.deck.by_name.get(to_ascii(name).lower())

    def _parameter(self, name: str) -> Parameter:
        return find_parameter(name, self.parts.deck, self.instances)

    def _healthy(self, parameter: Parameter) -> Variation:
        return self.variations.get(parameter.name) or Variation.around(parameter)

    def _names(self, entries: Sequence[str]) -> Iterator[str]:
        """Yield the parts and parameters that these names, patterns and groups stand for, spelt as in the netlist."""
        for name in (name for entry in entries for name in self.parts.select(entry)):
            yield (self._element(name) or self.parts.subcircuit(name) or self._parameter(name)).name

    def _faults_of(self, name: str, rule: FaultRule, strict: bool) -> Iterator[Fault]:
        """Yield the rule's faults of one part. One that the part cannot have is an error if `strict`, else left out."""
        part, is_subcircuit = self._element(name), name in self.parts.subcircuits
        kinds = (
            rule.kind
            if rule.names_faults
            else DEFAULT_KINDS
            if part or not is_subcircuit
            else ("dead", "stuck", "open")
        )
        asks_for_values = rule.deviation or rule.between or rule.value or not set(kinds).isdisjoint(_VALUE_KINDS)
        has_value = bool(part.value and not part.waveform) if part else not is_subcircuit
        if asks_for_values and (strict or has_value):
            yield from self._value_faults(self._parameter(name), rule, kinds)
        for kind in (kind for kind in kinds if kind not in _VALUE_KINDS):
            # An ideal op-amp that is one controlled source has only a value, unless a rule names its faults.
            found = self._of_subcircuit(name, kind, rule) if is_subcircuit and (rule.kind or not part) else None
            if part and found is None:
                found = self._of_element(part, kind, rule)
            if strict and found == [] and part and len(set(part.nodes)) == 1:
                raise AnalogdxError(f"every pin of {name} is on one node, so its {kind} would change nothing")
            if strict and found is None:
                wiring = (each.possible_parts for each in WIRING_CHANGES if each.rule_word() == kind)
                possible = _POSSIBLE_PARTS.get(kind) or next(wiring)
                does = kind if kind in ("open", "short", "leak", "bridge") else f"be {kind}"
                raise AnalogdxError(f"only {possible} can {does}, and {name} is not one of these")
            yield from found or ()

    def _value_faults(self, parameter: Parameter, rule: FaultRule, kinds: Sequence[Kind]) -> Iterator[Fault]:
        changes: list[Change] = [
            (ScaleValue if rule.keep_tolerance else SetValue).by_deviation(parameter, each) for each in rule.deviation
        ]
        changes += [SetValue.between(parameter, rule.between)] if rule.between else []
        changes += [SetValue.at(parameter, value) for value in rule.value]
        changes += [Drift.beyond(self._healthy(parameter), kind) for kind in kinds if kind == "high" or kind == "low"]
        yield from map(Fault.of, changes)
        # A wrong potentiometer is wrong in both halves. Its faults are listed with the first.
        halves = self.parts.potentiometers.get(parameter.name, (parameter.name,))
        for factor in (10.0, 0.1) if "decade" in kinds and parameter.name == halves[0] else ():
            label = f"{'+'.join(halves)} x{factor:g}"
            scaled = (ScaleValue.by_deviation(self._parameter(name), factor - 1) for name in halves)
            yield Fault(label, tuple(replace(change, label=label) for change in scaled))

    def _of_subcircuit(self, name: str, kind: Kind, rule: FaultRule) -> list[Fault] | None:
        """Return a subcircuit's faults of one kind, or None if it cannot have that kind."""
        part = self.parts.subcircuits[name]
        match kind:
            case "dead":
                return [dead(part)]
            case "stuck":
                return list(stuck_outputs(part, self.parts, rule.outputs)) or None
            case "open":
                return list(open_pins(part, rule.ohms_for(kind)))
            case "bridge":
                return bridges_of_pins([net for net in part.nets if not net.endswith(UNCONNECTED)], rule.ohms_for(kind))
        return None

    def _of_element(self, part: Element, kind: Kind, rule: FaultRule) -> list[Fault] | None:
        """Return an element's faults of one kind, or None if it cannot have that kind."""
        deck, ohms, halves = self.parts.deck, rule.ohms_for(kind), self.parts.potentiometers.get(part.name)
        if kind == "bridge":
            nets = [net for name in halves or [part.name] for net in self.parts.pins.get(name, ())]
            return ([] if halves and part.name != halves[0] else bridges_of_pins(nets, ohms)) if nets else None
        if kind == "sagging":
            level = level_of(part, self.source_key) if part in self.parts.rails else None
            return [Fault.of(sagging(part, self._healthy(level)))] if level else None
        for wiring in (each for each in WIRING_CHANGES if each.rule_word() == kind):
            if wiring.can_affect(part) if rule.kind else wiring.is_default_for(part):
                faults = [self._with_nets(fault, part) for fault in wiring.faults_of(part, ohms)]
                if kind == "open" and halves and part.name == halves[0]:
                    wiper = wiper_of(deck, *map(deck.part, halves))
                    assert wiper
                    faults.append(Fault.of(OpenLead.of(f"{'+'.join(halves)} wiper open", part.name, wiper, (), ohms)))
                return faults
        return None

    def _with_nets(self, fault: Fault, part: Element) -> Fault:
        """Return a short or a leak with the nets that it joins, and any other fault as it is."""
        if not isinstance(change := fault.changes[0], Shunt):
            return fault
        nets = net_pair(*(Lead.of(self.parts.deck, part, pin).node for pin in change.pins))
        return replace(fault, changes=(replace(change, nets=nets),))
