"""Every kind of change, by the name that circuit files, data sets and models use for it."""

from collections.abc import Mapping
from typing import Any, Literal

from analogdx.circuit.faults.change import Change
from analogdx.circuit.faults.value_changes import Drift, ScaleValue, SetValue
from analogdx.circuit.faults.wiring_changes import Leak, Open, Short, WiringChange
from analogdx.errors import unknown

Kind = Literal["high", "low", "open", "short", "leak"]
"""The words for a rule's `kind`, in the order of a part's default faults. `high` and `low` are each a `Drift`."""

WIRING_CHANGES: dict[str, type[WiringChange]] = {each.kind: each for each in (Open, Short, Leak)}
_CHANGES: dict[str, type[Change]] = {each.kind: each for each in (SetValue, ScaleValue, Drift)} | {**WIRING_CHANGES}


def change_type(record: Mapping[str, Any]) -> type[Change]:
    """Return the class of the change that `Change.describe` stored as `record`."""
    if (kind := str(record["kind"])) not in _CHANGES:
        raise unknown("kind of fault", kind, _CHANGES)
    return _CHANGES[kind]
