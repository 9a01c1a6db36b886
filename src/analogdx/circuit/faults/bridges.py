"""Solder bridges, which join two nets whether or not a part lies between them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

from analogdx.circuit.deck import Deck
from analogdx.circuit.faults.change import Change, net_pair
from analogdx.circuit.faults.fault import Fault
from analogdx.circuit.faults.wiring_changes import NO_CONNECTION_OHMS
from analogdx.circuit.parameters import FaultResistor

_BRIDGE_OHMS = (2.0, 0.01)
_RESISTOR = FaultResistor("bridge resistance", NO_CONNECTION_OHMS, "Ω", "r.fault.bridge")
# On a package with more pins than this, only those that are next to each other get a bridge.
_MOST_PINS_ALL_NEAR = 5


class Bridge(Change):
    """A small resistance joins two nets. Its `target` is their names, as in `b1-b2`."""

    kind = "bridge"
    distribution = "log"
    direction = "short"
    is_catastrophic = True
    is_of_part = False
    value_suffix = " across"

    @classmethod
    def between(cls, first: str, second: str, ohms: Sequence[float] = ()) -> Self:
        """Return the bridge between two nets, with a resistance that spans `ohms` or else the default."""
        nets, ohms = net_pair(first, second), ohms or _BRIDGE_OHMS
        target = "-".join(nets)
        return cls(f"{target} bridge", target, _RESISTOR, (max(ohms), min(ohms)), nets=nets)

    def apply(self, deck: Deck, value: float | None = None) -> Deck:
        """Return the deck with `value` ohms between the two nets, or else the greatest of the range."""
        return deck.with_added(self.parameter.key, self.nets, self.value_text(value))

    def describe(self) -> dict[str, Any]:
        """Return the plain record of this change, which has its nets too."""
        return super().describe() | {"nets": self.nets}


def bridges_among(nets: Sequence[str], ohms: Sequence[float] = ()) -> list[Fault]:
    """Return a bridge for each pair of these nets."""
    return [Fault.of(Bridge.between(*pair, ohms)) for pair in combinations(dict.fromkeys(nets), 2)]


def bridges_of_pins(nets: Sequence[str], ohms: Sequence[float] = ()) -> list[Fault]:
    """Return the bridges between the pins of one part, which are on these nets."""
    if len(nets) <= _MOST_PINS_ALL_NEAR:
        return bridges_among(nets, ohms)
    return [fault for pin in range(len(nets) - 1) for fault in bridges_among(nets[pin : pin + 2], ohms)]


@dataclass(frozen=True)
class OtherBridges:
    """The bridges between all pairs of `nets` but those that are `taken`. Each is only made when it is asked for."""

    nets: tuple[str, ...] = ()
    taken: frozenset[tuple[str, ...]] = frozenset()
    """Pairs of `nets`, in the order of `net_pair`."""
    ohms: tuple[float, ...] = ()
    weight: float = 1.0
    """The weight of each."""

    def __len__(self) -> int:
        return math.comb(len(self.nets), 2) - len(self.taken)

    def __iter__(self) -> Iterator[Fault]:
        for pair in combinations(self.nets, 2):
            if (bridge := Bridge.between(*pair, self.ohms)).nets not in self.taken:
                yield Fault(bridge.label, (bridge,), self.weight)
