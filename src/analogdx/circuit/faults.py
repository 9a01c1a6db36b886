"""What a fault is, and what it does to a deck."""

from dataclasses import dataclass
from typing import Literal

from analogdx.circuit.deck import Deck

OPEN_OHMS = 1e9
SHORT_OHMS = 1.0

ChangeKind = Literal["set", "scale", "log_range", "open", "short"]


@dataclass(frozen=True)
class Change:
    """What happens to one part.

    `set` gives it a multiple of its nominal value, drawn evenly from `factors`, and `log_range` draws
    that on a log scale. `scale` multiplies the value that its tolerance gave it.
    """

    target: str
    kind: ChangeKind
    factors: tuple[float, float] = (1.0, 1.0)

    @property
    def direction(self) -> str:
        if self.kind in ("open", "short"):
            return self.kind
        return "high" if sum(self.factors) > 2 else "low"


@dataclass(frozen=True)
class Fault:
    label: str
    changes: tuple[Change, ...] = ()

    def rewire(self, deck: Deck) -> Deck:
        """Make the opens and shorts. Changes of value come with the draws."""
        for change in self.changes:
            part = deck.part(change.target)
            key = f"r.fault.{part.key}"
            if change.kind == "open":
                deck = deck.with_in_series(part.key, 0, key, repr(OPEN_OHMS))
            elif change.kind == "short":
                # One ohm across a resistor of a few ohms would be no short.
                ohms = min(SHORT_OHMS, part.value / 100) if part.kind == "r" and part.value else SHORT_OHMS
                deck = deck.with_added(key, part.nodes[:2], repr(ohms))
        return deck


HEALTHY = Fault("healthy")
