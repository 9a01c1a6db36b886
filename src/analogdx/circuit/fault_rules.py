"""The `faults` of a circuit file, and the classes that they stand for."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from analogdx.circuit.deck import Deck, Element
from analogdx.circuit.draws import Tolerances
from analogdx.circuit.faults import HEALTHY, Change, Fault
from analogdx.errors import AnalogdxError, located
from analogdx.quantities import format_deviation
from analogdx.settings import OneOrMore, Percent, Settings

WIDEST_DRIFT = 10.0


class FaultRule(Settings):
    parts: Annotated[OneOrMore[str], Field(min_length=1)]
    deviation: OneOrMore[Percent] = Field(default_factory=list)
    between: tuple[Percent, Percent] | None = None
    kind: OneOrMore[Literal["open", "short", "high", "low"]] = Field(default_factory=list)
    keep_tolerance: bool = False

    @model_validator(mode="after")
    def _describes_a_fault(self) -> Self:
        if not (self.deviation or self.between or self.kind):
            raise AnalogdxError("say what goes wrong, with 'deviation', 'between' or 'kind'")
        if min([0, *self.deviation, *(self.between or ())]) <= -1:
            raise AnalogdxError("a part cannot lose 100% or more; use the kind 'open' or 'short'")
        if 0 in self.deviation or (self.between and min(self.between) < 0 < max(self.between)):
            raise AnalogdxError("this includes the healthy value; give one rule for each side of it")
        if self.keep_tolerance and (self.between or self.kind):
            raise AnalogdxError("'keep_tolerance' goes with 'deviation' only")
        return self


def list_faults(rules: Sequence[FaultRule] | None, deck: Deck, tolerances: Tolerances) -> list[Fault]:
    """Every class of the campaign, the healthy one first."""
    if rules is None:
        rules = [FaultRule(parts=[part.name for part in deck.passives], kind=["high", "low", "open", "short"])]
    spreads = tolerances.by_part(deck)
    faults = {HEALTHY.label: HEALTHY}
    for index, rule in enumerate(rules):
        with located(f"faults[{index}].parts"):
            for part in map(deck.valued_part, rule.parts):
                for fault in _expand(rule, part, spreads.get(part.name, 0)):
                    if faults.setdefault(fault.label, fault) is not fault:
                        raise AnalogdxError(f"the fault {fault.label} is listed twice")
    return list(faults.values())


def _expand(rule: FaultRule, part: Element, tolerance: float) -> Iterator[Fault]:
    for deviation in rule.deviation:
        change = Change(part.name, "scale" if rule.keep_tolerance else "set", (1 + deviation, 1 + deviation))
        yield Fault(part.name + format_deviation(deviation), (change,))
    if rule.between:
        near, far = sorted(rule.between, key=abs)
        change = Change(part.name, "set", (1 + near, 1 + far))
        yield Fault(f"{part.name}{format_deviation(near)}..{format_deviation(far)}", (change,))
    for kind in rule.kind:
        if kind == "high":
            change = Change(part.name, "log_range", (1 + tolerance, WIDEST_DRIFT))
        elif kind == "low":
            change = Change(part.name, "log_range", (1 - tolerance, 1 / WIDEST_DRIFT))
        else:
            change = Change(part.name, kind)
        yield Fault(f"{part.name} {kind}", (change,))
