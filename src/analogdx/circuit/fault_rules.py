"""The `faults` of a circuit file, as they are written."""

from typing import Literal, Self

from pydantic import Field, model_validator

from analogdx.errors import AnalogdxError
from analogdx.settings import OneOrMore, Percent, Positive, Quantity, Settings

Kind = Literal["high", "low", "open", "short", "leak"]


class FaultRule(Settings):
    parts: OneOrMore[str] = Field(default_factory=list)
    exclude: OneOrMore[str] = Field(default_factory=list)
    deviation: OneOrMore[Percent] = Field(default_factory=list)
    between: tuple[Percent, Percent] | None = None
    value: OneOrMore[Quantity] = Field(default_factory=list)
    kind: OneOrMore[Kind] = Field(default_factory=list)
    leak: tuple[Positive, Positive] = (1e3, 1e6)
    keep_tolerance: bool = False
    together: "tuple[FaultRule, FaultRule] | None" = None
    weight: Positive = 1.0
    weights: dict[str, Positive] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _describes_a_fault(self) -> Self:
        if self.together:
            if self.parts or self.exclude or self.weights or self.says_how:
                raise AnalogdxError("beside 'together' only 'weight' may stand; the rest goes in its two rules")
            return self
        if not self.parts:
            raise AnalogdxError("name the 'parts'")
        if min([0, *self.deviation, *(self.between or ())]) <= -1:
            raise AnalogdxError("a part cannot lose 100% or more; use the kind 'open' or 'short'")
        if 0 in self.deviation or (self.between and min(self.between) < 0 < max(self.between)):
            raise AnalogdxError("this includes the healthy value; give one rule for each side of it")
        if self.keep_tolerance and (self.between or self.kind or self.value or not self.deviation):
            raise AnalogdxError("'keep_tolerance' goes with 'deviation' only")
        return self

    @property
    def says_how(self) -> bool:
        """A rule that does not stands for every kind of fault that its parts can have."""
        return bool(self.deviation or self.between or self.value or self.kind)
