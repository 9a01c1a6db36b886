"""The classes that a circuit file's fault rules stand for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import get_args

from analogdx.circuit.deck import PASSIVE_UNITS, Deck, Element
from analogdx.circuit.faults.fault import HEALTHY, Change, Fault, Rewiring
from analogdx.circuit.faults.rules import FaultRule, Kind
from analogdx.circuit.netlist.dialects import to_ascii
from analogdx.circuit.netlist.instances import Instances
from analogdx.circuit.parameters import Parameter, find_parameter
from analogdx.circuit.selection import PIN_NAMES, select, stands_for_several
from analogdx.circuit.tolerances import Variation
from analogdx.errors import AnalogdxError, located
from analogdx.quantities import format_deviation, format_spice

WIDEST_DRIFT = 10.0
MAX_CLASSES = 10_000


def list_faults(
    rules: Sequence[FaultRule] | None, deck: Deck, instances: Instances, variations: Mapping[str, Variation]
) -> list[Fault]:
    """Every class of the campaign, the healthy one first."""
    board, faults = _Board(deck, instances, variations), {HEALTHY.label: HEALTHY}
    for index, rule in enumerate([FaultRule(parts=["all"])] if rules is None else rules):
        with located(f"faults[{index}]"):
            found = board.expand(rule)
            if rules and not found:
                raise AnalogdxError("this rule covers no fault")
            for fault in found:
                if faults.setdefault(fault.label, fault) is not fault:
                    raise AnalogdxError(f"the fault {fault.label} is listed twice")
            _check_count(len(faults))
    return [fault.with_distinct_resistors() for fault in faults.values()]


def _check_count(classes: int) -> None:
    if classes > MAX_CLASSES:
        raise AnalogdxError(f"this makes {classes:,} classes, past the limit of {MAX_CLASSES:,}")


@dataclass(frozen=True)
class _Board:
    deck: Deck
    instances: Instances
    variations: Mapping[str, Variation]

    def expand(self, rule: FaultRule) -> list[Fault]:
        if rule.together:
            return _pairs(self.expand(rule.together[0]), self.expand(rule.together[1]), rule.weight)
        with located("exclude"):
            excluded = {self._spelt(name) for name in select(rule.exclude, self.deck)}
        with located("weights"):
            weights = {self._spelt(n): weight for key, weight in rule.weights.items() for n in select([key], self.deck)}
        faults = []
        with located("parts"):
            for entry in rule.parts:
                for name in (each for each in map(self._spelt, select([entry], self.deck)) if each not in excluded):
                    weight = rule.weight * weights.get(name, 1)
                    found = self._faults_of(name, rule, strict=not stands_for_several(entry))
                    faults += [replace(fault, weight=weight) for fault in found]
        return faults

    def _element(self, name: str) -> Element | None:
        return self.deck.by_name.get(to_ascii(name).lower())

    def _spelt(self, name: str) -> str:
        return (self._element(name) or find_parameter(name, self.deck, self.instances)).name

    def _faults_of(self, name: str, rule: FaultRule, strict: bool) -> Iterator[Fault]:
        """A group or pattern passes over what does not apply to a part, where a name is `strict`."""
        part, kinds = self._element(name), rule.kind if rule.says_how else list(get_args(Kind))
        strict = strict and rule.says_how
        drifts = [kind for kind in kinds if kind in ("high", "low")]
        asks_for_values = rule.deviation or rule.between or rule.value or drifts
        if asks_for_values and (strict or not part or (part.value and not part.waveform)):
            yield from self._drifts(find_parameter(name, self.deck, self.instances), rule, drifts)
        for kind in (each for each in kinds if each != "high" and each != "low"):
            if part and (part.kind in PIN_NAMES or (part.kind in PASSIVE_UNITS and (kind != "leak" or rule.kind))):
                if strict and len(set(part.nodes)) == 1:
                    raise AnalogdxError(f"every pin of {name} is on one node, so its {kind} would change nothing")
                yield from _rewirings(part, kind, tuple(getattr(rule, kind) or ()))
            elif strict:
                raise AnalogdxError(f"only a passive part, a diode or a transistor can {kind}, and {name} is none")

    def _drifts(self, parameter: Parameter, rule: FaultRule, kinds: list[Kind]) -> Iterator[Fault]:
        name, nominal = parameter.name, parameter.nominal
        if not nominal and (rule.deviation or rule.between or kinds):
            raise AnalogdxError(f"{name} is 0, so give its faulty 'value' and no deviation")
        for deviation in rule.deviation:
            value = nominal * (1 + deviation)
            change = Change(name, "scale" if rule.keep_tolerance else "set", parameter, (value, value))
            yield Fault(name + format_deviation(deviation), (change,))
        if rule.between:
            near, far = sorted(rule.between, key=abs)
            change = Change(name, "set", parameter, (nominal * (1 + near), nominal * (1 + far)))
            yield Fault(f"{name}{format_deviation(near)}..{format_deviation(far)}", (change,))
        for value in rule.value:
            if value == nominal or (value <= 0 < nominal and parameter.unit in PASSIVE_UNITS.values()):
                raise AnalogdxError(f"{name} needs a value other than its own, and above 0")
            yield Fault(f"{name}={format_spice(value)}", (Change(name, "set", parameter, (value, value)),))
        healthy = self.variations.get(name) or Variation.around(parameter)
        for kind in kinds:
            ends = (healthy.high, nominal * WIDEST_DRIFT) if kind == "high" else (healthy.low, nominal / WIDEST_DRIFT)
            yield Fault(f"{name} {kind}", (Change(name, "log_range", parameter, ends),))


def _rewirings(part: Element, kind: Rewiring, ohms: tuple[float, ...]) -> Iterator[Fault]:
    """A transistor can open at each pin, and short or leak between each two."""
    letters = PIN_NAMES.get(part.kind, "12")
    choices = list(combinations(range(len(letters)), 1 if kind == "open" else 2))
    for pins in choices if len(letters) > 2 else choices[:1]:
        if len({part.nodes[pin] for pin in pins}) < len(pins) or len(set(part.nodes)) == 1:
            continue  # these pins are wired together already
        where = f" {'-'.join(sorted(letters[pin] for pin in pins))}" if len(letters) > 2 else ""
        label = f"{part.name}{where} {kind}"
        yield Fault(label, (Change.rewiring(label, part, kind, pins, ohms),))


def _pairs(firsts: list[Fault], seconds: list[Fault], weight: float) -> list[Fault]:
    """Each fault of one list with each of the other, once, unless both are in one part."""
    pairs: dict[frozenset[Change], Fault] = {}
    for first, second in product(firsts, seconds):
        changes = (*first.changes, *second.changes)
        if len({change.target for change in changes}) == len(changes):
            fault = Fault(f"{first.label} & {second.label}", changes, weight * first.weight * second.weight)
            pairs.setdefault(frozenset(changes), fault)
            _check_count(len(pairs))
    return list(pairs.values())
