"""What a fault is, and what it does to a deck."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from analogdx.circuit.deck import Deck, Element
from analogdx.circuit.leads import Lead
from analogdx.circuit.parameters import FaultResistor, Parameter

Rewiring = Literal["open", "short", "leak"]
ChangeKind = Literal["set", "scale", "log_range"] | Rewiring

_SHORT_OHMS, _OPEN_OHMS = (10.0, 0.01), (1e7, 1e9)
# A resistor is open or shorted only when it is this many times from its own value.
_LEAST_RATIO = 100
_NO_BRIDGE_OHMS = 1e9


@dataclass(frozen=True)
class Change:
    """What happens to one part.

    `set` draws the parameter's value evenly from `values`, and `scale` moves the value that its tolerance gave it
    by as much as `values` are from nominal. The other kinds draw it on a log scale. The parameter of an `open`,
    a `short` or a `leak` is the resistor that the fault adds.
    """

    target: str
    kind: ChangeKind
    parameter: Parameter
    values: tuple[float, float]
    """The ends of the parameter's range, the milder one first."""
    pins: tuple[int, ...] = ()
    """The pin that opens, or the two that are bridged. A change of value has none."""

    @classmethod
    def rewiring(
        cls, label: str, part: Element, kind: Rewiring, pins: tuple[int, ...], ohms: tuple[float, ...] = ()
    ) -> Self:
        """Return an open, a short or a leak whose resistance spans `ohms`, or else the default range for the part.

        All opens share one parameter, and so do all shorts, which keeps a large board's table of values small.
        """
        ohms = ohms or _default_ohms(part, kind)
        if kind == "open":
            resistor = FaultResistor("open resistance", 0.0, "Ω", "r.fault.open")
            return cls(part.name, kind, resistor, (min(ohms), max(ohms)), pins)
        if kind == "short":
            resistor = FaultResistor("short resistance", _NO_BRIDGE_OHMS, "Ω", "r.fault.short")
        else:
            resistor = FaultResistor(label, _NO_BRIDGE_OHMS, "Ω", f"r.fault.{part.key}.{''.join(map(str, pins))}")
        return cls(part.name, kind, resistor, (max(ohms), min(ohms)), pins)

    @property
    def direction(self) -> str:
        if self.pins:
            return "open" if self.kind == "open" else "short"
        return "high" if abs(sum(self.values)) > 2 * abs(self.parameter.nominal) else "low"

    def describe(self) -> dict[str, Any]:
        described = {"target": self.target, "kind": self.kind, "direction": self.direction, "pins": self.pins}
        return described | {"parameter": self.parameter.name, "unit": self.parameter.unit, "values": self.values}


@dataclass(frozen=True)
class Fault:
    label: str
    changes: tuple[Change, ...] = ()
    weight: float = 1.0
    """How likely it is beside the other faults."""

    @property
    def has_range(self) -> bool:
        return any(len(set(change.values)) > 1 for change in self.changes)

    def with_distinct_resistors(self) -> Self:
        """Return this fault with a numbered resistor of its own for a second open or a second short."""
        seen: Counter[str] = Counter()
        changes = []
        for change in self.changes:
            name, key = change.parameter.name, change.parameter.key
            seen[name] += 1
            numbered = replace(change.parameter, name=f"{name} {seen[name]}", key=f"{key}{seen[name]}")
            changes.append(replace(change, parameter=numbered) if seen[name] > 1 else change)
        return replace(self, changes=tuple(changes))

    def rewire(self, deck: Deck) -> Deck:
        """Return the deck with the resistors of this fault's opens, shorts and leaks. Each draw sets their values."""
        for change in (each for each in self.changes if each.pins):
            part, key, ohms = deck.part(change.target), change.parameter.key, repr(change.values[0])
            leads = [Lead.of(deck, part, pin) for pin in change.pins]
            if change.kind == "open":
                deck = leads[0].with_in_series(deck, key, ohms)
            else:
                deck = deck.with_added(key, tuple(lead.node for lead in leads), ohms)
        return deck

    def describe(self) -> dict[str, Any]:
        return {"label": self.label, "weight": self.weight, "changes": [each.describe() for each in self.changes]}


def _default_ohms(part: Element, kind: Rewiring) -> tuple[float, float]:
    """The range moves out where a resistor's own value is near it, and keeps a width of at least a decade."""
    own = abs(part.value) if part.kind == "r" and part.value else None
    if kind == "open":
        mildest = max(_OPEN_OHMS[0], own * _LEAST_RATIO) if own else _OPEN_OHMS[0]
        return mildest, max(_OPEN_OHMS[1], mildest * 10)
    mildest = min(_SHORT_OHMS[0], own / _LEAST_RATIO) if own else _SHORT_OHMS[0]
    return mildest, min(_SHORT_OHMS[1], mildest / 10)


HEALTHY = Fault("healthy")
