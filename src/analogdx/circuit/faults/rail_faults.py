"""The faults of a rail: it is missing, it sags, or it is weak and gives way under load."""

from collections.abc import Sequence

from analogdx.circuit.deck import Element
from analogdx.circuit.faults.value_changes import Drift
from analogdx.circuit.faults.wiring_changes import InSeries, Open
from analogdx.circuit.parameters import Amplitude
from analogdx.circuit.tolerances import Variation

# A sagging rail keeps at least this share of its voltage.
_DEEPEST_SAG = 0.2
_WEAK_OHMS = (1.0, 1e3)


class Missing(Open):
    """A rail's source is disconnected from the board."""

    kind = "missing"
    possible_parts = "a rail"

    @classmethod
    def can_affect(cls, part: Element) -> bool:
        """Return whether the element is a voltage source."""
        return part.kind == "v"


class Weak(InSeries):
    """A rail has a resistance in series, as a worn battery or a bad connector has."""

    kind = "weak"
    possible_parts = "a rail"

    @classmethod
    def can_affect(cls, part: Element) -> bool:
        """Return whether the element is a voltage source."""
        return part.kind == "v"

    @classmethod
    def default_ohms(cls, part: Element) -> Sequence[float]:
        """Return the range from a bad contact to a battery that is nearly empty."""
        return _WEAK_OHMS


class SaggingSwing(Drift):
    """The mains is low, or a supply that is switched on. The parameter is the share of its stated swing."""

    kind = "sagging_swing"
    quantity = "relative amplitude"


def sagging(rail: Element, healthy: Variation) -> Drift:
    """Return the change that lowers a rail from the edge of its `healthy` range to a fifth of its voltage."""
    level = healthy.parameter
    kind = SaggingSwing if isinstance(level, Amplitude) else Drift
    return kind(f"{rail.name} sagging", rail.name, level, (healthy.low, _DEEPEST_SAG * level.nominal))
