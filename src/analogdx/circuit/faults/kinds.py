"""Every kind of change, by the name that circuit files, data sets and models use for it."""

from collections.abc import Mapping
from typing import Any, Literal

from analogdx.circuit.faults.bridges import Bridge
from analogdx.circuit.faults.change import Change
from analogdx.circuit.faults.electrolytics import Dried, Knee, ReverseLeak
from analogdx.circuit.faults.misfitted import Reversed, Rotated, Turned
from analogdx.circuit.faults.rail_faults import Missing, SaggingSwing, Weak
from analogdx.circuit.faults.subcircuit_faults import Dead, Stuck, UnstatedRail
from analogdx.circuit.faults.value_changes import Drift, ScaleValue, SetValue
from analogdx.circuit.faults.wiring_changes import Leak, Open, Short, WiringChange
from analogdx.errors import unknown

Kind = Literal[
    "high",
    "low",
    "open",
    "short",
    "leak",
    "decade",
    "dried",
    "reversed",
    "turned",
    "rotated",
    "bridge",
    "dead",
    "stuck",
    "missing",
    "sagging",
    "weak",
]
"""The words for a rule's `kind`."""
DEFAULT_KINDS: tuple[Kind, ...] = ("high", "low", "open", "short", "leak")
"""The kinds of a rule that names none. Stored models rebuild their classes from these, so they must stay the same."""

WIRING_CHANGES: tuple[type[WiringChange], ...] = (
    *(Open, Short, Leak),
    *(Dried, ReverseLeak, Reversed, Turned, Rotated, Missing, Weak),
)
"""The changes that a rule finds at the pins of one element, each by its `rule_word`."""
_OTHER_CHANGES: tuple[type[Change], ...] = (
    SetValue,
    ScaleValue,
    Drift,
    SaggingSwing,
    Bridge,
    Knee,
    Dead,
    Stuck,
    UnstatedRail,
)
_CHANGES: dict[str, type[Change]] = {each.kind: each for each in (*WIRING_CHANGES, *_OTHER_CHANGES)}


def change_type(record: Mapping[str, Any]) -> type[Change]:
    """Return the class of the change that `Change.describe` stored as `record`."""
    if (kind := str(record["kind"])) not in _CHANGES:
        raise unknown("kind of fault", kind, _CHANGES)
    return _CHANGES[kind]
