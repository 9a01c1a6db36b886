"""Putting the faults of a circuit file's rules together into the list of classes, and the list of rare faults."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product

from analogdx.circuit.deck import GROUND
from analogdx.circuit.faults.bridges import Bridge, OtherBridges
from analogdx.circuit.faults.change import Change
from analogdx.circuit.faults.expansion import RuleExpander
from analogdx.circuit.faults.fault import HEALTHY, Fault
from analogdx.circuit.faults.rules import OTHERS, FaultRule
from analogdx.circuit.faults.wiring_changes import Short
from analogdx.circuit.parts_list import PartsList
from analogdx.errors import AnalogdxError, located

MAX_CLASSES = 10_000
# Rare faults are not classes. This only keeps a rule for all double faults of a large board from filling the memory.
_MOST_RARE_PAIRS = 1_000_000


@dataclass(frozen=True)
class FaultList:
    """The faults that a circuit file lists."""

    classes: list[Fault]
    """The classes of a campaign, the healthy one first."""
    named_rare: list[Fault]
    """The rare faults, but for `rare_bridges`."""
    rare_bridges: OtherBridges
    """The rare bridges of `neighbours: others`, whose number grows with the square of the board's size."""

    @cached_property
    def rare(self) -> list[Fault]:
        """All the rare faults."""
        return [*self.named_rare, *self.rare_bridges]

    @property
    def rare_count(self) -> int:
        """The number of rare faults, which is known without making them."""
        return len(self.named_rare) + len(self.rare_bridges)

    @property
    def with_every_parameter(self) -> list[Fault]:
        """The classes, and enough of the rare faults that each one's parameter is among theirs."""
        return [*self.classes, *self.named_rare, *islice(self.rare_bridges, 1)]


def list_faults(rules: Sequence[FaultRule] | None, expander: RuleExpander) -> FaultList:
    """Return the faults of the rules. With `rules` as None, every part of the board gets its default faults."""
    faults: dict[str, Fault] = {}
    common: set[str] = set()
    others: FaultRule | None = None
    for index, rule in enumerate([FaultRule(parts=["all"])] if rules is None else rules):
        with located(f"faults[{index}]"):
            if rule.neighbours == OTHERS:
                if others:
                    raise AnalogdxError(f"only one rule may have 'neighbours: {OTHERS}'")
                others = rule
                continue
            found = _expand(rule, expander, _MOST_RARE_PAIRS if rule.rare else MAX_CLASSES)
            if rules and not found:
                raise AnalogdxError("this rule covers no fault that the parts of this circuit can have")
            for fault in found:
                _add(fault, faults)
            common.update(() if rule.rare else (fault.label for fault in found))
            _check_count(len(common) + 1, MAX_CLASSES)
    _merge_bridges_into_shorts(faults)
    listed = [fault.with_distinct_resistors() for fault in faults.values()]
    classes = [HEALTHY, *(fault for fault in listed if fault.label in common)]
    rare = [fault for fault in listed if fault.label not in common]
    bridges = _other_bridges(others, listed, expander.parts) if others else OtherBridges()
    if others and not others.rare:
        with located("faults"):
            _check_count(len(classes) + len(bridges), MAX_CLASSES)
        return FaultList([*classes, *bridges], rare, OtherBridges())
    return FaultList(classes, rare, bridges)


def _expand(rule: FaultRule, expander: RuleExpander, limit: int) -> list[Fault]:
    """Return a rule's faults. Of two rules `together`, each pair comes once, unless both faults are in one part."""
    if not rule.together:
        return expander.expand(rule)
    pairs: dict[frozenset[Change], Fault] = {}
    for first, second in product(*(_expand(each, expander, limit) for each in rule.together)):
        if {each.target for each in first.changes}.isdisjoint(each.target for each in second.changes):
            changes = (*first.changes, *second.changes)
            fault = Fault(f"{first.label} & {second.label}", changes, rule.weight * first.weight * second.weight)
            pairs.setdefault(frozenset(changes), fault)
            _check_count(len(pairs), limit)
    return list(pairs.values())


def _add(fault: Fault, faults: dict[str, Fault]) -> None:
    """Add a fault by its label. Two nets may be near each other in several places, so a bridge's weights add up."""
    if known := faults.get(fault.label):
        if not _nets_of(fault, Bridge):
            raise AnalogdxError(f"the fault {fault.label} is listed twice")
        fault = replace(known, weight=known.weight + fault.weight)
    faults[fault.label] = fault


def _merge_bridges_into_shorts(faults: dict[str, Fault]) -> None:
    """Remove each bridge between nets that listed shorts join, and share its weight among those."""
    shorts: dict[tuple[str, ...], list[str]] = {}
    for fault in faults.values():
        if nets := _nets_of(fault, Short):
            shorts.setdefault(nets, []).append(fault.label)
    for bridge in list(faults.values()):
        if labels := shorts.get(_nets_of(bridge, Bridge)):
            del faults[bridge.label]
            for label in labels:
                faults[label] = replace(faults[label], weight=faults[label].weight + bridge.weight / len(labels))


def _other_bridges(rule: FaultRule, listed: Sequence[Fault], parts: PartsList) -> OtherBridges:
    """Return the bridges between those nets of the parts' pins that no listed short or bridge joins."""
    on_pins = {net for nets in parts.pins.values() for net in nets}
    nets = (*(net for net in parts.nets if net in on_pins), GROUND)
    joined, known = {_nets_of(fault, Short) or _nets_of(fault, Bridge) for fault in listed}, set(nets)
    taken = frozenset(pair for pair in joined if len(known.intersection(pair)) == 2)
    bridges = OtherBridges(nets, taken, tuple(rule.ohms_for("bridge")), rule.weight)
    if rule.share and bridges and listed:
        total = math.fsum(fault.weight for fault in listed) * rule.share / (1 - rule.share)
        return replace(bridges, weight=total / len(bridges))
    return bridges


def _nets_of(fault: Fault, kind: type[Change]) -> tuple[str, ...]:
    """Return the nets that a single fault of this kind joins, and none for any other fault."""
    return fault.changes[0].nets if len(fault.changes) == 1 and isinstance(fault.changes[0], kind) else ()


def _check_count(classes: int, limit: int) -> None:
    if classes > limit:
        raise AnalogdxError(f"the rules give {classes:,} classes, which is past the limit of {limit:,}")
