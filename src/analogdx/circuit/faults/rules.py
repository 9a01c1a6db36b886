"""The `faults` of a circuit file, as they are written."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from analogdx.circuit.faults.kinds import Kind
from analogdx.circuit.faults.wiring_changes import LEAK_OHMS
from analogdx.errors import AnalogdxError
from analogdx.settings import OneOrMore, Percent, Positive, Quantity, Settings

Ohms = Annotated[OneOrMore[Positive], Field(min_length=1, max_length=2)]


class FaultRule(Settings):
    parts: OneOrMore[str] = Field(default_factory=list)
    """Names, patterns or groups: see docs/circuits.md."""
    exclude: OneOrMore[str] = Field(default_factory=list)
    """The same, to leave out."""
    deviation: OneOrMore[Percent] = Field(default_factory=list)
    """Fixed shares of the nominal value: `R1+50%`."""
    between: tuple[Percent, Percent] | None = None
    """Uniform between two deviations: `R1+5%..+50%`."""
    value: OneOrMore[Quantity] = Field(default_factory=list)
    """Explicit values: `R1=22k`."""
    kind: OneOrMore[Kind] = Field(default_factory=list)
    """See docs/circuits.md: `R1 high`, `Q1 B-E short`."""
    open: Ohms | None = None
    """An open's resistance: one value, or the ends of a log-uniform range. By default `[10meg, 1g]`."""
    short: Ohms | None = None
    """The same for a short. By default `[10m, 10]`. Both defaults keep a factor of 100 from a resistor's value."""
    leak: Ohms = Field(default_factory=lambda: list(LEAK_OHMS))
    """The same for a leak."""
    keep_tolerance: bool = False
    """A `deviation` scales the drawn value, and not the nominal one."""
    together: "tuple[FaultRule, FaultRule] | None" = None
    """Two rules: each fault of one with each of the other."""
    weight: Positive = 1.0
    """How likely each fault is, beside the others."""
    weights: dict[str, Positive] = Field(default_factory=dict)
    """A further factor for some parts or groups."""

    @model_validator(mode="after")
    def _describes_a_fault(self) -> Self:
        if self.together:
            if self.parts or self.exclude or self.weights or self.names_faults or self.open or self.short:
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
        for kind in ("open", "short"):
            if getattr(self, kind) and self.names_faults and kind not in self.kind:
                raise AnalogdxError(f"'{kind}' sets the resistance of the kind '{kind}', so add that to 'kind'")
        return self

    @property
    def names_faults(self) -> bool:
        """Whether the rule says which faults it means. If not, it stands for the default faults of its parts."""
        return bool(self.deviation or self.between or self.value or self.kind)

    def ohms_for(self, kind: str) -> list[float]:
        """Return the resistances that the rule gives under the key of this kind's name, if there are any."""
        return getattr(self, kind, None) or []
