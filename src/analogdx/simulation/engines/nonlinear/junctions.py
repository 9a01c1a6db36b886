"""What SPICE's semiconductors share: a junction's current and depletion charge, and their change with temperature.

The current is I = Is (exp(v / n Vt) − 1). The depletion capacitance is C = Cj (1 − v / Vj)^−m up to v = fc · Vj, and
goes on in a straight line from there. The variables have the names of the models' parameters.
"""

import math
from functools import cache, cached_property

from analogdx.simulation.engines.nonlinear.equations import Control, Equations, Pins
from analogdx.simulation.engines.nonlinear.tape import Value, exp, log, maximum, minimum, power, select, sqrt

_VOLTS_PER_KELVIN, _ROOM, _ZERO_CELSIUS = 1.38064852e-23 / 1.6021766208e-19, 300.15, 273.15
# Once a junction conducts, a Newton iteration may raise its voltage by so many times n Vt.
_LARGEST_RISE = 2.5
# Below this saturation current, SPICE's form for reverse bias is within 0.5 nA of the cheaper exponential.
LEAKY = 1e-7


class Temperature:
    """A device's temperature, and the nominal one at which its model was measured. Both are given in °C."""

    def __init__(self, celsius: Value, nominal_celsius: Value) -> None:
        self.kelvin, self.nominal = celsius + _ZERO_CELSIUS, nominal_celsius + _ZERO_CELSIUS
        self.rise, self.ratio = celsius - nominal_celsius, self.kelvin / self.nominal
        self.thermal_voltage, self.nominal_voltage = _VOLTS_PER_KELVIN * self.kelvin, _VOLTS_PER_KELVIN * self.nominal
        # Devices with the same model ask for the same values, which are slow to record.
        self.log_saturation_factor, self.junction = cache(self._log_saturation_factor), cache(self._junction)

    @cached_property
    def band_gaps(self) -> list[Value]:
        """Silicon's band gap in volts, at the device's temperature and at the nominal one."""
        return [1.16 - 7.02e-4 * kelvin * kelvin / (kelvin + 1108.0) for kelvin in (self.kelvin, self.nominal)]

    @cached_property
    def _shifts(self) -> list[Value]:
        return [
            gap - 1.1150877 / _ROOM * kelvin - 3.0 * _VOLTS_PER_KELVIN * kelvin * log(kelvin / _ROOM)
            for gap, kelvin in zip(self.band_gaps, (self.kelvin, self.nominal), strict=True)
        ]

    def potential(self, nominal: Value) -> Value:
        """Return a built-in potential at this temperature, from its nominal value."""
        return self._shifts[0] + (nominal - self._shifts[1]) * self.ratio

    def _log_saturation_factor(self, eg: Value, xti: Value) -> Value:
        """Return the logarithm of the factor by which a saturation current has grown."""
        return (self.ratio - 1.0) * eg / self.thermal_voltage + xti * log(self.ratio)

    def _junction(self, vj: Value, m: Value) -> tuple[Value, Value]:
        """Return the factor by which a junction's capacitance at zero bias has grown, and its built-in potential."""
        at_room, potential = (vj - self._shifts[1]) * (_ROOM / self.nominal), self.potential(vj)
        now, then = (
            1.0 + m * (4e-4 * (kelvin - _ROOM) - (volts / at_room - 1.0))
            for kelvin, volts in ((self.kelvin, potential), (self.nominal, vj))
        )
        return now / then, potential


def junction_voltage(
    equations: Equations, pins: Pins, slope: Value, saturation: Value, breakdown: tuple[Value, Value] | None = None
) -> Control:
    """Return a junction's voltage, limited so that Newton's method does not overshoot its exponential.

    The current is `saturation` × exp(v / `slope`). `breakdown` is the reverse voltage beyond which it rises in the same
    way, and the slope there. Up to the critical voltage, where the curve bends most sharply, there is no limit.
    """
    if saturation == 0:
        return equations.across(pins)
    critical = log(slope / (math.sqrt(2) * saturation))  # in units of the slope

    def limit(voltage: Value, before: Value) -> Value:
        limited = minimum(voltage, maximum(before, slope * critical) + _LARGEST_RISE * slope)
        if breakdown is None:
            return limited
        knee, steepness = breakdown
        return maximum(limited, minimum(before, -knee - steepness * critical) - _LARGEST_RISE * steepness)

    return equations.limited(pins, limit)


def exponential(v: Value, saturation: Value, slope: Value, is_leaky: bool = False) -> Value:
    """Return saturation × exp(v / slope), which is a junction's current plus its saturation current.

    If it `is_leaky`, this takes SPICE's form below −3 slopes, where it dies away with the cube of the voltage.
    """
    if saturation == 0:
        return 0.0
    value = exp(v / slope + log(saturation))
    if not is_leaky:
        return value
    ratio = (-3.0 / math.e) * slope / minimum(v, -3.0 * slope)
    return select(v + 3.0 * slope, value, saturation * ratio * ratio * ratio)


def depletion(v: Value, cj: Value, vj: Value, m: Value, fc: Value, temperature: Temperature) -> tuple[Value, Value]:
    """Return a junction's depletion charge and its capacitance."""
    if cj == 0:
        return 0.0, 0.0
    growth, vj = temperature.junction(vj, m)
    cj *= growth
    if m == 0:
        return cj * v, cj
    within = minimum(v, fc * vj)
    beyond, left = v - within, vj - within
    capacitance = cj * sqrt(vj) / sqrt(left) if m == 0.5 else exp(log(cj) + m * log(vj) - m * log(left))
    slope = cj * power(1.0 - fc, -m - 1.0) * m / vj
    charge = cj * vj / (1.0 - m) - capacitance * left / (1.0 - m) + beyond * (capacitance + beyond * (0.5 * slope))
    return charge, capacitance + beyond * slope
