"""The `faults` of a circuit file, as they are written."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from analogdx.circuit.faults.kinds import Kind
from analogdx.circuit.faults.wiring_changes import LEAK_OHMS
from analogdx.errors import AnalogdxError
from analogdx.settings import OneOrMore, Percent, Positive, Quantity, Settings

Ohms = Annotated[OneOrMore[Positive], Field(min_length=1, max_length=2)]


class FaultRule(Settings):
    """One entry of a circuit file's `faults`, which names some parts and the ways in which they fail."""

    parts: OneOrMore[str] = Field(default_factory=list)
    """The parts that fail, given by names, patterns or groups. See docs/circuits.md."""
    exclude: OneOrMore[str] = Field(default_factory=list)
    """The parts to leave out, given in the same way."""
    deviation: OneOrMore[Percent] = Field(default_factory=list)
    """Fixed deviations from the nominal value. Each is a fault with a label such as `R1+50%`."""
    between: tuple[Percent, Percent] | None = None
    """The value is uniform between these two deviations, as in the label `R1+5%..+50%`."""
    value: OneOrMore[Quantity] = Field(default_factory=list)
    """Explicit faulty values. Each is a fault with a label such as `R1=22k`."""
    kind: OneOrMore[Kind] = Field(default_factory=list)
    """Kinds of fault, with labels such as `R1 high` and `Q1 B-E short`. See docs/circuits.md."""
    open: Ohms | None = None
    """An open's resistance: one value, or the ends of a log-uniform range. By default it is `[10meg, 1g]`."""
    short: Ohms | None = None
    """A short's resistance, by default `[10m, 10]`. Both defaults keep a factor of 100 from a resistor."""
    leak: Ohms = Field(default_factory=lambda: list(LEAK_OHMS))
    """A leak's resistance, given in the same way. By default it is `[1k, 1meg]`."""
    keep_tolerance: bool = False
    """If true, a `deviation` applies to the value drawn within tolerance, not to the nominal one."""
    together: "tuple[FaultRule, FaultRule] | None" = None
    """Two rules for double faults. Each fault of the first is combined with each of the second."""
    weight: Positive = 1.0
    """How likely each of the rule's faults is, relative to a healthy board, whose weight is 1."""
    weights: dict[str, Positive] = Field(default_factory=dict)
    """A further factor on the weight for some parts or groups, as in `capacitors: 5`."""

    @model_validator(mode="after")
    def _describes_a_fault(self) -> Self:
        if self.together:
            if self.parts or self.exclude or self.weights or self.names_faults or self.open or self.short:
                raise AnalogdxError("a rule with 'together' may have only 'weight' too; put the rest in its two rules")
            return self
        if not self.parts:
            raise AnalogdxError("this rule does not say what fails; name the 'parts'")
        if min([0, *self.deviation, *(self.between or ())]) <= -1:
            raise AnalogdxError("a part cannot lose 100% or more; use the kind 'open' or 'short'")
        if 0 in self.deviation or (self.between and min(self.between) < 0 < max(self.between)):
            raise AnalogdxError("this includes the healthy value, a deviation of 0%; give one rule for each side of it")
        if self.keep_tolerance and (self.between or self.kind or self.value or not self.deviation):
            raise AnalogdxError(
                "'keep_tolerance' goes with 'deviation' only, and not with 'between', 'value' or 'kind'"
            )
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
