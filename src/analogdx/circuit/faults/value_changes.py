"""Parametric faults, which move a value of the circuit and leave its wiring alone."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import PASSIVE_UNITS, Deck
from analogdx.circuit.faults.change import Change
from analogdx.circuit.parameters import InstanceParameter, Parameter
from analogdx.circuit.tolerances import Variation
from analogdx.errors import AnalogdxError
from analogdx.quantities import format_deviation, format_spice

WIDEST_DRIFT = 10.0
"""The faults `high` and `low` reach as far as this factor from the nominal value."""


class ValueChange(Change):
    """A change of a part's value, or of a parameter of a device or a subcircuit."""

    moves_value = True

    @classmethod
    def by_deviation(cls, parameter: Parameter, deviation: float) -> Self:
        """Return the change by a fixed fraction of the nominal value, such as `R1+50%` for 0.5."""
        value = _deviating(parameter, deviation)
        return cls(parameter.name + format_deviation(deviation), parameter.name, parameter, (value, value))

    def apply(self, deck: Deck, value: float | None = None) -> Deck:
        """Return the deck with the parameter at `value`, or else at the mild end of its range."""
        if isinstance(self.parameter, InstanceParameter):
            raise AnalogdxError(f"{self.target} belongs to a subcircuit, so it cannot be changed in the flat deck")
        return self.parameter.apply(deck, self.values[0] if value is None else value)

    @property
    def direction(self) -> str:
        """The word `high` if the middle of the range is larger in size than the nominal value, and else `low`."""
        return "high" if abs(sum(self.values)) > 2 * abs(self.parameter.nominal) else "low"

    def with_deviation_scaled(self, factor: float) -> Self:
        """Return this change with both ends `factor` times as far from nominal, on its distribution's own scale."""
        if not (nominal := self.parameter.nominal):
            return self
        if self.distribution == "log":
            start, end = (nominal * (value / nominal) ** factor for value in self.values)
        else:
            start, end = (nominal + factor * (value - nominal) for value in self.values)
        return replace(self, values=(start, end))


class SetValue(ValueChange):
    """The part takes a stated value, or one that is uniform over a range. Its own tolerance no longer applies."""

    kind = "set"
    distribution = "uniform"

    @classmethod
    def at(cls, parameter: Parameter, value: float) -> Self:
        """Return the change to an explicit value, such as `R1=22k`."""
        is_passive = parameter.unit in PASSIVE_UNITS.values()
        if value == parameter.nominal or (is_passive and value <= 0 < parameter.nominal):
            raise AnalogdxError(f"a fault of {parameter.name} needs a value other than its own, and above 0")
        return cls(f"{parameter.name}={format_spice(value)}", parameter.name, parameter, (value, value))

    @classmethod
    def between(cls, parameter: Parameter, deviations: tuple[float, float]) -> Self:
        """Return the change to anywhere between two deviations, such as `R1+5%..+50%`."""
        near, far = sorted(deviations, key=abs)
        label = f"{parameter.name}{format_deviation(near)}..{format_deviation(far)}"
        return cls(label, parameter.name, parameter, (_deviating(parameter, near), _deviating(parameter, far)))

    @property
    def exact_value(self) -> float | None:
        """The stated value, or None if the change has a range."""
        return None if self.has_range else self.values[0]


class ScaleValue(ValueChange):
    """The part keeps its tolerance, and the value that this gave it is multiplied by a fixed factor.

    Both of `values` are the nominal value times that factor.
    """

    kind = "scale"
    distribution = "uniform"
    value_suffix = " ± tolerance"

    def draw(self, healthy: NDArray, severities: NDArray) -> NDArray[np.float64]:
        """Return each run's healthy value times the factor."""
        return healthy * (self.values[0] / self.parameter.nominal)


class Drift(ValueChange):
    """The part is too high or too low by an unknown amount, which is log-uniform."""

    kind = "log_range"
    distribution = "log"

    @classmethod
    def beyond(cls, healthy: Variation, direction: Literal["high", "low"]) -> Self:
        """Return the drift, such as `R1 high`, from the edge of the healthy range to `WIDEST_DRIFT` from nominal."""
        name, nominal = healthy.parameter.name, _nonzero_nominal(healthy.parameter)
        ends = (healthy.high, nominal * WIDEST_DRIFT) if direction == "high" else (healthy.low, nominal / WIDEST_DRIFT)
        return cls(f"{name} {direction}", name, healthy.parameter, ends)


def _deviating(parameter: Parameter, deviation: float) -> float:
    return _nonzero_nominal(parameter) * (1 + deviation)


def _nonzero_nominal(parameter: Parameter) -> float:
    if not parameter.nominal:
        raise AnalogdxError(f"{parameter.name} is 0, so it cannot deviate by a percentage; give its faulty 'value'")
    return parameter.nominal
