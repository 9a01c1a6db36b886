"""Expanding a circuit file's fault rules into the list of classes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import get_args

from analogdx.circuit.deck import Deck, Element
from analogdx.circuit.faults.change import Change
from analogdx.circuit.faults.fault import HEALTHY, Fault
from analogdx.circuit.faults.kinds import WIRING_CHANGES, Kind
from analogdx.circuit.faults.rules import FaultRule
from analogdx.circuit.faults.value_changes import Drift, ScaleValue, SetValue
from analogdx.circuit.netlist.dialects import to_ascii
from analogdx.circuit.netlist.instances import Instances
from analogdx.circuit.parameters import Parameter, find_parameter
from analogdx.circuit.selection import select, stands_for_several
from analogdx.circuit.tolerances import Variation
from analogdx.errors import AnalogdxError, located

MAX_CLASSES = 10_000


def list_faults(
    rules: Sequence[FaultRule] | None, deck: Deck, instances: Instances, variations: Mapping[str, Variation]
) -> list[Fault]:
    """Return every class of the campaign, the healthy one first.

    With `rules` as None, every part of the board gets its default faults. `variations` gives the healthy range of each
    parameter, at whose edges the faults `high` and `low` begin.
    """
    expander = _RuleExpander(deck, instances, variations)
    faults = {HEALTHY.label: HEALTHY}
    for index, rule in enumerate([FaultRule(parts=["all"])] if rules is None else rules):
        with located(f"faults[{index}]"):
            found = expander.expand(rule)
            if rules and not found:
                raise AnalogdxError("this rule covers no fault that the parts of this circuit can have")
            for fault in found:
                if faults.setdefault(fault.label, fault) is not fault:
                    raise AnalogdxError(f"the fault {fault.label} is listed twice")
            _check_count(len(faults))
    return [fault.with_distinct_resistors() for fault in faults.values()]


def _check_count(classes: int) -> None:
    if classes > MAX_CLASSES:
        raise AnalogdxError(f"the rules give {classes:,} classes, which is past the limit of {MAX_CLASSES:,}")


@dataclass(frozen=True)
class _RuleExpander:
    """Finds the faults that a rule stands for in one circuit."""

    deck: Deck
    instances: Instances
    variations: Mapping[str, Variation]

    def expand(self, rule: FaultRule) -> list[Fault]:
        if rule.together:
            return _pairs(self.expand(rule.together[0]), self.expand(rule.together[1]), rule.weight)
        with located("exclude"):
            excluded = set(self._names(rule.exclude))
        with located("weights"):
            weights = {name: weight for entry, weight in rule.weights.items() for name in self._names([entry])}
        faults = []
        with located("parts"):
            for entry in rule.parts:
                strict = rule.names_faults and not stands_for_several(entry)
                for name in self._names([entry]):
                    if name not in excluded:
                        weight = rule.weight * weights.get(name, 1)
                        faults += [replace(fault, weight=weight) for fault in self._faults_of(name, rule, strict)]
        return faults

    def _element(self, name: str) -> Element | None:
        return self.deck.by_name.get(to_ascii(name).lower())

    def _names(self, entries: Sequence[str]) -> Iterator[str]:
        """Yield the parts and parameters that these names, patterns and groups stand for, spelt as in the netlist."""
        for name in select(entries, self.deck):
            yield (self._element(name) or find_parameter(name, self.deck, self.instances)).name

    def _faults_of(self, name: str, rule: FaultRule, strict: bool) -> Iterator[Fault]:
        """Yield the rule's faults of one part. One that the part cannot have is an error if `strict`, else left out."""
        part = self._element(name)
        kinds: Sequence[Kind] = rule.kind if rule.names_faults else get_args(Kind)
        asks_for_values = rule.deviation or rule.between or rule.value or "high" in kinds or "low" in kinds
        if asks_for_values and (strict or not part or (part.value and not part.waveform)):
            parameter = find_parameter(name, self.deck, self.instances)
            yield from map(Fault.of, self._value_changes(parameter, rule, kinds))
        for wiring in (WIRING_CHANGES[kind] for kind in kinds if kind in WIRING_CHANGES):
            if part and (wiring.can_affect(part) if rule.kind else wiring.is_default_for(part)):
                if strict and len(set(part.nodes)) == 1:
                    raise AnalogdxError(
                        f"every pin of {name} is on one node, so its {wiring.kind} would change nothing"
                    )
                yield from wiring.faults_of(part, rule.ohms_for(wiring.kind))
            elif strict:
                raise AnalogdxError(f"only {wiring.possible_parts} can {wiring.kind}, and {name} is not one of these")

    def _value_changes(self, parameter: Parameter, rule: FaultRule, kinds: Sequence[Kind]) -> Iterator[Change]:
        for deviation in rule.deviation:
            yield (ScaleValue if rule.keep_tolerance else SetValue).by_deviation(parameter, deviation)
        if rule.between:
            yield SetValue.between(parameter, rule.between)
        for value in rule.value:
            yield SetValue.at(parameter, value)
        healthy = self.variations.get(parameter.name) or Variation.around(parameter)
        for kind in kinds:
            if kind == "high" or kind == "low":
                yield Drift.beyond(healthy, kind)


def _pairs(firsts: list[Fault], seconds: list[Fault], weight: float) -> list[Fault]:
    """Return each fault of one list combined with each of the other, once, unless both are in the same part."""
    pairs: dict[frozenset[Change], Fault] = {}
    for first, second in product(firsts, seconds):
        if {each.target for each in first.changes}.isdisjoint(each.target for each in second.changes):
            changes = (*first.changes, *second.changes)
            fault = Fault(f"{first.label} & {second.label}", changes, weight * first.weight * second.weight)
            pairs.setdefault(frozenset(changes), fault)
            _check_count(len(pairs))
    return list(pairs.values())
