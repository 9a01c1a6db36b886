"""The interface that every kind of fault implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import GROUND, Deck
from analogdx.circuit.distributions import Shape, quantile
from analogdx.circuit.parameters import FaultValue, Parameter

NOTHING_TO_DRAW = FaultValue("fixed fault", 0.0, "", "fault.fixed")
"""The parameter of a change that is the same in every run. Its range is (1, 1), and no element has its key."""


@dataclass(frozen=True)
class Change(ABC):
    """What a fault does to one part.

    Each change has one parameter that says how severe it is, such as the part's value or the resistance of a short.
    Every run draws that parameter from the range `values`, and a data set stores it beside the other parts' values.
    """

    kind: ClassVar[str]
    """The name under which data sets and models store this kind of change, so it must never be altered."""
    distribution: ClassVar[Shape]
    """How the parameter is distributed over its range."""
    moves_value: ClassVar[bool] = False
    """Whether the change only moves a value that the healthy circuit has too, and leaves the wiring alone."""
    is_catastrophic: ClassVar[bool] = False
    """Whether the part fails outright, so that the parameter's exact value seldom matters and is not estimated."""
    is_of_part: ClassVar[bool] = True
    """Whether `target` names a part. That of a bridge names two nets."""
    is_linear: ClassVar[bool] = True
    """Whether a linear circuit stays linear with this change."""
    quantity: ClassVar[str] = ""
    """What the parameter is, such as `series resistance`, if it is not plain from the target and the direction."""
    value_suffix: ClassVar[str] = ""
    """The words that follow the parameter's value in a table, as in `10 MΩ in series`."""

    label: str = field(compare=False)
    """The name of a fault that has only this change, such as `R1+50%` or `Q1 B-E short`."""
    target: str
    """The name of the part, or of the part's parameter, such as `R1` or `Q1.gain`."""
    parameter: Parameter
    values: tuple[float, float]
    """The ends of the parameter's range, the milder one first. They are equal if there is nothing to draw."""
    pins: tuple[int, ...] = ()
    """The pins of the part that the change acts on, counted from 0. A change of value has none."""
    nets: tuple[str, ...] = field(default=(), compare=False)
    """The two nets that a short, a leak or a bridge joins, in the order of `net_pair`. Any other change has none."""

    @abstractmethod
    def apply(self, deck: Deck, value: float | None = None) -> Deck:
        """Return the deck with this change made, and its parameter at `value`, or else at its mildest."""

    @property
    @abstractmethod
    def direction(self) -> str:
        """The word for this change in a diagnosis, such as `high` or `open`."""

    @property
    def has_range(self) -> bool:
        """Whether the change is listed with a range of values, and not at one value."""
        return self.values[0] != self.values[1]

    @property
    def exact_value(self) -> float | None:
        """The value that the part has in every run, or None if that varies or the change moves no part's value."""
        return None

    def value_text(self, value: float | None) -> str:
        """Return `value`, or else the mildest of the range, as a deck writes it."""
        return repr(float(self.values[0] if value is None else value))

    def draw(self, healthy: NDArray, severities: NDArray) -> NDArray[np.float64]:
        """Return the parameter's value in each run.

        `healthy` holds the values that the runs would have without the fault. `severities` places each run in the
        range, from 0 for the mild end to 1 for the severe one.
        """
        return quantile(self.distribution, *self.values, severities)

    def with_deviation_scaled(self, factor: float) -> Self:
        """Return this change with its value `factor` times as far from nominal, under the same label.

        A change that has no nominal value to deviate from, such as an open, is returned as it is.
        """
        return self

    def describe(self) -> dict[str, Any]:
        """Return the plain record of this change that data sets and models store."""
        return {
            "target": self.target,
            "kind": self.kind,
            "direction": self.direction,
            "pins": self.pins,
            "parameter": self.parameter.name,
            "unit": self.parameter.unit,
            "values": self.values,
        }

    def as_recorded(self, record: Mapping[str, Any], deck: Deck) -> Self:
        """Return this change as it was simulated for the data set that holds `record`, whose defaults may differ."""
        return self


def net_pair(first: str, second: str) -> tuple[str, ...]:
    """Return two nets in alphabetical order, with ground last."""
    return tuple(sorted((first, second), key=lambda net: (net == GROUND, net)))
