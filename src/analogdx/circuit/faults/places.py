"""The place that a fault asks to be repaired at."""

from collections.abc import Iterable
from dataclasses import dataclass

from analogdx.circuit.faults.change import Change
from analogdx.circuit.faults.fault import Fault
from analogdx.circuit.parts_list import PartsList


@dataclass(frozen=True)
class Place:
    """One part, several parts, or the two nets of a bridge. The healthy class has neither parts nor nets."""

    parts: tuple[str, ...] = ()
    nets: tuple[str, ...] = ()
    """The two nets of a bridge, or those that several parallel parts lie between."""


class Places:
    """Finds the place of any fault. Those of the `faults` that give the same circuit get the same place."""

    def __init__(self, parts: PartsList, faults: Iterable[Fault]) -> None:
        self._parts = parts
        self._parallel: dict[tuple[str, tuple[str, ...]], dict[tuple[str, ...], None]] = {}
        for change in (change for fault in faults for change in fault.changes if change.nets and change.is_of_part):
            self._parallel.setdefault((change.kind, change.nets), {})[parts.owners(change.target)] = None

    def of(self, fault: Fault) -> Place:
        """Return the place of a fault. That of a double fault has the parts and the nets of both."""
        places = dict.fromkeys(map(self._of_change, fault.changes))
        parts = dict.fromkeys(part for place in places for part in place.parts)
        return Place(tuple(parts), tuple(net for place in places for net in place.nets))

    def _of_change(self, change: Change) -> Place:
        if not change.is_of_part:
            return Place((), change.nets)
        if len(parallel := self._parallel.get((change.kind, change.nets), {})) > 1:
            return Place(tuple(name for names in parallel for name in names), change.nets)
        return Place(self._parts.owners(change.target))
